package tool

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Arguments reads what a model wrote for a call. It remembers the first fault
// and reads on, so that a refused call can still be shown. Null counts as
// missing, and unknown arguments are ignored.
type Arguments struct {
	object gjson.Result
	err    error
}

// ReadArguments starts on the JSON text of a call's arguments.
func ReadArguments(text string) *Arguments {
	if strings.TrimSpace(text) == "" {
		text = "{}"
	}
	if object := gjson.Parse(text); object.IsObject() && gjson.Valid(text) {
		return &Arguments{object: object}
	}
	return &Arguments{err: errors.New("the arguments must be one valid JSON object")}
}

// Err is the first fault, worded for the model.
func (a *Arguments) Err() error { return a.err }

// Fail records a fault, unless there is one already.
func (a *Arguments) Fail(format string, args ...any) {
	if a.err == nil {
		a.err = fmt.Errorf(format, args...)
	}
}

// Value gives an argument of any type.
func (a *Arguments) Value(name string) gjson.Result { return a.object.Get(name) }

// Text gives a required string of at most limit characters.
func (a *Arguments) Text(name string, limit int) string {
	text := a.OptionalText(name, limit)
	if text == "" {
		a.Fail("%s is required: give a string that is not empty", name)
	}
	return text
}

// OptionalText gives a string of at most limit characters, or "".
func (a *Arguments) OptionalText(name string, limit int) string {
	value := a.Value(name)
	if value.Type != gjson.String && value.Type != gjson.Null {
		a.Fail("%s must be a string", name)
	}
	return a.bounded(name, value.Str, limit)
}

func (a *Arguments) bounded(name, text string, limit int) string {
	text = strings.TrimSpace(text)
	if n := utf8.RuneCountInString(text); n > limit {
		a.Fail("%s is too long: it has %d characters, and the limit is %d", name, n, limit)
	}
	return Cut(text, limit)
}

// Texts gives a required list of strings of at most limit characters each,
// without the blank ones. It is never nil.
func (a *Arguments) Texts(name string, limit int) []string {
	list, _ := stringList(a.Value(name))
	texts := make([]string, 0, len(list))
	for _, element := range list {
		if text := a.bounded("an entry of "+name, element, limit); text != "" {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 {
		a.Fail("%s is required: give a list of one or more strings", name)
	}
	return texts
}

// Number gives a number from low to high, or nil.
func (a *Arguments) Number(name string, low, high float64) *float64 {
	value := a.Value(name)
	if value.Type == gjson.Null {
		return nil
	}
	if value.Type != gjson.Number || math.IsNaN(value.Num) || value.Num < low || value.Num > high {
		a.Fail("%s must be a number from %v to %v", name, low, high)
	}
	return &value.Num
}

// Bool gives true, false or nil.
func (a *Arguments) Bool(name string) *bool {
	value := a.Value(name)
	if value.Type == gjson.Null {
		return nil
	}
	if !value.IsBool() {
		a.Fail("%s must be true or false", name)
	}
	return new(value.Bool())
}
