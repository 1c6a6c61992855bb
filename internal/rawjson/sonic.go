//go:build (amd64 || arm64) && !go1.28

package rawjson

import (
	"strings"
	"sync"

	"github.com/bytedance/sonic/decoder"
	"github.com/bytedance/sonic/encoder"
	"github.com/bytedance/sonic/unquote"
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

const scratchSize = 16 << 10

var scratch = sync.Pool{New: func() any { return new([scratchSize]byte) }}

// validEscapes unescapes text piece by piece, and throws the result away.
func validEscapes(text string) bool {
	const longestEscape = len(`\u0000`)
	room := scratch.Get().(*[scratchSize]byte)
	defer scratch.Put(room)
	out := room[:0]
	for {
		start := strings.IndexByte(text, '\\')
		if start < 0 {
			return true
		}
		text = text[start:]
		end := min(len(text), scratchSize)
		if tail := max(end-longestEscape, 0); end < len(text) {
			// The piece stops short of an escape that it might cut. Backslashes pair off from the start of their run.
			if last := strings.LastIndexByte(text[tail:end], '\\'); last >= 0 {
				run := len(strings.TrimRight(text[:tail+last], `\`))
				end = run + (tail+last-run)&^1
			}
		}
		if unquote.IntoBytes(text[:end], &out) != 0 {
			return false
		}
		text = text[end:]
	}
}
