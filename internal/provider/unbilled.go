package provider

import (
	"context"
	"net/http"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// CountTokens gives the size of a Messages request's prompt: the provider's own
// count where it has one, and otherwise an estimate.
func (s *Session) CountTokens(ctx context.Context, req *llm.Request) (rawjson.Value, *llm.Error) {
	c, err := s.encode(req, s.Routes[0])
	if err != nil {
		return "", err
	}
	s.Provider, s.Dropped = c.route.Provider.Name, c.dropped
	estimate := llm.PromptTokens(c.body.pieces) // before posting lets go of them
	if c.protocol == llm.Messages {
		count, err := s.post(ctx, c, c.codec.Path()+"/count_tokens")
		if err == nil || err.Status != http.StatusNotFound && err.Status != http.StatusMethodNotAllowed && err.Status < http.StatusInternalServerError {
			return count, err
		}
	}
	return `{"input_tokens":` + rawjson.Number(estimate) + `}`, nil
}

// CreateConversation makes a stored conversation at a Responses provider, and
// records that it is the caller's.
func (s *Session) CreateConversation(ctx context.Context, at *catalog.Provider, request string) (rawjson.Value, *llm.Error) {
	s.Provider = at.Name
	ctx, attempt, err := s.Tab.Open(ctx, ledger.Entry{RequestID: s.Tab.ID, Provider: at.Name, Model: s.Tab.Model}, ledger.Want{})
	if err != nil {
		return "", err
	}
	c := newCall(&catalog.Route{Provider: at}, llm.Responses)
	c.body.pieces = c.body.buffer.Carry(request).Pieces()
	conversation, err := s.post(ctx, c, "/conversations")
	if id := conversation.Get("id").Str(); id != "" {
		attempt.Objects = []string{id}
	}
	attempt.Settle(statusOf(err))
	return conversation, err
}

// post makes a request that costs nothing, and gives its reply.
func (s *Session) post(ctx context.Context, c *call, path string) (rawjson.Value, *llm.Error) {
	x := s.newExchange(ctx, c, &ledger.Entry{})
	defer x.close()
	resp, err := x.send(path, true) //nolint:bodyclose // closed with the exchange
	if err != nil {
		return "", err
	}
	if resp.StatusCode != http.StatusOK {
		return "", x.refused(resp).err
	}
	body, readErr := x.readAll(resp.ContentLength, maxWhole)
	if readErr != nil {
		return "", x.broken(readErr)
	}
	if body.Object() == nil {
		return "", wire.Unreadable()
	}
	return body, nil
}
