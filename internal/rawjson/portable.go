//go:build !(amd64 || arm64) || go1.28

package rawjson

import (
	"bytes"
	"encoding/json"
	"strings"
)

// This file serves the processors and Go releases that sonic does not build on.

// MaxDepth is how deeply arrays and objects may nest. It is the scanner's own limit.
const MaxDepth = 10000

func valueEnd(s string) int {
	var value json.RawMessage
	if json.NewDecoder(strings.NewReader(s)).Decode(&value) != nil {
		return 0
	}
	return len(value)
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
