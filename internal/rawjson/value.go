// Package rawjson reads and writes JSON as spans of its original text. Strings
// stay escaped and objects stay in their order, so that what the gateway only
// carries is never decoded, and comes out as it went in.
package rawjson

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/bytedance/sonic/unquote"
)

// Value is the text of one JSON value. The empty Value is an absent one. Its
// methods give zero results for a value of another type.
type Value string

// Null is the JSON null.
const Null Value = "null"

// Text is the inside of a JSON string, still escaped. Texts can be joined.
type Text string

// Given reports whether the value is there and is not null.
func (v Value) Given() bool { return v != "" && v != Null }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return len(v) >= 2 && v[0] == '"' }

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v != "" && v[0] == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v != "" && v[0] == '[' }

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return v == "true" }

// IsEmpty reports whether the value is absent, null, "", [] or {}.
func (v Value) IsEmpty() bool {
	if v.IsArray() || v.IsObject() {
		return len(trimSpace(string(v[1:]))) <= 1
	}
	return !v.Given() || v == `""`
}

// Text gives a string's content without unescaping it.
func (v Value) Text() Text {
	if !v.IsString() {
		return ""
	}
	return Text(v[1 : len(v)-1])
}

// Str gives a string's content. It may share the memory of the whole document.
func (v Value) Str() string { return v.Text().Decode() }

// Int gives a number, without its fraction.
func (v Value) Int() int64 {
	if v == "" || v[0] != '-' && (v[0] < '0' || v[0] > '9') {
		return 0
	}
	if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return n
	}
	return int64(max(min(v.Float(), 1<<62), -1<<62))
}

// Float gives a number.
func (v Value) Float() float64 {
	f, _ := strconv.ParseFloat(string(v), 64)
	return f
}

// Or gives the value if it is given, and otherwise the fallback.
func (v Value) Or(fallback Value) Value {
	if v.Given() {
		return v
	}
	return fallback
}

// Members yields an object's names and values.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		for rest := string(v); rest != "" && rest[0] != '}'; {
			name, after := nextName(rest[1:])
			var value Value
			if value, rest = Next(after); value == "" || !yield(name, value) {
				return
			}
		}
	}
}

// Elements yields an array's indexes and values.
func (v Value) Elements() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if !v.IsArray() {
			return
		}
		for i, rest := 0, string(v); rest != "" && rest[0] != ']'; i++ {
			var element Value
			if element, rest = Next(rest[1:]); element == "" || !yield(i, element) {
				return
			}
		}
	}
}

// Get gives an object's first member of that name.
func (v Value) Get(name string) Value {
	for key, value := range v.Members() {
		if key == name {
			return value
		}
	}
	return ""
}

// First gives an array's first element.
func (v Value) First() Value {
	for _, element := range v.Elements() {
		return element
	}
	return ""
}

// AppendElements adds an array's elements to list.
func (v Value) AppendElements(list []Value) []Value {
	for _, element := range v.Elements() {
		list = append(list, element)
	}
	return list
}

// Strings gives the strings in an array.
func (v Value) Strings() []string {
	var list []string
	for _, element := range v.Elements() {
		if element.IsString() {
			list = append(list, element.Str())
		}
	}
	return list
}

// Decode unescapes the text.
func (t Text) Decode() string {
	if strings.IndexByte(string(t), '\\') < 0 {
		return string(t)
	}
	decoded, failure := unquote.String(string(t))
	if failure != 0 {
		return string(t)
	}
	return decoded
}

// Quoted gives the text as a JSON string.
func (t Text) Quoted() Value { return Value(`"` + t + `"`) }

// IsBlank reports whether the text holds nothing but white space.
func (t Text) IsBlank() bool {
	if first, _ := utf8.DecodeRuneInString(string(t)); t != "" && first != '\\' && !unicode.IsSpace(first) {
		return false
	}
	return strings.TrimSpace(t.Decode()) == ""
}

// View gives bytes as a string without copying them. They must not change afterwards.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes gives a string's bytes without copying them. They must not be changed.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

// Next splits off the value that s starts with, and the white space around it.
// The value is empty if there is none.
func Next(s string) (value Value, rest string) {
	if s = trimSpace(s); s == "" || s[0] == '}' || s[0] == ']' {
		return "", s
	}
	end := plainEnd(s)
	if end == 0 {
		end = valueEnd(s)
	}
	if end <= 0 || end > len(s) {
		return "", s
	}
	return Value(s[:end]), trimSpace(s[end:])
}

// plainEnd gives the length of a value too simple to be worth starting the scanner for, or 0.
func plainEnd(s string) int {
	switch {
	case s[0] == '"':
		if end := strings.IndexByte(s[1:], '"'); end >= 0 && s[end] != '\\' {
			return end + 2
		}
	case strings.HasPrefix(s, "null"):
		return len("null")
	default:
		digits := 0
		for digits < len(s) && s[digits]-'0' <= 9 {
			digits++
		}
		if digits < len(s) && (s[digits] == ',' || s[digits] == '}') && (s[0] != '0' || digits == 1) {
			return digits
		}
	}
	return 0
}

// nextName reads a member up to its value. The rest is empty if s does not start with one.
func nextName(s string) (name, rest string) {
	quoted, rest := Next(s)
	if !quoted.IsString() || rest == "" || rest[0] != ':' {
		return "", ""
	}
	return quoted.Str(), trimSpace(rest[1:])
}

func trimSpace(s string) string {
	for s != "" && s[0] <= ' ' && (s[0] == ' ' || s[0] == '\n' || s[0] == '\r' || s[0] == '\t') {
		s = s[1:]
	}
	return s
}
