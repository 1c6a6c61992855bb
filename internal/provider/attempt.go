package provider

import (
	"context"
	"net/http"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/requestlog"
)

// A turn's hold is bounded, so that one large request cannot lock out the rest.
const (
	heldPrompt   = 200_000 // the most prompt tokens that are held for
	heldOutput   = 1024
	neededPrompt = 32_000 // the most that must be covered for the turn to start
)

// remedy is what may still get an answer after a failed attempt.
type remedy uint8

const (
	giveUp remedy = iota
	anotherRoute
	withoutReasoning
)

type outcome struct {
	err  *llm.Error
	next remedy
}

func want(price *catalog.Price, prompt, limit int64) ledger.Want {
	if price == nil {
		return ledger.Want{}
	}
	if limit == 0 || limit > heldOutput {
		limit = heldOutput
	}
	return ledger.Want{
		Min: price.Cost(llm.Usage{Input: min(prompt, neededPrompt)}),
		Max: price.Cost(llm.Usage{Input: min(prompt, heldPrompt), Output: limit}),
	}
}

// attempt sends one encoded request, reads its reply and settles its cost.
func (s *Session) attempt(ctx context.Context, req *llm.Request, c *call, entry ledger.Entry) (*Reply, outcome) {
	prompt := llm.PromptTokens(c.body.pieces)
	entry.Provider, entry.Model = c.route.Provider.Name, c.route.Model
	ctx, attempt, err := s.Tab.Open(ctx, entry, want(c.route.Price, prompt, req.MaxTokens))
	if err != nil {
		return nil, outcome{err: err}
	}
	defer attempt.Settle(ledger.Failed) // frees the hold if reading the reply panics

	if !s.pinned {
		s.Dropped = nil
	}
	s.Provider, s.Dropped = entry.Provider, append(s.Dropped, c.dropped...)
	s.Receiver.Admitted()
	s.Tab.Keep(&entry, requestlog.Request, c.body.pieces...)

	reply := &Reply{Turn: llm.Turn{Protocol: c.protocol, Provider: entry.Provider}}
	containers := req.Containers // a long stream lets go of req
	x := s.newExchange(ctx, c, &attempt.Entry)
	defer x.close()
	result := x.run(req, reply)

	status := statusOf(result.err)
	attempt.Objects = reply.Objects
	// A client that hangs up pays for a prompt that the provider has had. A turn that fails pays only if it wrote.
	if result.err == nil || reply.Written > 0 || reply.Usage.WebSearches > 0 || reply.Hosted.Any() || status == ledger.Stopped && x.body.sent.Load() {
		charge(attempt, &reply.Turn, c.route, prompt, result.err == nil)
	}
	if reply.Hosted.Any() && c.route.Price != nil {
		s.chargeHosted(ctx, attempt, reply.Hosted, c.route.Price, containers)
	}
	if result.err != nil {
		attempt.HTTPStatus = result.err.Status
	}
	attempt.Settle(status)
	if result.err != nil && reply.Written > 0 && req.Stream {
		s.Receiver.Commit()
	}
	if result.err != nil && (reply.Written > 0 || reply.Shown > 0 || reply.Open() != nil || ctx.Err() != nil || !s.Receiver.Retract()) {
		result.next = giveUp
	}
	return reply, result
}

func statusOf(err *llm.Error) ledger.Status {
	switch {
	case err == nil:
		return ledger.OK
	case err.Status == llm.StatusClientGone:
		return ledger.Stopped
	case err.Status == http.StatusGatewayTimeout:
		return ledger.Timeout
	default:
		return ledger.Failed
	}
}
