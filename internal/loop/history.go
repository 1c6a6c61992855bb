package loop

import (
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
)

// restoreHistory replaces the gateway's earlier calls, which a client has sent
// back. One whose tool is on becomes the call and result that the model saw.
// Any other is left out, since no provider knows its blocks.
func restoreHistory(req *llm.Request, box *Toolbox) {
	if !slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return m.Has(llm.ServerWork) || m.Changed && len(m.Parts) == 0 }) {
		return
	}
	restored := make([]llm.Message, 0, len(req.Messages)+8)
	for _, m := range req.Messages {
		m = m.Without(func(p *llm.Part) bool {
			if p.Kind != llm.ServerWork {
				return false
			}
			_, on := box.lookup("", p.Work.Function)
			if !on {
				req.Lost.Add(req.Path(p.At, p.Work.Function))
			}
			return !on
		})
		switch {
		case m.Has(llm.ServerWork):
			restored = appendExchanges(restored, m.Parts)
		case !m.Changed || req.Protocol != llm.Messages && len(m.Parts) > 0 || slices.ContainsFunc(m.Parts, says):
			restored = append(restored, m)
		}
	}
	req.Messages, req.Rewrote = restored, true
}

func says(p llm.Part) bool { return p.Kind != llm.Reasoning }

// appendExchanges splits one assistant message into the turns that it was made from.
func appendExchanges(messages []llm.Message, parts []llm.Part) []llm.Message {
	turn, results := llm.Message{Role: llm.Assistant}, llm.Message{Role: llm.User}
	for _, p := range parts {
		// A model that reasons does so in every turn, so calls with no reasoning between them were made together.
		if len(results.Parts) > 0 && (p.Kind != llm.ServerWork || !turn.Has(llm.Reasoning)) {
			messages = append(messages, turn, results)
			turn.Parts, results.Parts = nil, nil
		}
		if p.Kind == llm.ServerWork {
			turn.Parts, results.Parts = append(turn.Parts, p.Work.Call()), append(results.Parts, p.Work.Reply())
		} else {
			turn.Parts = append(turn.Parts, p)
		}
	}
	if messages = append(messages, turn); len(results.Parts) > 0 {
		messages = append(messages, results)
	}
	return messages
}
