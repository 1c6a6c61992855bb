package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/loop"
	"github.com/toolgate/toolgate/internal/meter"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/seal"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/wire"
)

// admitted is a request that has passed every check that needs no money.
type admitted struct {
	req     *llm.Request
	model   *catalog.Model
	tools   *loop.Toolbox
	standIn bool // the gateway runs a vendor's web tool that the route cannot
}

func (x *exchange) sealer() seal.Sealer {
	return seal.Sealer{Key: x.SealKey, Account: x.tab.Caller.Account.ID}
}

// admit reads and checks a model request, and sets the session's routes.
func (x *exchange) admit() (a admitted, err *llm.Error) {
	body, err := x.readBody()
	if err != nil {
		return a, err
	}
	if a.req, err = wire.Parse(x.tab.Surface, body); err != nil {
		return a, err
	}
	if err = x.codec.Decode(a.req, wire.History{IsServerFunction: tool.IsFunction, Unseal: x.sealer().Open}); err != nil {
		return a, err
	}
	if a.model, err = x.resolve(a.req.Model); err != nil {
		return a, err
	}
	x.tab.Model, x.session.Routes = a.req.Model, a.model.Routes

	uses, err := x.askedTools(a.req, a.model)
	if err != nil {
		return a, err
	}
	if err = x.checkStored(a.req); err != nil {
		return a, err
	}
	if len(uses) == 0 {
		uses = x.standIns(a.req, a.model)
		a.standIn = len(uses) > 0
	}
	if len(uses) > 0 {
		if err = x.codec.DecodeConversation(a.req); err != nil {
			return a, err
		}
	}
	a.tools, err = loop.Offer(a.req, uses)
	return a, err
}

func (x *exchange) mayUse(model *catalog.Model) bool {
	caller := x.tab.Caller.Account
	return model.DedicatedTo == "" || !caller.Personal && strings.EqualFold(caller.Name, model.DedicatedTo)
}

func (x *exchange) resolve(name string) (*catalog.Model, *llm.Error) {
	model, err := x.Catalog.Resolve(name)
	if err != nil {
		return nil, err
	}
	if !x.mayUse(model) {
		return nil, x.Catalog.NotFound(name)
	}
	return model, nil
}

// barred says why the caller can have no server tool on a model, if it cannot.
func (x *exchange) barred(model *catalog.Model) string {
	switch {
	case model.Composite:
		return "Server tools do not run on a composite model (tm/...); use a catalog model."
	case model.DedicatedTo != "":
		return "Server tools do not run on a dedicated endpoint; use a catalog model."
	case x.tab.Caller.Account.Personal:
		return "Server tools need an organization's key, and this is a personal one."
	default:
		return ""
	}
}

// askedTools configures the server tools that the request names, in tools or in its header.
func (x *exchange) askedTools(req *llm.Request, model *catalog.Model) ([]*tool.Use, *llm.Error) {
	for i := range req.Tools {
		if t := &req.Tools[i]; t.Kind == llm.Hosted && !llm.IsWebTool(t.Type) && tool.IsFunction(t.Type) && !strings.HasPrefix(t.Type, "mcp") {
			return nil, llm.Invalid(t.PathOf("type"), "%s is the name that the model calls the tool by. Its type is %s.", t.Type, strings.Replace(t.Type, "_", ":", 1))
		}
	}
	asked, err := x.Tools.Ask(x.r.Header["X-Tm-Tools"], req.ServerTools)
	switch {
	case err != nil || asked.Empty():
		return nil, err
	case asked.HeaderOnly() && req.Yields:
		req.Lost.Add("header:x-tm-tools")
		return nil, nil
	}
	if reason := x.barred(model); reason != "" {
		return nil, asked.Refuse(reason)
	}
	uses, err := x.Tools.Configure(x.ctx, asked, x.tab.Caller.Account.Name)
	switch {
	case err != nil:
		return nil, err
	case req.Refusal != "":
		return nil, asked.Refuse(req.Refusal)
	case req.Answers > 1:
		return nil, llm.Invalid("n", "n must be 1 when a server tool is on.")
	}
	// The model searches with the tools that were turned on, not with its vendor's as well.
	req.RemoveTools(func(t *llm.Tool) bool {
		if t.Kind == llm.HostedSearch {
			req.Lost.Add(t.Path())
		}
		return t.Kind == llm.HostedSearch
	}, func() llm.Choice {
		req.Lost.Add("tool_choice")
		return llm.Choice{}
	})
	return uses, nil
}

// standIns gives the gateway's web tools in place of a vendor's own, where the route cannot run those.
func (x *exchange) standIns(req *llm.Request, model *catalog.Model) (uses []*tool.Use) {
	first := x.session.Routes[0]
	if !slices.ContainsFunc(req.Tools, llm.Tool.IsHostedWeb) || x.barred(model) != "" ||
		req.Refusal != "" && req.Protocol == llm.Responses || adapt.RunsHostedWeb(req.Protocol, provider.ProtocolFor(req, first), &first.Quirks) {
		return nil
	}
	taken := map[string]bool{}
	req.ClientTools(func(_ string, own *llm.Tool) { taken[own.Name] = true })
	req.RemoveTools(func(t *llm.Tool) bool {
		if !t.IsHostedWeb() {
			return false
		}
		filters := t.Raw.Get("filters").Or(t.Raw)
		use, ok := x.Tools.Native(t.Kind == llm.HostedFetch, tool.NativeOptions{
			MaxUses: int(min(t.Raw.Get("max_uses").Int(), 1000)),
			Allowed: filters.Get("allowed_domains").Strings(), Blocked: filters.Get("blocked_domains").Strings(),
		})
		if !ok || taken[use.Name] {
			return false
		}
		uses, taken[use.Name] = append(uses, use), true
		if t.Raw.Get("user_location").Given() {
			req.Lost.Add(t.PathOf("user_location"))
		}
		return true
	}, func() llm.Choice { return llm.Choice{Mode: llm.Named, Name: uses[len(uses)-1].Name} })
	return uses
}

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
