package catalog

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/suggest"
)

// Clients choose names, so their length and the number remembered are bounded.
const (
	maxName     = 256
	maxResolved = 2048
)

var printable = regexp.MustCompile(`^[^\pC\pZ\x{FFFD}]+$`)

// Resolve is [Catalog.Find] with the error to send when there is no such model.
func (c *Catalog) Resolve(name string) (*Model, *llm.Error) {
	if m := c.Find(name); m != nil {
		return m, nil
	}
	return nil, c.NotFound(name)
}

// Find gives the model that a client named, or nil: one in the configuration,
// provider/model, or a name in the built-in list of a provider that is on. It
// keeps no reference to name. The caller must check [Model.OpenTo].
func (c *Catalog) Find(name string) *Model {
	if m := c.configured[name]; m != nil {
		return m
	}
	c.mu.RLock()
	m := c.resolved[name]
	c.mu.RUnlock()
	if m != nil || len(name) > maxName || !printable.MatchString(name) {
		return m
	}
	if m = c.unlisted(strings.Clone(name)); m == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.resolved) == maxResolved {
		clear(c.resolved)
	}
	c.resolved[m.Name] = m
	return m
}

// unlisted resolves a name that is not in the configuration, or gives nil.
func (c *Catalog) unlisted(name string) *Model {
	p, model := c.locate(name)
	if p == nil {
		return nil
	}
	route := c.sharedRoute(p, func(other string) bool { return other == model })
	if route == nil && c.dedicated[place{p, familyName(model)}] {
		return nil
	}
	if route == nil {
		route = newRoute(p, model, &config.Model{})
		// Adding or dropping a date must not be a way around the operator's price.
		sameModel := func(other string) bool {
			return undated(other) == undated(model) && p.list.find(other) == p.list.find(model)
		}
		if configured := c.sharedRoute(p, sameModel); configured != nil {
			route.Price, route.Quirks = configured.Price, configured.Quirks
		}
	}
	return &Model{Name: name, Routes: []*Route{route}}
}

// sharedRoute finds a configured route that anyone may use, with a price if one has it.
func (c *Catalog) sharedRoute(p *Provider, matches func(model string) bool) (found *Route) {
	for _, route := range c.shared {
		if route.Provider == p && (found == nil || found.Price == nil) && matches(route.Model) {
			found = route
		}
	}
	return found
}

// locate gives the provider that serves a name, and its own name for the model.
func (c *Catalog) locate(name string) (*Provider, string) {
	prefix, rest, slash := strings.Cut(name, "/")
	if p := c.provider(prefix); p != nil && rest != "" {
		return p, rest
	}
	for _, p := range c.providers {
		model := name
		if slash && p.Kind == config.KindOf(prefix) {
			model = rest // "z-ai/glm-5.3" at its maker
		}
		if p.Kind == "anthropic" {
			model = strings.ReplaceAll(model, ".", "-")
		}
		if p.list.find(model) != nil {
			return p, model
		}
	}
	for _, p := range c.providers {
		// "claude-haiku-4-5" at a reseller that calls it "anthropic/claude-haiku-4.5".
		if known := p.list.byFamily[familyName(name)]; known != nil && (!slash || strings.HasPrefix(known.ID, prefix+"/")) {
			return p, known.ID
		}
	}
	return nil, ""
}

// NotFound is the error for a name that the caller cannot use. It reads the
// same for a name that does not exist and for another's dedicated endpoint.
func (c *Catalog) NotFound(name string) *llm.Error {
	var public []string
	for _, m := range c.List() {
		if m.DedicatedTo == "" {
			public = append(public, m.Name)
		}
	}
	message := c.advice(name, public) + " GET /v1/models lists the models that you can use."
	return &llm.Error{Status: http.StatusNotFound, Code: llm.CodeModelNotFound, Param: "model", Message: message}
}

// makers says which provider to turn on for a model, by how its name begins.
var makers = map[string]string{
	"claude": "anthropic", "gpt": "openai", "gemini": "gemini", "deepseek": "deepseek",
	"kimi": "moonshot", "glm": "zai", "grok": "xai", "mistral": "mistral",
}

func (c *Catalog) advice(name string, candidates []string) string {
	text := fmt.Sprintf("The model %.100q is not served here.", name)
	if near := suggest.Nearest(name, candidates, 3); len(near) > 0 {
		text += " Did you mean " + strings.Join(near, " or ") + "?"
	}
	family, _, _ := strings.Cut(familyName(name[:min(len(name), maxName)]), "-")
	maker := makers[family]
	for _, p := range c.providers {
		if p.Kind == maker {
			maker = ""
		}
	}
	if maker != "" {
		text += fmt.Sprintf(" Its maker is not turned on: the operator can add %s under providers or, with no configuration file, set %s.",
			maker, config.KeyVariable(maker))
	}
	return text + " A model that the configuration does not list under models can be called as provider/model."
}
