package wire

import (
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// paddingKey starts the random text that OpenAI adds to hide a chunk's length.
const paddingKey = `"obfuscation":`

// Pattern is what the events of a stream have in common. Nearly all differ from
// the one before only in one string, and one that matches needs no parsing.
type Pattern struct {
	Before, After string // that string
	padded        bool
}

// NewPattern gives the pattern of an event around text, or the zero pattern, which matches nothing.
func NewPattern(data string, text rawjson.Value) (p Pattern) {
	if !text.IsString() || strings.Count(data, string(text)) != 1 {
		return p
	}
	p.Before, p.After, _ = strings.Cut(strings.Clone(data), string(text))
	if at := strings.Index(p.After, paddingKey); at >= 0 {
		p.After, p.padded = p.After[:at+len(paddingKey)], true
	}
	return p
}

// Match gives the string of an event that fits the pattern, and its padding to the event's end.
func (p *Pattern) Match(data string) (text rawjson.Value, padding string, ok bool) {
	rest, ok := strings.CutPrefix(data, p.Before)
	if !ok || p.Before == "" {
		return "", "", false
	}
	text, rest = rawjson.Next(rest)
	if padding, ok = strings.CutPrefix(rest, p.After); !ok || !text.IsString() {
		return "", "", false
	}
	if p.padded {
		_, end := rawjson.Next(padding)
		return text, padding, end == "}"
	}
	return text, "", padding == ""
}

// Extend adds the string of an event that fits the pattern to the turn's open part, and reports whether it did.
func (p *Pattern) Extend(turn *llm.Turn, data string) bool {
	text, _, ok := p.Match(data)
	if ok = ok && turn.Open() != nil; ok {
		turn.Write(turn.Open().Kind, text.Text())
	}
	return ok
}
