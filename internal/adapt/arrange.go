package adapt

import (
	"strings"
	"unicode"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// arranger rebuilds a conversation in the shape that every protocol accepts:
// one system prompt, one message for each turn of the model, and all of a
// turn's results at once after it, ahead of anything else.
type arranger struct {
	*fitter
	out   []llm.Message
	spare []llm.Part // room for the parts of many messages, made at once

	used    map[string]bool  // ids of all calls so far
	waiting map[string][]int // places in results, by the id that the client gave the call
	results []llm.Part       // one for each call of the model's latest turn
	after   []llm.Message    // what has been said since that turn
}

func (f *fitter) arrange() {
	a := arranger{fitter: f, out: make([]llm.Message, 0, len(f.Messages)), used: map[string]bool{}, waiting: map[string][]int{}}
	answered := true
	for i := range f.Messages {
		m := &f.Messages[i]
		if m.Role == llm.Assistant && answered {
			a.closeTurn()
		}
		for j := range m.Parts {
			if p := &m.Parts[j]; p.Kind != llm.Text || !p.Text.IsBlank() {
				part := *p
				part.Apart = j == 0
				a.add(m.Role, &part, len(m.Parts)-j)
				answered = m.Role != llm.Assistant
			}
		}
	}
	a.closeTurn()
	f.Messages = a.out
	if len(a.out) == 0 || !f.to(llm.Messages) {
		return
	}
	// Messages needs more than a system prompt, and a prefill that does not end in white space.
	switch last := &a.out[len(a.out)-1]; {
	case last.Outer:
		last.Role, last.Outer = llm.User, false
	case last.Role == llm.Assistant:
		if p := &last.Parts[len(last.Parts)-1]; p.Kind == llm.Text {
			p.Text = rawjson.Escape(strings.TrimRightFunc(p.Text.Decode(), unicode.IsSpace))
		}
	}
}

func (a *arranger) add(role llm.Role, p *llm.Part, room int) {
	switch {
	case role == llm.Assistant:
		a.out = a.appendPart(a.out, role, p, room)
		if parts := a.out[len(a.out)-1].Parts; p.Kind == llm.Call {
			call := &parts[len(parts)-1]
			a.flatten(call, a.used)
			a.waiting[p.ID] = append(a.waiting[p.ID], len(a.results))
			a.results = append(a.results, llm.Part{Kind: llm.Result, ID: call.ID})
		}
	case p.Kind == llm.Result:
		a.addResult(p)
	case role == llm.System && p.Kind == llm.Text && len(a.after) == 0 && (len(a.out) == 0 || len(a.out) == 1 && a.out[0].Outer):
		a.out = a.appendPart(a.out, role, p, room)
		a.out[0].Outer = true
	case role == llm.System && p.Kind == llm.Text && (a.to(llm.Responses) || a.to(llm.Chat) && a.quirks.SystemMessages):
		a.after = a.appendPart(a.after, role, p, room)
	case p.Kind != llm.Call && p.Kind != llm.Reasoning:
		a.after = a.appendPart(a.after, llm.User, p, room)
	}
}

func (a *arranger) addResult(p *llm.Part) {
	places := a.waiting[p.ID]
	if len(places) == 0 {
		// Its call is gone or long past, and every provider refuses a result on its own.
		note := llm.NewText("The result of an earlier tool call:")
		a.after = a.appendPart(a.after, llm.User, &note, len(p.Content)+1)
		for i := range p.Content {
			a.after = a.appendPart(a.after, llm.User, &p.Content[i], 0)
		}
		return
	}
	a.waiting[p.ID] = places[1:]
	result := &a.results[places[0]]
	id := result.ID
	*result = *p
	result.ID, result.Style, result.Raw = id, llm.Function, ""
}

func (a *arranger) closeTurn() {
	for i := range a.results {
		if result := &a.results[i]; result.Detail == nil {
			*result = llm.NewResult(result.ID, llm.NewText("No result was recorded for this call."))
		}
		a.out = a.appendPart(a.out, llm.User, &a.results[i], len(a.results))
	}
	for _, m := range a.after {
		if last := len(a.out) - 1; last >= 0 && a.out[last].Role == m.Role {
			a.out[last].Parts = append(a.out[last].Parts, m.Parts...)
		} else {
			a.out = append(a.out, m)
		}
	}
	a.results, a.after = a.results[:0], a.after[:0]
	clear(a.waiting)
}

// appendPart adds p to the last message, or to a new one with room for more if that is another role's.
func (a *arranger) appendPart(messages []llm.Message, role llm.Role, p *llm.Part, room int) []llm.Message {
	if len(messages) == 0 || messages[len(messages)-1].Role != role {
		if len(a.spare) < room {
			a.spare = make([]llm.Part, max(room, min(len(a.Messages), 128)))
		}
		messages, a.spare = append(messages, llm.Message{Role: role, Parts: a.spare[:0:room]}), a.spare[room:]
	}
	last := &messages[len(messages)-1]
	last.Parts = append(last.Parts, *p)
	return messages
}
