package api

import (
	"slices"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/tool"
)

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
