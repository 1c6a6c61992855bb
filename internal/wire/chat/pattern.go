package chat

import (
	"strings"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// paddingKey starts the random text that OpenAI adds to hide a chunk's length.
const paddingKey = `"obfuscation":`

// pattern is what the chunks of a stream have in common. Nearly all differ from
// the one before only in a string of text, and one that matches needs no parsing.
type pattern struct {
	before, after string // the text
	padded        bool
}

// learn takes the pattern of a chunk that holds nothing but a delta with one string in it.
func (p *pattern) learn(data string, delta rawjson.Value) {
	*p = pattern{}
	var text rawjson.Value
	for name, v := range delta.Members() {
		switch {
		case name == "role" || v.IsEmpty():
		case text != "":
			return
		default:
			text = v
		}
	}
	if !text.IsString() || strings.Count(data, string(text)) != 1 {
		return
	}
	p.before, p.after, _ = strings.Cut(strings.Clone(data), string(text))
	if at := strings.Index(p.after, paddingKey); at >= 0 {
		p.after, p.padded = p.after[:at+len(paddingKey)], true
	}
}

// match gives the text of a chunk that fits the pattern.
func (p *pattern) match(data string) (rawjson.Text, bool) {
	rest, ok := strings.CutPrefix(data, p.before)
	if !ok || p.before == "" {
		return "", false
	}
	text, rest := rawjson.Next(rest)
	if rest, ok = strings.CutPrefix(rest, p.after); ok && p.padded {
		_, rest = rawjson.Next(rest)
		rest, ok = strings.CutPrefix(rest, "}")
	}
	return text.Text(), ok && rest == "" && text.IsString()
}
