package tool

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
)

// State says whether a gateway serves a tool.
type State string

// The states of a tool.
const (
	On         State = "on"
	Off        State = "off"
	KeyMissing State = "key missing" // turned on, but its vendor has no key
)

// Info describes a tool to people.
type Info struct {
	Type        string
	State       State
	Description string
	Price       string
	Params      []Param // max_uses first
}

// Tool is a server tool as a gateway offers it.
type Tool struct {
	Info
	Organizations []string      // who may use it; nil for every organization
	Timeout       time.Duration // if not zero, replaces each attempt's own time limit
	Sample        string        // arguments for its cheapest call, to try the vendor's key

	// Functions gives what the model sees, for parameters that are each in range.
	// A [*ParamError] refuses a combination of them; any other error says, in words
	// safe to show, why the tool cannot be used just now.
	Functions func(ctx context.Context, params Values) ([]Function, error)
}

func (t *Tool) openTo(org string) bool {
	return t.Organizations == nil || slices.Contains(t.Organizations, org)
}

// use gives the tool with these parameters.
func (t *Tool) use(ctx context.Context, params Values) (*Use, error) {
	functions, err := t.Functions(ctx, params)
	if err != nil {
		return nil, err
	}
	if t.Timeout != 0 {
		functions = withTimeout(functions, t.Timeout)
	}
	return &Use{Type: t.Type, Name: nameOf(t.Type), MaxUses: params.Whole("max_uses"), Functions: functions}, nil
}

func withTimeout(functions []Function, limit time.Duration) []Function {
	limited := slices.Clone(functions)
	for i, function := range functions {
		limited[i].Plan = func(arguments string) (Plan, error) {
			plan, err := function.Plan(arguments)
			for j := range plan.Attempts {
				plan.Attempts[j].Timeout = limit
			}
			return plan, err
		}
	}
	return limited
}

// Registry holds a gateway's tools. It is safe for concurrent use.
type Registry struct {
	tools []*Tool // in the order of x-tm-server-tools
}

// NewRegistry offers these tools. A tool that is left out is off.
func NewRegistry(tools ...*Tool) *Registry {
	return &Registry{slices.SortedFunc(slices.Values(tools), func(a, b *Tool) int { return compareTypes(a.Type, b.Type) })}
}

// enabled finds a tool that is not off for org.
func (r *Registry) enabled(typ, org string) *Tool {
	for _, t := range r.tools {
		if t.Type == typ && t.State != Off && t.openTo(org) {
			return t
		}
	}
	return nil
}

// Configure checks that the gateway serves each tool to org, and reads its
// parameters. The result is in the order of x-tm-server-tools.
func (r *Registry) Configure(ctx context.Context, asked Asked, org string) ([]*Use, *llm.Error) {
	for _, want := range asked.tools {
		if r.enabled(want.typ, org) == nil {
			return nil, unsupported(want.entry == nil, want.typ+
				" is not enabled on this gateway. Ask its operator to turn it on, or leave it out. "+r.wayOut(asked, want.typ))
		}
	}
	uses := make([]*Use, len(asked.tools))
	for i, want := range asked.tools {
		t := r.enabled(want.typ, org)
		params, err := readEntry(t, want.entry)
		if err == nil {
			params.Organization = org
			uses[i], err = t.use(ctx, params)
		}
		if err != nil {
			return nil, want.failure(err)
		}
	}
	for _, want := range asked.tools {
		if r.enabled(want.typ, org).State == KeyMissing {
			return nil, &llm.Error{Status: http.StatusServiceUnavailable, Code: llm.CodeGateway, Message: want.typ +
				" is turned on but not configured: this gateway has no key for its vendor. Ask its operator to add one;" +
				" retrying will not help until then. " + asked.wayOut()}
		}
	}
	return uses, sharedName(uses)
}

// wayOut ends the refusal of a tool that is off.
func (r *Registry) wayOut(asked Asked, off string) string {
	servesParallel := slices.ContainsFunc(r.tools, func(t *Tool) bool { return isParallel(t.Type) && t.State != Off })
	if asked.hasParallel() && (!isParallel(off) || !servesParallel) {
		return asked.wayOut()
	}
	return wayWithout(off)
}

func (want request) failure(err error) *llm.Error {
	if bad, ok := errors.AsType[*ParamError](err); ok {
		path := Header
		if want.entry != nil {
			path = fmt.Sprintf("tools[%d].%s", want.entry.Index, bad.Field)
		}
		return llm.Invalid(path, "%s (%s) %s.", path, want.typ, bad.Problem)
	}
	return &llm.Error{
		Status: http.StatusBadGateway, Code: llm.CodeGateway, Retryable: true, Cause: err,
		Message: fmt.Sprintf("%s is not available: %v. %s", want.typ, err, wayWithout(want.typ)),
	}
}

// sharedName refuses two MCP servers whose functions the model could not tell
// apart, such as the tool b_c of mcp:a and the tool c of mcp:a_b.
func sharedName(uses []*Use) *llm.Error {
	if len(uses) < 2 || !mcpType.MatchString(uses[len(uses)-2].Type) {
		return nil
	}
	owners := map[string]string{}
	for _, use := range uses {
		for _, function := range use.Functions {
			if other, taken := owners[function.Name]; taken {
				return llm.Invalid("tools", "%s and %s both have a function named %s. %s", other, use.Type, function.Name, wayWithout(use.Type))
			}
			owners[function.Name] = use.Type
		}
	}
	return nil
}

// NativeOptions are the settings of Anthropic's or OpenAI's own web tool.
type NativeOptions struct {
	MaxUses          int      // 0 if not given
	Allowed, Blocked []string // domains, each with or without a path
}

// Native gives web:search, or web:fetch, to stand in for a model vendor's own
// tool. It reports false if the gateway has no backend for it.
func (r *Registry) Native(fetch bool, o NativeOptions) (*Use, bool) {
	typ := "web:search"
	if fetch {
		typ = "web:fetch"
	}
	t := r.enabled(typ, "")
	if t == nil || t.State != On {
		return nil, false
	}
	params := defaults(t)
	if o.MaxUses > 0 {
		params.set("max_uses", min(o.MaxUses, t.Params[0].Max))
	}
	params.set("allowed_domains", o.Allowed)
	params.set("blocked_domains", o.Blocked)
	use, err := t.use(context.Background(), params)
	return use, err == nil
}

// List describes the tools that org may know of, or all of them if org is empty.
func (r *Registry) List(org string) []Info {
	var infos []Info
	for _, t := range r.tools {
		if org == "" || t.openTo(org) {
			infos = append(infos, t.Info)
		}
	}
	return infos
}
