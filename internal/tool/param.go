package tool

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/llm"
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

// Values are a tool's parameters in one request, with defaults filled in.
type Values struct {
	Organization string // whose request it is

	params []Param
	given  []any // by index in params; nil where the default holds
}

func defaults(t *Tool) Values { return Values{params: t.Params, given: make([]any, len(t.Params))} }

func (v Values) index(name string) int {
	for i := range v.params {
		if v.params[i].Name == name {
			return i
		}
	}
	return -1
}

func (v Values) set(name string, value any) { v.given[v.index(name)] = value }

func (v Values) get(name string) any {
	i := v.index(name)
	if v.given[i] != nil {
		return v.given[i]
	}
	return v.params[i].Default
}

// Whole gives a parameter of that kind.
func (v Values) Whole(name string) int { return v.get(name).(int) }

// Choice gives a parameter of that kind.
func (v Values) Choice(name string) string { return v.get(name).(string) }

// List gives a parameter of the kind Choices or Strings.
func (v Values) List(name string) []string {
	list, _ := v.get(name).([]string)
	return list
}

// readEntry reads the parameters in an entry, which is nil if only the header asked.
func readEntry(t *Tool, entry *llm.ServerToolEntry) (Values, error) {
	values := defaults(t)
	if entry == nil {
		return values, nil
	}
	var seen []string
	for key, value := range gjson.Parse(entry.Raw).ForEach {
		switch {
		case slices.Contains(seen, key.Str):
			return values, &ParamError{key.Str, "is given twice"}
		case key.Str == "parameters":
			if err := values.read(value); err != nil {
				return values, err
			}
		case key.Str == "type":
		case values.index(key.Str) >= 0:
			return values, &ParamError{key.Str, `belongs inside "parameters"`}
		default:
			return values, &ParamError{Cut(key.Str, 80), `is not a field of a server tool, which has only "type" and "parameters"`}
		}
		seen = append(seen, key.Str)
	}
	return values, nil
}

func (v Values) read(object gjson.Result) error {
	if object.Type == gjson.Null {
		return nil
	}
	if !object.IsObject() {
		return &ParamError{"parameters", "must be an object"}
	}
	for key, value := range object.ForEach {
		i := v.index(key.Str)
		if i < 0 {
			return BadParam(key.Str, "is not a parameter of this tool, which takes %s", v.names())
		}
		if v.given[i] != nil {
			return BadParam(key.Str, "is given twice")
		}
		var err error
		if v.given[i], err = v.params[i].read(value); err != nil {
			return err
		}
	}
	for _, p := range v.params {
		if p.Excludes != "" && len(v.List(p.Name)) > 0 && len(v.List(p.Excludes)) > 0 {
			return BadParam(p.Name, "cannot be given together with %s", p.Excludes)
		}
	}
	return nil
}

func (v Values) names() string {
	names := make([]string, len(v.params))
	for i, p := range v.params {
		names[i] = p.Name
	}
	return strings.Join(names, ", ")
}
