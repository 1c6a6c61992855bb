package api

import (
	"net/http"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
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
	ids := make([]string, len(req.Stored))
	for i := range ids {
		ids[i] = req.Stored[i].ID
	}
	owners, err := x.Ledger.Owners(x.ctx, x.tab.Caller.Account.ID, ids...)
	if err != nil {
		return meter.Explain(x.ctx, err)
	}
	for i := range req.Stored {
		reference := &req.Stored[i]
		at := owners[reference.ID].Provider
		if reference.At = at; reference.Item != "" {
			continue // any other route goes without it
		}
		if at == "" {
			return &llm.Error{Status: http.StatusNotFound, Code: llm.CodeNotFound, Param: reference.Param,
				Message: reference.Param + " names nothing that is stored for this account. Answers that were translated or used server tools " +
					"are not stored: send the conversation in input instead."}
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
	fields, err := wire.ParseObject(body)
	if err != nil {
		return err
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
