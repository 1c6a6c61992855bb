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
	if len(f.Messages) == 0 {
		return
	}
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
			messages = append(messages, *m)
			messages[len(messages)-1].Parts, messages[len(messages)-1].Changed = parts, true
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
	} else {
		f.mendOwn()
	}
	if last := len(f.Messages) - 1; f.foreign && f.quirks.NoPrefill && last >= 0 && f.Messages[last].Role == llm.Assistant {
		f.appendUserText("Continue.")
	}
}

// mendOwn changes what would make a route refuse a conversation in its own protocol.
func (f *fitter) mendOwn() {
	if f.quirks.PlainMessages || f.quirks.Claude {
		used := map[string]bool{}
		f.renameCalls(func(call *llm.Part, _ int) string { return f.safeID(call.ID, used) })
	}
	if !f.to(llm.Messages) {
		return
	}
	if !f.quirks.SystemMessages {
		f.speakSystemAsUser()
	}
	// An answer with no words in it, sent back.
	isSilent := func(m llm.Message) bool { return m.Role == llm.Assistant && len(m.Parts) == 0 }
	if slices.ContainsFunc(f.Messages, isSilent) {
		f.Messages, f.Rewrote = slices.DeleteFunc(slices.Clone(f.Messages), isSilent), true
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

// speakSystemAsUser leaves a system message in its place, as the user's, for a
// route that takes one only at the start. Moving it would change the cached prefix.
func (f *fitter) speakSystemAsUser() {
	isInner := func(m llm.Message) bool { return m.Role == llm.System && !m.Outer }
	if !slices.ContainsFunc(f.Messages, isInner) {
		return
	}
	messages := make([]llm.Message, 0, len(f.Messages))
	spoken := 0 // how many of the last messages were the system's
	for _, m := range f.Messages {
		switch {
		case m.Has(llm.Result):
			// Results must follow their calls at once.
			messages, spoken = slices.Insert(messages, len(messages)-spoken, m), 0
			continue
		case !isInner(m):
			messages, spoken = append(messages, m), 0
			continue
		}
		for name := range m.Raw.Members() {
			if name != "role" && name != "content" {
				f.dropped.Add(f.Path(llm.Place{Message: m.Index, Block: -1}, name))
			}
		}
		if llm.HasText(m.Parts, llm.Text) {
			messages, spoken = append(messages, llm.Message{Role: llm.User, Parts: m.Parts}), spoken+1
		}
	}
	f.Messages, f.Rewrote = messages, true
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
		f.renameCalls(kimiID)
	}
	if f.route.Mark && f.quirks.Claude && f.readsMarkers() {
		f.markNewest()
	}
}
