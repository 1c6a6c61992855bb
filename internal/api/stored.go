package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// checkStored lets a request reach only what a provider stored for the same
// account, and keeps it to that provider.
func (x *exchange) checkStored(req *llm.Request) *llm.Error {
	const mostReferences = 1000
	if req.Background {
		return llm.Invalid("background", "background is not served, because the gateway could not bill an answer that it never sees. Use stream instead.")
	}
	if len(req.Stored) > mostReferences {
		return llm.Invalid("input", "input refers to more than %d stored items.", mostReferences)
	}
	for _, reference := range req.Stored {
		at, _, err := x.Ledger.Owner(x.ctx, x.tab.Caller.Account.ID, reference.ID)
		if reference.Item != "" && (err == nil || errors.Is(err, ledger.ErrNotFound)) {
			if err != nil || at != x.session.Routes[0].Provider.Name {
				req.Messages = slices.DeleteFunc(req.Messages, func(m llm.Message) bool { return m.Raw == reference.Item })
				req.Rewrote, req.Lost = true, append(req.Lost, reference.Param)
			}
			continue
		}
		if errors.Is(err, ledger.ErrNotFound) {
			return &llm.Error{Status: http.StatusNotFound, Code: llm.CodeNotFound, Param: reference.Param,
				Message: reference.Param + " names nothing that is stored for this account. Answers that were translated or used server tools " +
					"are not stored: send the conversation in input instead."}
		} else if err != nil {
			return meter.Explain(x.ctx, err)
		}
		x.session.Routes = slices.DeleteFunc(slices.Clone(x.session.Routes), func(route *catalog.Route) bool {
			return route.Provider.Name != at || provider.ProtocolFor(req, route) != llm.Responses
		})
		if len(x.session.Routes) == 0 {
			return llm.Invalid(reference.Param, "%s is stored at the provider %s, which does not serve the model %s.", reference.Param, at, req.Model)
		}
	}
	return nil
}

// serveConversation makes a stored conversation. Only one made here can be used, and only by its maker.
func (x *exchange) serveConversation() *llm.Error {
	body, err := x.readBody()
	if err != nil {
		return err
	}
	if strings.TrimSpace(body) == "" {
		body = "{}"
	}
	fields, parseErr := rawjson.Parse(body)
	if parseErr != nil {
		return llm.Invalid("", "The request body is not a valid JSON object: %v.", parseErr)
	}
	// Items could refer to what other accounts have stored.
	if slices.ContainsFunc(fields, func(m rawjson.Member) bool { return m.Name != "metadata" && !m.Value.IsEmpty() }) {
		return llm.Invalid("items", "A conversation starts empty, with at most its metadata. Send its first items as the input of a response.")
	}
	providers := x.Catalog.Providers()
	at := slices.IndexFunc(providers, func(p *catalog.Provider) bool {
		return p.Name == "openai" && slices.Contains(p.Protocols, llm.Responses)
	})
	if at < 0 {
		at = slices.IndexFunc(providers, func(p *catalog.Provider) bool { return slices.Contains(p.Protocols, llm.Responses) })
	}
	if at < 0 {
		return llm.Invalid("", "No provider of this gateway speaks Responses, so none can store a conversation.")
	}
	x.tab.Model, x.session.Receiver = "conversation", &output{x: x}
	conversation, err := x.session.CreateConversation(x.ctx, providers[at], body)
	if err == nil {
		err = x.tab.Sync(x.ctx)
	}
	if err == nil {
		x.send(http.StatusOK, rawjson.Bytes(string(conversation)))
	}
	return err
}
