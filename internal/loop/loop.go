// Package loop gets a request its answer: it asks the model, runs the server
// tools that the model calls, and asks again. It knows no protocol and no
// particular tool. A request with no server tool is a loop of one turn.
package loop

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"log/slog"
	"net/http"
	"slices"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
)

const mostCards = 20

// Loop is one request's turns and calls.
type Loop struct {
	Session *provider.Session
	Tools   *Toolbox
	Logger  *slog.Logger

	// Answer is filled in as the loop runs. After a failure it holds the calls that were made.
	Answer llm.Answer

	ids   map[string]bool // of every call in the request
	calls int
}

// Run runs the request to its end. It returns the last turn, which for a
// relayed request holds the reply in place of the answer.
func (l *Loop) Run(ctx context.Context, req *llm.Request) (*provider.Reply, *llm.Error) {
	defer func() { l.Answer.Counts = l.Tools.Counts() }()
	for {
		reply, err := l.Session.Turn(ctx, req)
		if err != nil || reply.Relay != nil || reply.Whole != nil {
			return reply, err
		}
		turn := &reply.Turn
		l.Answer.Turns = append(l.Answer.Turns, turn)
		l.giveIDs(req, turn)
		ours, theirs := l.countCalls(turn)
		last := len(l.Answer.Turns) == l.Tools.turns()
		if ours == 0 || theirs > 0 || turn.Stop.CutShort() || last && llm.HasText(turn.Parts, llm.Text) {
			l.finish(req, turn)
			return reply, nil
		}
		if last {
			return nil, &llm.Error{
				Status: http.StatusBadGateway, Code: llm.CodeGateway,
				Message: "the model kept calling server tools after this request's limit; no answer was written",
			}
		}

		// Words on the way to a search are not the answer, unless they were shown as they came.
		l.take(turn, func(p *llm.Part) bool { return p.Kind == llm.Reasoning || p.Kind == llm.Text && turn.Sink != nil })
		results, err := l.runCalls(ctx, turn)
		if err != nil {
			return nil, err
		}
		mendArguments(turn)
		req.Later = append(req.Later, llm.Message{Role: llm.Assistant, Parts: turn.Parts}, llm.Message{Role: llm.User, Parts: results})
		l.Tools.offerAgain(req, len(l.Answer.Turns)+1 == l.Tools.turns())
	}
}

// mendArguments makes objects of a turn's broken arguments, which providers refuse to be sent back.
func mendArguments(turn *llm.Turn) {
	for i := range turn.Parts {
		if p := &turn.Parts[i]; p.Kind == llm.Call && p.Args.IsString() && !rawjson.IsValidObject(p.Args.Str()) {
			p.Args, p.Raw = p.ArgsObject(), ""
		}
	}
}

// giveIDs replaces each call's id that is unsafe, or that the request has seen before.
func (l *Loop) giveIDs(req *llm.Request, turn *llm.Turn) {
	for i := range turn.Parts {
		call := &turn.Parts[i]
		if call.Kind != llm.Call {
			continue
		}
		if l.ids == nil {
			l.ids = callIDs(req.Messages)
		}
		if !adapt.IsSafe(call.ID) || l.ids[call.ID] {
			var random [12]byte
			rand.Read(random[:])
			call.Edit().ProviderID = call.ID
			call.ID, call.Raw = "call_"+hex.EncodeToString(random[:]), ""
		}
		l.ids[call.ID] = true
	}
}

func callIDs(messages []llm.Message) map[string]bool {
	ids := map[string]bool{}
	for i := range messages {
		for j := range messages[i].Parts {
			if p := &messages[i].Parts[j]; p.Kind == llm.Call {
				ids[p.ID] = true
			}
		}
	}
	return ids
}

func (l *Loop) countCalls(turn *llm.Turn) (ours, theirs int) {
	for i := range turn.Parts {
		if p := &turn.Parts[i]; l.Tools.runs(p) {
			ours++
		} else if p.Kind == llm.Call {
			theirs++
		}
	}
	return ours, theirs
}

// finish makes a turn the answer, less any call of a server tool, which is not run.
func (l *Loop) finish(req *llm.Request, turn *llm.Turn) {
	turn.Parts = slices.DeleteFunc(turn.Parts, func(p llm.Part) bool { return l.Tools.runs(&p) })
	adapt.Restore(req, turn)
	l.take(turn, func(*llm.Part) bool { return true })
	l.Answer.Stop = llm.StopFor(turn.Parts, turn.Stop)
}

// take adds to the answer the parts of a turn that were shown, and those of the rest that wanted picks.
func (l *Loop) take(turn *llm.Turn, wanted func(*llm.Part) bool) {
	for i, p := range turn.Parts {
		if i < turn.Shown {
			l.Answer.Parts = append(l.Answer.Parts, p)
			l.Answer.Shown++
		} else if wanted(&p) {
			l.Answer.Parts = append(l.Answer.Parts, p)
			l.Answer.Cite(&l.Answer.Parts[len(l.Answer.Parts)-1])
		}
	}
	if sink := l.Session.Receiver.Sink(); sink != nil {
		l.Answer.ShowRest(sink)
	}
}

// keepCards adds the cards of a search to the answer: one for each title, up to the limit.
func (l *Loop) keepCards(cards []llm.Card) {
	if cards != nil && l.Answer.Cards == nil {
		l.Answer.Cards = []llm.Card{}
	}
	for _, card := range cards {
		sameTitle := func(kept llm.Card) bool { return kept.Key() == card.Key() }
		if len(l.Answer.Cards) < mostCards && !slices.ContainsFunc(l.Answer.Cards, sameTitle) {
			l.Answer.Cards = append(l.Answer.Cards, card)
		}
	}
}
