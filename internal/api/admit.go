package api

import (
	"strings"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/loop"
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
	return model.OpenTo(caller.Name, caller.Personal)
}

func (x *exchange) resolve(name string) (*catalog.Model, *llm.Error) {
	model, err := x.Catalog.Resolve(name)
	if err != nil && x.Simulated {
		err = &llm.Error{Status: err.Status, Code: err.Code, Param: err.Param,
			Message: `This is a demo, and its one model is "demo". Ask for that, or run serve without --demo for real models.`}
	}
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
			return nil, llm.Invalid(t.PathOf("type"), "%s is the name that the model calls the tool by. Its type is %s.",
				t.Type, strings.Replace(t.Type, "_", ":", 1))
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
