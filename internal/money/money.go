// Package money counts US dollars in whole nanodollars, so that sums are exact.
package money

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Nanos is an amount in billionths of a dollar. In JSON it is a number of dollars.
type Nanos int64

// Dollar is one US dollar.
const Dollar Nanos = 1_000_000_000

// Max bounds a parsed amount, which leaves room to add several without overflow.
const Max = 1_000_000_000 * Dollar

var decimal = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?$`)

// Parse reads a decimal number of dollars, with or without a dollar sign.
func Parse(text string) (Nanos, error) {
	digits := strings.TrimPrefix(strings.TrimSpace(text), "$")
	if !decimal.MatchString(digits) {
		return 0, fmt.Errorf("%q is not an amount of dollars: write it like 1250.50, with no commas", text)
	}
	amount, _ := new(big.Rat).SetString(digits)
	amount.Mul(amount, big.NewRat(int64(Dollar), 1))
	if !amount.IsInt() {
		return 0, fmt.Errorf("%q has more than nine decimal places", text)
	}
	if amount.Num().CmpAbs(big.NewInt(int64(Max))) > 0 {
		return 0, fmt.Errorf("%q is more than the largest amount, %s dollars", text, Max)
	}
	return Nanos(amount.Num().Int64()), nil
}

// Append writes the amount in dollars, with no exponent and no trailing zeros.
func (n Nanos) Append(dst []byte) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	dst = strconv.AppendInt(dst, int64(n/Dollar), 10)
	fraction := n % Dollar
	if fraction != 0 {
		dst = append(dst, '.')
	}
	for unit := Dollar / 10; fraction != 0; unit /= 10 {
		dst = append(dst, "0123456789"[fraction/unit])
		fraction %= unit
	}
	return dst
}

// String gives the amount in dollars, without a dollar sign.
func (n Nanos) String() string { return string(n.Append(nil)) }

// Dollars is for charts and metrics, where rounding does no harm.
func (n Nanos) Dollars() float64 { return float64(n) / float64(Dollar) }

// MarshalJSON writes an exact number of dollars.
func (n Nanos) MarshalJSON() ([]byte, error) { return n.Append(nil), nil }

// UnmarshalJSON reads a number of dollars, bare or quoted.
func (n *Nanos) UnmarshalJSON(data []byte) (err error) {
	*n, err = Parse(strings.Trim(string(data), `"`))
	return err
}
