package adapt

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// billingLine starts Claude Code's system prompt. It differs between
// conversations, so anywhere but at Anthropic it only spoils the cache.
const billingLine = "x-anthropic-billing-header"

// edit is what became of a part.
type edit uint8

const (
	kept edit = iota
	changed
	removed
)

// editParts shows each part to decide, which may change it. Only messages
// that are touched are copied, and those left with nothing to say go.
func (f *fitter) editParts(decide func(*llm.Message, *llm.Part) edit) {
	var messages []llm.Message
	var p llm.Part
	for i := range f.Messages {
		m := &f.Messages[i]
		var parts []llm.Part
		for j := range m.Parts {
			p = m.Parts[j]
			outcome := decide(m, &p)
			if outcome != kept && parts == nil {
				parts = append(make([]llm.Part, 0, len(m.Parts)), m.Parts[:j]...)
			}
			if parts != nil && outcome != removed {
				parts = append(parts, p)
			}
		}
		if parts != nil && messages == nil {
			messages = append(make([]llm.Message, 0, len(f.Messages)), f.Messages[:i]...)
		}
		switch {
		case len(parts) > 0:
			messages = append(messages, llm.Message{Role: m.Role, Parts: parts, Raw: m.Raw, Outer: m.Outer, Changed: true})
		case parts != nil:
			f.Rewrote = true
		case messages != nil:
			messages = append(messages, *m)
		}
	}
	if messages != nil {
		f.Messages = messages
	}
}

func (f *fitter) fitConversation() {
	f.editParts(f.fitPart)
	if f.foreign {
		f.arrange()
	} else if f.to(llm.Messages) && !f.quirks.SystemMessages {
		f.speakSystemAsUser()
	}
	if last := len(f.Messages) - 1; f.foreign && f.quirks.NoPrefill && last >= 0 && f.Messages[last].Role == llm.Assistant {
		f.appendUserText("Continue.")
	}
}

func (f *fitter) fitPart(m *llm.Message, p *llm.Part) edit {
	switch {
	case p.Kind == llm.Reasoning && !f.takesReasoning(p):
		if f.Protocol == llm.Chat || f.to(llm.Chat) {
			f.dropped.Add(llm.DroppedReasoning)
		} else if f.Protocol == llm.Messages {
			f.dropped.Add(f.Path(p.At, "thinking"))
		} else {
			f.dropped.Add(f.Path(p.At, "reasoning"))
		}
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
	outcome := kept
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

func (f *fitter) misfitsInResult(p llm.Part) bool {
	return p.Cache != "" && !f.readsMarkers() || f.foreign && p.Kind != llm.Text && p.Kind != llm.Image && p.Kind != llm.Document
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

// speakSystemAsUser leaves a system message in its place, as the user's, for a
// route that takes one only at the start. Moving it would change the cached prefix.
func (f *fitter) speakSystemAsUser() {
	isInner := func(m llm.Message) bool { return m.Role == llm.System && !m.Outer }
	if !slices.ContainsFunc(f.Messages, isInner) {
		return
	}
	f.Messages = slices.Clone(f.Messages)
	for i, m := range f.Messages {
		if !isInner(m) {
			continue
		}
		for name := range m.Raw.Members() {
			if name != "role" && name != "content" && len(m.Parts) > 0 {
				f.dropped.Add(f.Path(llm.Place{Message: m.Parts[0].At.Message, Block: -1}, name))
			}
		}
		f.Messages[i] = llm.Message{Role: llm.User, Parts: m.Parts}
	}
}

// appendUserText adds to the user's last message, or after the assistant's.
func (f *fitter) appendUserText(text rawjson.Text) {
	f.Messages = slices.Clone(f.Messages)
	for i := len(f.Messages) - 1; i >= 0 && f.Messages[i].Role != llm.Assistant; i-- {
		if m := &f.Messages[i]; m.Role == llm.User {
			m.Parts, m.Changed = append(slices.Clip(m.Parts), llm.NewText(text)), true
			return
		}
	}
	f.Messages = append(f.Messages, llm.Message{Role: llm.User, Parts: []llm.Part{llm.NewText(text)}})
}

// appendLater adds the gateway's own turns, and what depends on the conversation's end.
func (f *fitter) appendLater() {
	if len(f.Later) > 0 {
		f.Messages = slices.Grow(slices.Clip(f.Messages), len(f.Later))
	}
	for _, m := range f.Later {
		f.Messages = append(f.Messages, m.Without(func(p *llm.Part) bool {
			return p.Kind == llm.Reasoning && (f.route.Forget || f.to(llm.Responses) && !p.Signed)
		}))
	}
	if f.quirks.KimiCallIDs && f.to(llm.Chat) {
		f.useKimiIDs()
	}
	if f.route.Mark && f.quirks.Claude && f.readsMarkers() {
		f.markNewest()
	}
}
