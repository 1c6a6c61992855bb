package chat

import (
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// Chat has no block for reasoning, only fields that differ by provider. So the
// Raw of a reasoning part from chat is an object of the gateway's own, with
// these members.
const (
	issuerKey  = "issuer" // the provider that wrote it
	fieldKey   = "field"  // the field that its text came in
	detailsKey = "reasoning_details"
	extraKey   = "extra_content" // belongs on the next call
)

// thought gathers the reasoning fields of a message or delta.
type thought struct {
	field   string
	text    rawjson.Text
	details rawjson.Value
}

func (t *thought) read(name string, v rawjson.Value) bool {
	switch name {
	case "reasoning_content", "reasoning":
		if v.IsString() && t.text == "" {
			t.field, t.text = name, v.Text()
		}
	case detailsKey:
		if !v.IsEmpty() {
			t.details = v
		}
	default:
		return false
	}
	return true
}

func reasoningRaw(issuer, field string, details rawjson.Value) rawjson.Value {
	b := rawjson.NewBuffer(len(details) + 64).Raw("{")
	return b.Key(issuerKey).String(issuer).Key(fieldKey).String(field).Optional(detailsKey, details).Raw("}").Value()
}

// part gives the reasoning that a client sent back.
func (t *thought) part(at llm.Place) (p llm.Part, has bool) {
	if t.field == "" && t.details == "" {
		return p, false
	}
	return llm.Part{Kind: llm.Reasoning, At: at, Text: t.text, Name: t.field, From: llm.Chat, Raw: reasoningRaw("", t.field, t.details)}, true
}

// carried gives the other protocols' reasoning that rode in reasoning_details.
func (t *thought) carried(at llm.Place) (parts []llm.Part) {
	for _, detail := range t.details.Elements() {
		p := llm.Part{Kind: llm.Reasoning, At: at}
		if wire.Uncarry(detail.Get("data").Str(), &p) {
			parts = append(parts, p)
		}
	}
	if len(parts) > 0 {
		parts[0].Text = t.text
	}
	return parts
}

// appendDetails writes the reasoning_details for a client: a chat provider's
// as they came, and any other provider's blocks packed.
func appendDetails(b *rawjson.Buffer, parts []llm.Part) {
	var details []rawjson.Value
	for i := range parts {
		switch p := &parts[i]; {
		case p.Kind != llm.Reasoning || p.Raw == "":
		case p.From == llm.Chat:
			details = p.Raw.Get(detailsKey).AppendElements(details)
		default:
			details = append(details, `{"type":"reasoning.encrypted","data":`+rawjson.Quote(wire.Carry(p))+`}`)
		}
	}
	b.Optional(detailsKey, wire.List(details))
}

// call is a tool call, or the piece of one that a chunk holds.
type call struct {
	index, extra rawjson.Value
	id, name     string
	args         []byte // escaped
	custom       bool
}

func readCall(raw rawjson.Value) *call {
	c := &call{}
	for name, v := range raw.Members() {
		switch name {
		case "index":
			c.index = v
		case "id":
			c.id = v.Str()
		case extraKey:
			c.extra = v
		case "function", "custom":
			c.custom, c.name = c.custom || name == "custom" && v.Given(), c.name+v.Get("name").Str()
			if args := v.Get("arguments").Or(v.Get("input")); args.IsObject() {
				c.args = rawjson.Bytes(string(rawjson.Escape(string(args))))
			} else if args.Given() {
				c.args = rawjson.Bytes(string(args.Text()))
			}
		}
	}
	return c
}

// appendTo adds the call to parts, after the signature that came on it.
func (c *call) appendTo(parts []llm.Part, at llm.Place, issuer string) []llm.Part {
	if c.extra.Given() {
		raw := rawjson.NewBuffer(len(c.extra) + 48).Raw("{").Key(issuerKey).String(issuer).Key(extraKey).JSON(c.extra).Raw("}")
		parts = append(parts, llm.Part{Kind: llm.Reasoning, At: at, From: llm.Chat, Raw: raw.Value(), Signed: true})
	}
	p := llm.Part{Kind: llm.Call, At: at, ID: c.id, Name: c.name, Args: rawjson.Text(rawjson.View(c.args)).Quoted()}
	if c.custom {
		p.Style = llm.Custom
	}
	return append(parts, p)
}

// callStyle is how calls are written for one reader.
type callStyle struct {
	indexed     bool
	placeholder rawjson.Value        // for a first call that has lost its signature
	takes       func(*llm.Part) bool // whether a signature may go to this reader
}

// appendCalls writes the tool_calls member, if parts hold any call.
func appendCalls(b *rawjson.Buffer, parts []llm.Part, style callStyle) {
	count, extra := int64(0), style.placeholder
	for i := range parts {
		p := &parts[i]
		if p.Kind == llm.Reasoning && p.From == llm.Chat && (style.takes == nil || style.takes(p)) {
			extra = p.Raw.Get(extraKey).Or(extra)
		}
		if p.Kind != llm.Call {
			continue
		}
		if count == 0 {
			b.Key("tool_calls").Raw("[")
		}
		b.Next().Raw("{")
		if style.indexed {
			b.Key("index").Int(count)
		}
		b.Key("id").String(p.ID)
		if p.Style == llm.Custom {
			b.Raw(`,"type":"custom","custom":{"name":`).String(p.Name).Key("input").JSON(p.Args)
		} else {
			b.Raw(`,"type":"function","function":{"name":`).String(p.Name).Key("arguments").JSON(p.ArgsText())
		}
		b.Raw("}").Optional(extraKey, extra).Raw("}")
		count, extra = count+1, ""
	}
	if count > 0 {
		b.Raw("]")
	}
}
