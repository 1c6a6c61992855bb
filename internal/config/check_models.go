package config

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/suggest"
)

var (
	protocols    = []string{string(llm.Chat), string(llm.Messages), string(llm.Responses)}
	providerName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
)

func (c *checker) provider(name string, p *Provider) {
	path := "providers." + name
	if !providerName.MatchString(name) {
		c.fail(path, "a provider's name takes letters, digits, dots, hyphens and underscores")
	}
	known := providerNamed(name)
	switch {
	case p.BaseURL == "" && known == nil:
		var names []string
		for _, other := range knownProviders {
			names = append(names, other.name)
		}
		c.fail(path, "needs a base_url and protocols, since it is not a well-known provider.%s", suggest.Hint(name, names))
		return
	case p.BaseURL == "":
		p.BaseURL = known.baseURL
	case KindOf(name) == "ollama":
		p.BaseURL = ollamaURL(p.BaseURL)
	}
	var err error
	p.BaseURL, err = providerURL(p.BaseURL)
	c.try(path+".base_url", err)

	atHost := providerAt(p.BaseURL)
	if known = cmp.Or(atHost, known); known != nil {
		p.Kind = known.name
	}
	switch {
	case len(p.Protocols) > 0:
		eachOneOf(c, path+".protocols", p.Protocols, protocols)
	case strings.HasSuffix(p.BaseURL, "/anthropic/v1"):
		p.Protocols = []llm.Protocol{llm.Messages}
	case known != nil:
		p.Protocols = slices.Clone(known.protocols)
	default:
		c.fail(path, "needs protocols: write [chat] for an OpenAI-compatible server, or any of %s", strings.Join(protocols, ", "))
	}

	c.key(path+".api_key", &p.APIKey)
	c.headers(path+".headers", p.Headers)
	if atHost != nil && atHost.keyVars != nil && len(p.Headers) == 0 && !c.written(path+".api_key") && p.APIKey == "" {
		c.warnf(path, `has no key: add api_key: "${%s}"`, atHost.keyVars[0])
	}
}

func (c *checker) model(name string, m *Model) {
	path := "models." + name
	switch {
	case (len(m.Routes) == 0) == (len(m.Composite) == 0):
		c.fail(path, "needs either routes, like [provider/model], or composite, a list of other models")
	case len(m.Composite) > 0:
		for _, setting := range []string{"price", "max_output", "quirks", "dedicated_to"} {
			if c.written(path + "." + setting) {
				c.fail(path+"."+setting, "does not apply to a composite: set it on the models that it lists")
			}
		}
		return
	}
	if _, named := c.places[path+".dedicated_to"]; named && m.DedicatedTo == "" {
		c.fail(path+".dedicated_to", "needs the name of an organization")
	}
	for i, route := range m.Routes {
		c.route(fmt.Sprintf("%s.routes[%d]", path, i), route)
	}
	if m.Price != nil {
		c.price(path+".price", m.Price)
	}
	oneOf(c, path+".quirks.forcing", m.Quirks.Forcing, forcings)
	oneOf(c, path+".quirks.thinking", m.Quirks.Thinking, thinkings)
	oneOf(c, path+".quirks.reasoning_field", m.Quirks.ReasoningField, reasoningFields)
	eachOneOf(c, path+".quirks.efforts", m.Quirks.Efforts, efforts)
	slices.SortFunc(m.Quirks.Efforts, func(a, b string) int { return slices.Index(efforts, a) - slices.Index(efforts, b) })
}

func (c *checker) route(path, route string) {
	provider, model, _ := strings.Cut(route, "/")
	switch {
	case model == "" || strings.Contains(model, ", "):
		c.fail(path, "write each route as provider/model, in a list like [one/model, other/model]")
	case c.Providers[provider] == nil:
		c.fail(path, "%q is not listed under providers.%s", provider, suggest.Hint(provider, slices.Collect(maps.Keys(c.Providers))))
	}
}

func (c *checker) price(path string, p *Price) {
	if p.Input == nil || p.Output == nil {
		c.fail(path, "needs both input and output, in dollars for a million tokens; write 0 for free")
	}
	var previous int64
	for i, tier := range p.Tiers {
		if tier.Above <= previous || tier.Input == nil {
			c.fail(fmt.Sprintf("%s.tiers[%d]", path, i), "needs an input price and above, a number of prompt tokens that rises from tier to tier")
		}
		previous = tier.Above
	}
	for name, factor := range sorted(p.ServiceTiers) {
		if factor == 0 || factor > 100*One {
			c.fail(path+".service_tiers."+name, "expected a multiplier above 0 and up to 100, like 0.5 or 2")
		}
	}
}
