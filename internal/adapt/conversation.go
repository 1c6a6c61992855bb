package adapt

import (
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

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

// dropUnstored leaves out the items that a provider would look up by their ids,
// unless this one stores them for this account.
func (f *fitter) dropUnstored() {
	unstored := map[rawjson.Value]bool{}
	for _, reference := range f.Stored {
		if reference.Item != "" && (reference.At == "" || reference.At != f.route.Provider) {
			unstored[reference.Item] = true
			f.dropped.Add(reference.Param)
		}
	}
	if len(unstored) > 0 {
		f.Messages, f.Rewrote = slices.DeleteFunc(slices.Clone(f.Messages), func(m llm.Message) bool { return unstored[m.Raw] }), true
	}
}

func (f *fitter) fitConversation() {
	f.dropUnstored()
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
