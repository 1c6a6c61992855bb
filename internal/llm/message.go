package llm

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// Role is who wrote a message. The results of calls belong to the user.
type Role uint8

// The roles.
const (
	User Role = iota
	Assistant
	System
)

// Message is one message or item of a conversation.
type Message struct {
	Role    Role
	Index   int32 // its place in the client's list
	Parts   []Part
	Raw     rawjson.Value // as the client sent it
	Changed bool          // Parts no longer match Raw
	Outer   bool          // it came from beside the conversation, as a system prompt does
}

// Has reports whether the message holds a part of that kind.
func (m *Message) Has(kind Kind) bool {
	for i := range m.Parts {
		if m.Parts[i].Kind == kind {
			return true
		}
	}
	return false
}

// Without gives the message less the parts that drop picks. If it picks none,
// the message keeps its original bytes.
func (m Message) Without(drop func(*Part) bool) Message {
	for i := range m.Parts {
		if drop(&m.Parts[i]) {
			kept := slices.Clone(m.Parts[:i])
			for j := i + 1; j < len(m.Parts); j++ {
				if !drop(&m.Parts[j]) {
					kept = append(kept, m.Parts[j])
				}
			}
			m.Parts, m.Changed = kept, true
			break
		}
	}
	return m
}

// Intact reports whether Raw can be sent as it is.
func (m *Message) Intact() bool { return m.Raw != "" && !m.Changed }

// Kind is what a part holds.
type Kind uint8

// The kinds of part.
const (
	Text       Kind = iota
	Image           // Media
	Document        // Media, with a Name
	Reasoning       // Text, and what its issuer needs back in Raw
	Call            // ID, Name, Args
	Result          // ID, Content
	ServerWork      // Work: a call that the gateway ran, with its result
	Opaque          // Raw, of the type Name: only its own protocol can carry it
)

// Place is where a part stood in the client's request. -1 means none.
type Place struct{ Message, Block int32 }

// Part is a piece of a message or of an answer.
type Part struct {
	Kind   Kind
	Style  ToolKind // of a call or result: Function, Custom or ToolSearch
	Failed bool     // a result that is an error
	Apart  bool     // a text that began a message of its own, and must not run into the one before
	Signed bool     // reasoning whose Raw carries its issuer's signature or ciphertext
	At     Place

	Text rawjson.Text
	ID   string
	Name string
	Args rawjson.Value // an object, or a string that should hold one; a custom call's input

	From  Protocol      // the protocol of Raw
	Raw   rawjson.Value // its own block or item
	Cache rawjson.Value // its cache marker

	*Detail
}

// Detail holds what few parts have, which keeps long conversations small.
type Detail struct {
	Namespace  string
	ProviderID string   // a call's id before it was made safe
	Local      []string // its fields that only its own protocol has
	Phase      rawjson.Value
	Content    []Part
	Media      Media
	Citations  []Citation
	Work       *Work
}

var noDetail Detail

// More gives the part's detail for reading, even if it has none.
func (p *Part) More() *Detail {
	if p.Detail == nil {
		return &noDetail
	}
	return p.Detail
}

// Edit gives the part a detail of its own to change.
func (p *Part) Edit() *Detail {
	detail := *p.More()
	p.Detail = &detail
	return p.Detail
}

// Media is an image or a file: inline, at a URL, or neither.
type Media struct {
	Type    rawjson.Text
	Base64  rawjson.Text
	URL     rawjson.Text
	Quality rawjson.Value
}

// MediaAt reads a URL that may hold its content.
func MediaAt(url rawjson.Text) Media {
	if rest, ok := strings.CutPrefix(string(url), "data:"); ok {
		if head, data, ok := strings.Cut(rest, ";base64,"); ok {
			mediaType, _, _ := strings.Cut(head, ";")
			return Media{Type: rawjson.Text(mediaType), Base64: rawjson.Text(data)}
		}
	}
	return Media{URL: url}
}

// AppendURL writes the media's URL, or a data URL for inline content.
func (m Media) AppendURL(b *rawjson.Buffer) *rawjson.Buffer {
	if m.Base64 == "" {
		return b.Text(m.URL)
	}
	return b.Raw(`"data:`).Raw(string(m.Type)).Raw(";base64,").Carry(string(m.Base64)).Raw(`"`)
}

// ArgsText gives a call's arguments as a JSON string.
func (p *Part) ArgsText() rawjson.Value {
	switch {
	case p.Args.IsString() && !p.Args.Text().IsBlank():
		return p.Args
	case p.Args.IsString() || !p.Args.Given():
		return `"{}"`
	default:
		return rawjson.Quote(string(p.Args))
	}
}

// ArgsObject gives a call's arguments as an object. Text that is not one is
// wrapped, so that a call cut short does not spoil the rest of its conversation.
func (p *Part) ArgsObject() rawjson.Value {
	if p.Args.IsObject() {
		return p.Args
	}
	text := p.ArgsText()
	if args := strings.TrimSpace(text.Str()); rawjson.IsValidObject(args) {
		return rawjson.Value(args)
	}
	return `{"invalid_arguments":` + text + `}`
}

// NewText makes a text part.
func NewText(text rawjson.Text) Part { return Part{Kind: Text, Text: text} }

// NewResult makes the result of the call id.
func NewResult(id string, content ...Part) Part {
	return Part{Kind: Result, ID: id, Detail: &Detail{Content: content}}
}

// AppendText writes the text of parts as one string, with between in the gaps.
func AppendText(b *rawjson.Buffer, parts []Part, kind Kind, between rawjson.Text) *rawjson.Buffer {
	start := len(b.Raw(`"`).B)
	for i := range parts {
		if p := &parts[i]; p.Kind == kind && p.Text != "" {
			if len(b.B) > start && p.Apart {
				b.Raw(`\n\n`)
			} else if len(b.B) > start {
				b.Raw(string(between))
			}
			b.Carry(string(p.Text))
		}
	}
	return b.Raw(`"`)
}

// HasText reports whether any part of that kind holds more than white space.
func HasText(parts []Part, kind Kind) bool {
	for i := range parts {
		if parts[i].Kind == kind && !parts[i].Text.IsBlank() {
			return true
		}
	}
	return false
}
