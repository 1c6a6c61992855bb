package console

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/money"
)

// dollars writes an amount exactly, with at least its cents.
func dollars(amount money.Nanos) string {
	if amount < 0 {
		return "−" + dollars(-amount)
	}
	_, fraction, _ := strings.Cut(amount.String(), ".")
	for len(fraction) < 2 {
		fraction += "0"
	}
	return "$" + count(int64(amount/money.Dollar)) + "." + fraction
}

// roughDollars rounds a total for reading at a glance: to the cent from $100,
// and below that finely enough to show what one small request costs.
func roughDollars(amount money.Nanos) string {
	size := max(amount, -amount)
	unit := money.Nanos(1)
	switch {
	case size >= 100*money.Dollar:
		unit = money.Dollar / 100
	case size >= money.Dollar/100:
		unit = money.Dollar / 10_000
	case size >= money.Dollar/1_000_000:
		unit = money.Dollar / 1_000_000
	}
	size = (size + unit/2) / unit * unit
	if amount < 0 {
		size = -size
	}
	return dollars(size)
}

// count writes a number that is not negative, with thousands separators.
func count(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", count(n/1000), n%1000)
}

// counted puts a number before a regular English noun.
func counted(n int64, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ch"):
		noun += "es"
	default:
		noun += "s"
	}
	return count(n) + " " + noun
}

func duration(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return "<1 ms"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	default:
		return fmt.Sprintf("%.1f s", d.Seconds())
	}
}

// percent is a length in an SVG drawing. Drawings take attributes, which the
// content security policy allows where it forbids inline styles.
type percent float64

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', 2, 64) + "%" }

func share[N ~int64 | ~int](part, whole N) percent {
	if whole <= 0 {
		return 0
	}
	return percent(100 * float64(part) / float64(whole))
}

func capitalized(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:size]) + text[size:]
}
