package chat

import (
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// lostSignature is what Gemini takes on a call whose signature is gone.
const lostSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

// encoder writes a conversation for one route.
type encoder struct {
	req    *llm.Request
	target *wire.Target
}

// misfits reports whether the route would refuse a message as the client wrote it.
func (e encoder) misfits(m llm.Message) bool {
	if m.Role != llm.Assistant {
		return false
	}
	q := e.target.Quirks
	var field string
	var signed, thinks bool
	for i := range m.Parts {
		if p := &m.Parts[i]; p.Kind == llm.Reasoning {
			if e.refuses(p, extraKey) || e.refuses(p, detailsKey) {
				return true
			}
			field, signed, thinks = field+p.Name, signed || p.Signed, true
		}
	}
	calls := m.Has(llm.Call)
	return thinks && q.PlainMessages ||
		field != q.ReasoningField && q.ReasoningField != "" && (field != "" || e.needsReasoning(calls)) ||
		calls && q.ThoughtSignatures && !signed
}

// needsReasoning reports whether an assistant message must have the reasoning field, if only empty.
func (e encoder) needsReasoning(calls bool) bool {
	return e.target.Quirks.ReasoningRequired && (calls || len(e.req.Tools) > 0)
}

func (e encoder) conversation(b *rawjson.Buffer) {
	b.Raw("[")
	for i := range e.req.Messages {
		switch m := &e.req.Messages[i]; {
		case m.Intact() && !e.misfits(*m):
			b.Next().JSON(m.Raw)
		case m.Role == llm.Assistant:
			e.assistant(b, m)
		case m.Role == llm.System:
			e.plain(b, m, m.Raw.Get("role").Or(`"system"`), m.Parts)
		default:
			e.user(b, m)
		}
	}
	b.Raw("]")
}

func (e encoder) plain(b *rawjson.Buffer, m *llm.Message, role rawjson.Value, parts []llm.Part) {
	b.Next().Raw(`{"role":`).JSON(role).Optional("name", m.Raw.Get("name")).Key("content")
	e.content(b, parts)
	b.Raw("}")
}

// user writes each result as a tool message. Those hold only text, so their
// images follow in one user message, ahead of the user's own words.
func (e encoder) user(b *rawjson.Buffer, m *llm.Message) {
	if !m.Has(llm.Result) {
		e.plain(b, m, `"user"`, m.Parts)
		return
	}
	var media, own []llm.Part
	for i := range m.Parts {
		p := &m.Parts[i]
		if p.Kind != llm.Result {
			own = append(own, *p)
			continue
		}
		text := p.Content
		if slices.ContainsFunc(text, isMedia) || p.Cache != "" {
			text = nil
			for _, content := range p.Content {
				if isMedia(content) {
					media = append(media, content)
					content = llm.NewText("[attached to the next message]")
				}
				text = append(text, content)
			}
			if len(text) > 0 && p.Cache != "" {
				text[len(text)-1].Cache = p.Cache
			}
		}
		b.Next().Raw(`{"role":"tool","tool_call_id":`).String(p.ID).Key("content")
		e.content(b, text)
		b.Raw("}")
	}
	if rest := slices.Concat(media, own); len(rest) > 0 {
		e.plain(b, &llm.Message{}, `"user"`, rest)
	}
}

func isMedia(p llm.Part) bool { return p.Kind == llm.Image || p.Kind == llm.Document }

func (e encoder) assistant(b *rawjson.Buffer, m *llm.Message) {
	q, calls := e.target.Quirks, m.Has(llm.Call)
	b.Next().Raw(`{"role":"assistant"`).Optional("name", m.Raw.Get("name")).Key("content")
	if calls && !llm.HasText(m.Parts, llm.Text) {
		b.JSON(rawjson.Null)
	} else {
		e.content(b, m.Parts)
	}

	field := q.ReasoningField
	var details []rawjson.Value
	for i := range m.Parts {
		p := &m.Parts[i]
		if p.Kind != llm.Reasoning || p.From != llm.Chat {
			continue
		}
		if e.refuses(p, extraKey) || e.refuses(p, detailsKey) {
			e.target.Dropped.Add(llm.DroppedReasoning)
		}
		if !e.refuses(p, detailsKey) {
			details = p.Raw.Get(detailsKey).AppendElements(details)
		}
		if field == "" && e.mayHaveIssued(p) {
			field = p.Raw.Get(fieldKey).Str()
		}
	}
	if field != "" && (llm.HasText(m.Parts, llm.Reasoning) || e.needsReasoning(calls)) {
		llm.AppendText(b.Key(field), m.Parts, llm.Reasoning, `\n\n`)
	} else if field == "" && llm.HasText(m.Parts, llm.Reasoning) {
		e.target.Dropped.Add(llm.DroppedReasoning)
	}
	style := callStyle{takes: func(p *llm.Part) bool { return !e.refuses(p, extraKey) }}
	if q.ThoughtSignatures {
		style.placeholder = lostSignature
	}
	appendCalls(b.Optional(detailsKey, wire.List(details)), m.Parts, style)
	b.Raw("}")
}

// isKnown reports whether anything is known of the form in which a route takes reasoning.
func isKnown(q *llm.Quirks) bool {
	return q.PlainMessages || q.ReasoningField != "" || q.ThoughtSignatures || q.ReasoningDetails
}

// mayHaveIssued reports whether reasoning came from this route, or could have for all that is known.
func (e encoder) mayHaveIssued(p *llm.Part) bool {
	issuer := p.Raw.Get(issuerKey).Str()
	return issuer == e.target.Provider || issuer == "" && !isKnown(e.target.Quirks)
}

// refuses reports whether reasoning holds an opaque member, detailsKey or extraKey, that is not for this route.
func (e encoder) refuses(p *llm.Part, key string) bool {
	q := e.target.Quirks
	reads := key == extraKey && q.ThoughtSignatures || key == detailsKey && q.ReasoningDetails
	return p.From == llm.Chat && p.Raw.Get(key).Given() && !reads && !e.mayHaveIssued(p)
}

// content writes text as one string, which every provider takes, unless the parts need more.
func (e encoder) content(b *rawjson.Buffer, parts []llm.Part) {
	if !slices.ContainsFunc(parts, func(p llm.Part) bool { return isMedia(p) || p.Kind == llm.Opaque || p.Cache != "" }) {
		llm.AppendText(b, parts, llm.Text, `\n\n`)
		return
	}
	b.Raw("[")
	for i := range parts {
		p := &parts[i]
		switch {
		case p.Kind == llm.Opaque:
			b.Next().JSON(p.Raw)
			continue
		case p.Kind == llm.Text:
			b.Next().Raw(`{"type":"text","text":`).Text(p.Text)
		case p.Kind == llm.Image:
			p.Media.AppendURL(b.Next().Raw(`{"type":"image_url","image_url":{"url":`)).Optional("detail", p.Media.Quality).Raw("}")
		case p.Kind == llm.Document && p.Media.Base64 != "":
			wire.AppendOpenAIFile(b.Next().Raw(`{"type":"file","file":{`), p).Raw("}")
		case p.Kind == llm.Document:
			e.target.Dropped.Add(e.req.Path(p.At, "document"))
			b.Next().Raw(`{"type":"text","text":`).Text("[a document at " + p.Media.URL + " could not be attached]")
		default:
			continue
		}
		b.Optional("cache_control", p.Cache).Raw("}")
	}
	b.Raw("]")
}
