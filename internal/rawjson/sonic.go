//go:build (amd64 || arm64) && !go1.28

package rawjson

import (
	"github.com/bytedance/sonic/decoder"
	"github.com/bytedance/sonic/encoder"
)

// valueEnd gives the length of the value that s starts with, or 0 if it is
// malformed or nested too deeply. It does not look inside strings.
func valueEnd(s string) int {
	start, end := decoder.Skip(Bytes(s))
	if start < 0 {
		return 0
	}
	return end
}

// Unmarshal is json.Unmarshal. The strings that it gives may lie in data.
func Unmarshal(data []byte, into any) error {
	d := decoder.NewDecoder(View(data))
	d.ValidateString()
	if err := d.Decode(into); err != nil {
		return err
	}
	return d.CheckTrailings()
}

// Marshal is json.Marshal, except that it leaves <, > and & as they are.
func Marshal(value any) ([]byte, error) {
	return encoder.Encode(value, encoder.SortMapKeys|encoder.CompactMarshaler|encoder.ValidateString)
}
