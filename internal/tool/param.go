package tool

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Kind is the form of a parameter's value.
type Kind string

// The kinds of parameter.
const (
	Whole   Kind = "whole"   // an int from Min to Max
	Choice  Kind = "choice"  // a string, one of Options
	Choices Kind = "choices" // a []string of one or more Options
	Strings Kind = "strings" // a []string of at most Max elements
)

// Param is a setting that a client can give in a tool's entry.
type Param struct {
	Name        string
	Description string
	Kind        Kind
	Min, Max    int
	Options     []string
	Default     any // of the Go type that Kind names, or nil for none

	Check    func(element string) error // for Strings: says what is wrong with an element
	Excludes string                     // a parameter that cannot be given with this one
}

// MaxUses is the parameter that every tool lists first.
func MaxUses(most, byDefault int) Param {
	return Count("max_uses", "Most calls in one request", most, byDefault)
}

// Count is a parameter that is a whole number from 1 to most.
func Count(name, description string, most, byDefault int) Param {
	return Param{Name: name, Description: description, Kind: Whole, Min: 1, Max: most, Default: byDefault}
}

// OneOf is a parameter that is one of options.
func OneOf(name, description, byDefault string, options ...string) Param {
	return Param{Name: name, Description: description, Kind: Choice, Options: options, Default: byDefault}
}

// Range says in words what the parameter takes.
func (p Param) Range() string {
	quoted := `"` + strings.Join(p.Options, `", "`) + `"`
	switch p.Kind {
	case Whole:
		return fmt.Sprintf("a whole number from %d to %d", p.Min, p.Max)
	case Choice:
		return "one of " + quoted
	case Choices:
		return "a list of one or more of " + quoted
	default:
		return fmt.Sprintf("a list of at most %d strings", p.Max)
	}
}

func (p Param) read(value gjson.Result) (any, error) {
	switch p.Kind {
	case Whole:
		if n := value.Num; value.Type == gjson.Number && n == math.Trunc(n) && n >= float64(p.Min) && n <= float64(p.Max) {
			return int(n), nil
		}
	case Choice:
		if slices.Contains(p.Options, value.Str) {
			return value.Str, nil
		}
	case Choices:
		list, ok := stringList(value)
		if ok && len(list) > 0 && !slices.ContainsFunc(list, func(s string) bool { return !slices.Contains(p.Options, s) }) {
			return list, nil
		}
	case Strings:
		if list, ok := stringList(value); ok && len(list) <= p.Max {
			for _, element := range list {
				if err := p.Check(element); err != nil {
					return nil, BadParam(p.Name, "has %.80q, which %v", element, err)
				}
			}
			return list, nil
		}
	}
	return nil, BadParam(p.Name, "must be %s, not %.80s", p.Range(), value.Raw)
}

func stringList(value gjson.Result) (list []string, ok bool) {
	if !value.IsArray() {
		return nil, false
	}
	for _, element := range value.ForEach {
		if element.Type != gjson.String {
			return nil, false
		}
		list = append(list, element.Str)
	}
	return list, true
}

// ParamError is a fault in a tool's entry.
type ParamError struct {
	Field   string // its path in the entry
	Problem string // the rest of a sentence that starts with the path
}

func (e *ParamError) Error() string { return e.Field + " " + e.Problem }

// BadParam is a fault in the parameter called name.
func BadParam(name, format string, args ...any) *ParamError {
	return &ParamError{"parameters." + Cut(name, 80), fmt.Sprintf(format, args...)}
}
