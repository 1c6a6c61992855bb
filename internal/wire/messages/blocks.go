package messages

import (
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// insideResult stands for the message of a block in a result, where another result is not read, so that nesting costs nothing.
const insideResult = -2

func decodeConversation(req *llm.Request, history wire.History) *llm.Error {
	list := req.Fields.List("messages")
	req.Messages = make([]llm.Message, 0, len(list)+1)
	if len(list) == 0 {
		return llm.Invalid("messages", "messages must be an array of at least one message.")
	}
	if system := req.Fields.Get("system"); !system.IsEmpty() {
		req.Messages = append(req.Messages, llm.Message{Role: llm.System, Parts: readContent(system, -1), Raw: system, Outer: true})
	}
	for i, raw := range list {
		m := llm.Message{Raw: raw, Index: int32(i)}
		var role string
		for name, v := range raw.Members() {
			switch name {
			case "role":
				role = v.Str()
			case "content":
				m.Parts = readContent(v, int32(i))
			default:
				req.Unknown(llm.Place{Message: int32(i), Block: -1}, name, v)
			}
		}
		switch role {
		case "user":
		case "system":
			m.Role = llm.System
		case "assistant":
			m.Role = llm.Assistant
			recogniseOwn(&m, history)
		default:
			return llm.Invalid(wire.Element("messages", i)+".role", `messages[%d] must be an object whose role is "user", "assistant" or "system".`, i)
		}
		req.Messages = append(req.Messages, m)
	}
	return nil
}

func readContent(content rawjson.Value, message int32) (parts []llm.Part) {
	if content.IsString() {
		return []llm.Part{{Kind: llm.Text, Text: content.Text(), At: llm.Place{Message: message, Block: -1}}}
	}
	for i, raw := range content.Elements() {
		parts = append(parts, readBlock(raw, llm.Place{Message: message, Block: int32(i)}))
	}
	return parts
}

// block is the members of a content block that the gateway reads.
type block struct {
	kind, text, id, name, input, content, source, signature, cache rawjson.Value
	others                                                         []string
	failed                                                         bool
}

func splitBlock(raw rawjson.Value) (b block) {
	for name, v := range raw.Members() {
		switch name {
		case "type":
			b.kind = v
		case "text", "thinking":
			b.text = v
		case "id", "tool_use_id":
			b.id = v
		case "name", "title", "tool_name":
			b.name = v
		case "input":
			b.input = v
		case "content":
			b.content = v
		case "source":
			b.source = v
		case "signature", "data":
			b.signature = v
		case "is_error":
			b.failed = v.IsTrue()
		case "cache_control":
			b.cache = v
		case "context":
		default:
			if !v.IsEmpty() {
				b.others = append(b.others, name)
			}
		}
	}
	return b
}

func readBlock(raw rawjson.Value, at llm.Place) llm.Part {
	b := splitBlock(raw)
	p := llm.Part{From: llm.Messages, Raw: raw, At: at, Text: b.text.Text(), ID: b.id.Str(), Name: b.name.Str()}
	if b.cache.Given() {
		p.Cache = b.cache
	}
	switch kind := b.kind.Str(); kind {
	case "text":
	case "thinking", "redacted_thinking":
		p.Kind, p.Signed = llm.Reasoning, !b.signature.IsEmpty()
		wire.Uncarry(b.signature.Str(), &p)
	case "tool_use":
		p.Kind, p.Args = llm.Call, b.input
	case "tool_result":
		if at.Message == insideResult {
			p.Kind, p.Name = llm.Opaque, kind
			break
		}
		p.Kind, p.Failed, p.Detail = llm.Result, b.failed, &llm.Detail{Content: readContent(b.content, insideResult)}
		for i := range p.Content {
			p.Content[i].At = at
		}
	case "tool_reference":
		p.Text = "The tool " + b.name.Text() + " is now available."
	case "image", "document":
		readSource(&p, kind, b)
	case "search_result":
		p.Text = lines(b.name.Text(), b.source.Text(), textOf(b.content))
	default:
		p.Kind, p.Name = llm.Opaque, kind
		return p
	}
	if b.failed {
		b.others = append(b.others, "is_error")
	}
	if b.others != nil {
		p.Edit().Local = b.others
	}
	return p
}

// textOf joins the text in a block's content.
func textOf(content rawjson.Value) rawjson.Text {
	texts := []rawjson.Text{content.Text()}
	for _, inner := range content.Elements() {
		texts = append(texts, inner.Get("text").Text())
	}
	return lines(texts...)
}

func lines(texts ...rawjson.Text) rawjson.Text {
	var parts []llm.Part
	for _, text := range texts {
		parts = append(parts, llm.NewText(text))
	}
	return llm.AppendText(rawjson.NewBuffer(0), parts, llm.Text, `\n`).Value().Text()
}

func readSource(p *llm.Part, kind string, b block) {
	fields := b.source.Object()
	media := llm.Media{Type: fields.Get("media_type").Text(), Base64: fields.Get("data").Text(), URL: fields.Get("url").Text()}
	switch fields.Get("type").Str() {
	case "base64", "url":
		p.Kind, p.Detail = llm.Document, &llm.Detail{Media: media}
		if kind == "image" {
			p.Kind = llm.Image
		}
	case "text", "content":
		p.Text = lines(b.name.Text(), p.Raw.Get("context").Text(), media.Base64, textOf(fields.Get("content")))
	default:
		p.Kind, p.Name = llm.Opaque, kind
	}
}

// appendBlock writes a part for a provider.
func appendBlock(b *rawjson.Buffer, p *llm.Part) {
	if p.Kind == llm.Text && p.Text.IsBlank() {
		return
	}
	if p.From == llm.Messages && p.Raw != "" {
		if p.Raw.Get("cache_control").Or("") == p.Cache {
			b.Next().JSON(p.Raw)
		} else {
			b.Next().JSON(p.Raw.With("cache_control", p.Cache))
		}
		return
	}
	switch p.Kind {
	case llm.Text:
		b.Next().Raw(`{"type":"text","text":`).Text(p.Text)
	case llm.Image:
		appendSource(b.Next().Raw(`{"type":"image"`), p.Media)
	case llm.Document:
		appendSource(b.Next().Raw(`{"type":"document"`).Optional("title", wire.Word(p.Name)), p.Media)
	case llm.Call:
		b.Next().Raw(`{"type":"tool_use","id":`).String(p.ID).Key("name").String(p.Name).Key("input").JSON(p.ArgsObject())
	case llm.Result:
		appendResult(b, p)
	default:
		return
	}
	b.Optional("cache_control", p.Cache).Raw("}")
}

func appendResult(b *rawjson.Buffer, p *llm.Part) {
	b.Next().Raw(`{"type":"tool_result","tool_use_id":`).String(p.ID)
	if p.Failed {
		b.Raw(`,"is_error":true`)
	}
	if len(p.Content) == 1 && p.Content[0].Kind == llm.Text && p.Content[0].Cache == "" {
		b.Key("content").Text(p.Content[0].Text)
	} else {
		appendBlocks(b.Key("content"), p.Content)
	}
}

func appendBlocks(b *rawjson.Buffer, parts []llm.Part) {
	b.Raw("[")
	for i := range parts {
		appendBlock(b, &parts[i])
	}
	b.Raw("]")
}

func appendSource(b *rawjson.Buffer, media llm.Media) {
	if media.Base64 == "" {
		b.Raw(`,"source":{"type":"url","url":`).Text(media.URL).Raw("}")
		return
	}
	b.Raw(`,"source":{"type":"base64","media_type":`).Text(media.Type).Key("data").Text(media.Base64).Raw("}")
}
