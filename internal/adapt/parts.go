package adapt

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// billingLine starts Claude Code's system prompt. It differs between
// conversations, so anywhere but at Anthropic it only spoils the cache.
const billingLine = "x-anthropic-billing-header"

func (f *fitter) fitPart(m *llm.Message, p *llm.Part) edit {
	switch {
	case p.Kind == llm.Reasoning && !f.takesReasoning(p):
		f.dropped.Add(f.reasoningPath(p))
		return removed
	case p.Kind == llm.Text && m.Role == llm.Assistant && f.to(llm.Messages) && p.Text.IsBlank():
		return removed
	case p.Kind == llm.Opaque && f.foreign:
		f.dropped.Add(f.Path(p.At, p.Name))
		return removed
	case m.Outer && f.Protocol == llm.Messages && (f.foreign || !f.quirks.Claude) && strings.HasPrefix(string(p.Text), billingLine):
		f.dropped.Add(f.Path(p.At, billingLine))
		if _, rest, more := strings.Cut(string(p.Text), `\n`); more {
			p.Text, p.Raw = rawjson.Text(rest), ""
			f.fitPart(&llm.Message{}, p)
			return changed
		}
		return removed
	}
	for i := 0; f.foreign && i < len(p.More().Local); i++ {
		f.dropped.Add(f.Path(p.At, p.Local[i]))
	}
	if quality := p.More().Media.Quality; quality.Given() && quality != `"auto"` && f.to(llm.Messages) {
		f.dropped.Add(f.Path(p.At, f.Paths.ImageQuality))
	}
	outcome := kept
	if f.foreign && f.to(llm.Messages) && (p.Kind == llm.Image || p.Kind == llm.Document) {
		outcome = relabel(p)
	}
	if p.Cache != "" && !f.readsMarkers() {
		f.dropped.Add(f.Path(p.At, "cache_control"))
		p.Cache, outcome = "", changed
	}
	if p.Kind == llm.Result && slices.ContainsFunc(p.Content, f.misfitsInResult) {
		var content []llm.Part
		for _, inner := range p.Content {
			if f.fitPart(m, &inner) != removed {
				content = append(content, inner)
			}
		}
		p.Edit().Content, outcome = content, changed
	}
	return outcome
}

func (f *fitter) reasoningPath(p *llm.Part) string {
	switch {
	case f.Protocol == llm.Chat || f.to(llm.Chat):
		return llm.DroppedReasoning
	case f.Protocol == llm.Messages:
		return f.Path(p.At, "thinking")
	default:
		return f.Path(p.At, "reasoning")
	}
}

// relabel gives Messages, which takes few media types, an image under its
// registered type and a text file as text.
func relabel(p *llm.Part) edit {
	switch mediaType := strings.ToLower(p.Media.Type.Decode()); {
	case mediaType == "image/jpg":
		p.Edit().Media.Type = "image/jpeg"
	case strings.HasPrefix(mediaType, "text/"), mediaType == "application/json":
		text, err := base64.StdEncoding.DecodeString(p.Media.Base64.Decode())
		if err != nil {
			return kept
		}
		p.Kind, p.Text = llm.Text, rawjson.Escape(strings.TrimSpace(p.Name+"\n"+string(text)))
	default:
		return kept
	}
	return changed
}

func (f *fitter) misfitsInResult(p llm.Part) bool {
	return p.Cache != "" && !f.readsMarkers() || f.foreign && p.Kind != llm.Text
}

// takesReasoning reports whether earlier reasoning can go to the route. What is
// signed goes back only in the protocol of its issuer.
func (f *fitter) takesReasoning(p *llm.Part) bool {
	own := p.From == f.route.Protocol
	switch f.route.Protocol {
	case llm.Chat:
		return !f.quirks.PlainMessages && (own || f.quirks.ReasoningField != "" && p.Text != "")
	case llm.Messages:
		return own && !f.route.Forget && (p.Signed || !f.quirks.Claude)
	default:
		return own && !f.route.Forget && (p.Signed || f.Stores && !f.Looping)
	}
}
