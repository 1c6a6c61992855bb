package chat

import (
	"strings"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// paddingKey starts the random text that OpenAI adds to hide a chunk's length.
const paddingKey = `"obfuscation":`

// pattern is what the chunks of a stream have in common. Nearly all differ from
// the one before only in one string, and one that matches needs no parsing.
type pattern struct {
	before, after string // that string
	padded        bool
}

// newPattern gives the pattern of a chunk around text, or the zero pattern, which matches nothing.
func newPattern(chunk string, text rawjson.Value) (p pattern) {
	if !text.IsString() || strings.Count(chunk, string(text)) != 1 {
		return p
	}
	p.before, p.after, _ = strings.Cut(strings.Clone(chunk), string(text))
	if at := strings.Index(p.after, paddingKey); at >= 0 {
		p.after, p.padded = p.after[:at+len(paddingKey)], true
	}
	return p
}

// soleMember gives a delta's value, if it has just one besides its role.
func soleMember(delta rawjson.Value) (sole rawjson.Value) {
	for name, v := range delta.Members() {
		switch {
		case name == "role" || v.IsEmpty():
		case sole != "":
			return ""
		default:
			sole = v
		}
	}
	return sole
}

// match gives the string of a chunk that fits the pattern, and its padding to the chunk's end.
func (p *pattern) match(chunk string) (text rawjson.Value, padding string, ok bool) {
	rest, ok := strings.CutPrefix(chunk, p.before)
	if !ok || p.before == "" {
		return "", "", false
	}
	text, rest = rawjson.Next(rest)
	if padding, ok = strings.CutPrefix(rest, p.after); !ok || !text.IsString() {
		return "", "", false
	}
	if p.padded {
		_, end := rawjson.Next(padding)
		return text, padding, end == "}"
	}
	return text, "", padding == ""
}
