//go:build !(amd64 || arm64) || go1.28

package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"
)

// This file serves the processors and Go releases that sonic does not build on.

func valueEnd(s string) int {
	var value json.RawMessage
	if json.NewDecoder(strings.NewReader(s)).Decode(&value) != nil || tooDeep(value) {
		return 0
	}
	return len(value)
}

func tooDeep(value []byte) bool {
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= MaxDepth {
		return false
	}
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	for depth := 0; depth <= MaxDepth; {
		switch token, err := tokens.Token(); {
		case err != nil:
			return false
		case token == json.Delim('['), token == json.Delim('{'):
			depth++
		case token == json.Delim(']'), token == json.Delim('}'):
			depth--
		}
	}
	return true
}

// Unmarshal is json.Unmarshal.
func Unmarshal(data []byte, into any) error { return json.Unmarshal(data, into) }

// Marshal is json.Marshal, except that it leaves <, > and & as they are.
func Marshal(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}

func validEscapes(text string) bool { return json.Valid(Bytes(text)) }
