package tool

import (
	"errors"
	"sort"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// MaxResult is the most bytes of JSON that the model sees from one call.
const MaxResult = 16384

// Encode gives the JSON of a value made of plain data. It leaves <, > and & as
// they are: escaped, they would cost the model tokens and spoil URLs.
func Encode(value any) string {
	text, err := rawjson.Marshal(value)
	if err != nil {
		panic(err) // only a type that JSON cannot hold gets here
	}
	return rawjson.View(text)
}

// Cut gives the first n code points of text.
func Cut(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for i := range text {
		if n == 0 {
			return text[:i]
		}
		n--
	}
	return text
}

// Step is one way to make a result smaller. Set changes the result to hold n of
// something, Least <= n <= Most, and may be called with any n in any order.
type Step struct {
	Least, Most int
	Set         func(n int)
}

// DropLast is the step that leaves out a list's last elements, down to least.
func DropLast[T any](list *[]T, least int) Step {
	all := *list
	return Step{min(least, len(all)), len(all), func(n int) { *list = all[:n] }}
}

// Shorten is the step that cuts a text, down to least characters.
func Shorten(text *string, least int) Step {
	whole := *text
	return Step{least, MaxResult, func(n int) { *text = Cut(whole, n) }}
}

// Truncate is the step that cuts a text as far as it must, and flags that it did.
func Truncate(text *string, truncated *bool) Step {
	whole := *text
	return Step{0, MaxResult, func(n int) { *text, *truncated = Cut(whole, n), true }}
}

// Fit encodes the value that result points to in at most [MaxResult] bytes. It
// takes the steps in order, each only as far as it must, and leaves the value
// as they made it. If they are not enough, it cuts the longest strings.
func Fit(result any, steps ...Step) (string, error) {
	text := Encode(result)
	for _, step := range steps {
		if len(text) <= MaxResult {
			break
		}
		text = fullest(step.Least, step.Most, func(n int) string {
			step.Set(n)
			return Encode(result)
		})
	}
	if len(text) > MaxResult {
		whole := text
		text = fullest(16, MaxResult, func(n int) string { return cutStrings(whole, n) })
	}
	if len(text) > MaxResult {
		return "", errors.New("the result cannot be made to fit 16 KB")
	}
	return text, nil
}

// fullest renders, last of all, the largest n that fits, or else least.
func fullest(least, most int, render func(n int) string) string {
	return render(least + sort.Search(most-least, func(i int) bool { return len(render(least+i+1)) > MaxResult }))
}

// cutStrings cuts each string value in compact JSON to n code points.
func cutStrings(text string, n int) string {
	var out strings.Builder
	for {
		start := strings.IndexByte(text, '"')
		if start < 0 {
			return out.String() + text
		}
		literal := gjson.Parse(text[start:])
		out.WriteString(text[:start])
		text = text[start+len(literal.Raw):]
		if len(literal.Str) <= n || strings.HasPrefix(text, ":") {
			out.WriteString(literal.Raw)
		} else {
			out.WriteString(Encode(Cut(literal.Str, n)))
		}
	}
}

// ErrorJSON is the result that tells the model why a call came to nothing.
func ErrorJSON(text string) string {
	result, _ := Fit(&struct { // a lone string can always be cut to fit
		Error string `json:"error"`
	}{Cut(text, MaxResult)})
	return result
}
