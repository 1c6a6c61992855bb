package tool

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/llm"
)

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
