// Package catalog knows which models can be asked for, where each one runs,
// what it costs and which rules it has. The configuration comes first, and a
// built-in list of well-known models fills in the rest.
package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/llm"
)

// Provider is a place where models run.
type Provider struct {
	Name      string
	Protocols []llm.Protocol // never empty
	BaseURL   string         // ready for "/chat/completions", "/messages" or "/responses"
	APIKey    string
	Headers   map[string]string
	Kind      string // the well-known provider that it is, if any

	list priceList
}

// Route is one model at one provider.
type Route struct {
	Provider *Provider
	Model    string // the provider's name for it
	Price    *Price // nil when unknown
	Quirks   llm.Quirks

	SearchesAlways bool // each turn is charged a web search
}

// Model is what a client's name stands for. Callers must not change it.
type Model struct {
	Name        string
	Routes      []*Route // never empty; in the order to try them, with composites flattened
	Composite   bool
	DedicatedTo string // the only organization that may use it or learn of it, if any
}

// OpenTo reports whether an account may use the model, or learn of it. Names must match
// exactly: "Acme" is another organization than "acme", and so is a person of that name.
func (m *Model) OpenTo(account string, personal bool) bool {
	return m.DedicatedTo == "" || !personal && account == m.DedicatedTo
}

// Catalog is safe for concurrent use.
type Catalog struct {
	providers  []*Provider // in the order in which they claim a bare name
	configured map[string]*Model
	shared     []*Route       // the routes of configured models that anyone may use
	dedicated  map[place]bool // by [familyName], since a server may take several spellings
	all        func() []*Model

	mu       sync.RWMutex
	resolved map[string]*Model // names outside the configuration; at most maxResolved
}

// place is a model at a provider.
type place struct {
	provider *Provider
	model    string
}

// New builds the catalog. Its error names each composite that cannot be resolved.
func New(cfg *config.Config) (*Catalog, error) {
	c := &Catalog{
		configured: map[string]*Model{},
		dedicated:  map[place]bool{},
		resolved:   map[string]*Model{},
	}
	c.all = sync.OnceValue(c.list)
	for name, p := range cfg.Providers {
		list, err := loadList(p.Kind)
		if err != nil {
			return nil, err
		}
		c.providers = append(c.providers, &Provider{
			Name: name, Protocols: p.Protocols, BaseURL: p.BaseURL, APIKey: p.APIKey, Headers: p.Headers, Kind: p.Kind, list: list,
		})
	}
	slices.SortFunc(c.providers, func(a, b *Provider) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Name, b.Name))
	})

	names := slices.Sorted(maps.Keys(cfg.Models))
	for _, name := range names {
		if m := cfg.Models[name]; len(m.Routes) > 0 {
			c.addModel(name, m)
		}
	}
	var errs []error
	for _, name := range names {
		errs = append(errs, c.addComposite(cfg, name, nil))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return c, nil
}

// rank puts a model's maker first, then a reseller, then a second account at
// either, and last a provider whose key is missing.
func (p *Provider) rank() int {
	switch {
	case p.APIKey == "" && config.KeyVariable(p.Kind) != "":
		return 3
	case p.Name != p.Kind:
		return 2
	case p.Kind == "openrouter":
		return 1
	}
	return 0
}

func (c *Catalog) provider(name string) *Provider {
	for _, p := range c.providers {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// newRoute joins what is built in with the configuration's settings for the model.
func newRoute(p *Provider, model string, settings *config.Model) *Route {
	r := &Route{Provider: p, Model: model, Quirks: quirksOf(p, model), SearchesAlways: searchesAlways.MatchString(model)}
	settings.Quirks.Apply(&r.Quirks)
	r.Quirks.MaxOutput = cmp.Or(settings.MaxOutput, r.Quirks.MaxOutput)
	// Any model on Messages may be Claude under another name.
	hourlyDouble := r.Quirks.Claude || slices.Contains(p.Protocols, llm.Messages) && !isOpenAI(familyName(model))
	if known := p.list.find(model); known != nil {
		r.Price = known.price(hourlyDouble)
	}
	if settings.Price != nil {
		written := *settings.Price
		if r.Price != nil {
			written.WebSearch = cmp.Or(written.WebSearch, &r.Price.WebSearch)
		}
		r.Price = newPrice(&written, hourlyDouble)
	}
	return r
}

func (c *Catalog) addModel(name string, settings *config.Model) {
	m := &Model{Name: name, DedicatedTo: settings.DedicatedTo}
	for _, written := range settings.Routes {
		provider, model, _ := strings.Cut(written, "/")
		route := newRoute(c.provider(provider), model, settings)
		m.Routes = append(m.Routes, route)
		if m.DedicatedTo != "" {
			c.dedicated[place{route.Provider, familyName(model)}] = true
		} else {
			c.shared = append(c.shared, route)
		}
	}
	c.configured[name] = m
}

// addComposite adds the named model if it is a composite that is not there yet.
// One that lists a dedicated endpoint is dedicated to the same organization.
func (c *Catalog) addComposite(cfg *config.Config, name string, within []string) error {
	if c.configured[name] != nil || cfg.Models[name] == nil {
		return nil
	}
	if slices.Contains(within, name) {
		return cfg.Errorf("models."+name+".composite", "includes itself: %s", strings.Join(append(within, name), " > "))
	}
	m := &Model{Name: name, Composite: true}
	for i, partName := range cfg.Models[name].Composite {
		if err := c.addComposite(cfg, partName, append(within, name)); err != nil {
			return err
		}
		path := fmt.Sprintf("models.%s.composite[%d]", name, i)
		part := cmp.Or(c.configured[partName], c.unlisted(partName))
		if part == nil {
			return cfg.Errorf(path, "%s", c.advice(partName, slices.Collect(maps.Keys(cfg.Models))))
		}
		if part.DedicatedTo != "" && m.DedicatedTo != "" && part.DedicatedTo != m.DedicatedTo {
			return cfg.Errorf(path, "joins the dedicated endpoints of two organizations, so nobody could use it")
		}
		m.DedicatedTo = cmp.Or(m.DedicatedTo, part.DedicatedTo)
		for _, route := range part.Routes {
			if !slices.Contains(m.Routes, route) {
				m.Routes = append(m.Routes, route)
			}
		}
	}
	c.configured[name] = m
	return nil
}

// Providers gives every provider that is on.
func (c *Catalog) Providers() []*Provider { return c.providers }

// List gives the configured models by name, dedicated ones included, and then
// the current built-in models of each provider that is on.
func (c *Catalog) List() []*Model { return c.all() }

func (c *Catalog) list() []*Model {
	models := slices.SortedFunc(maps.Values(c.configured), func(a, b *Model) int { return cmp.Compare(a.Name, b.Name) })
	seen := maps.Clone(c.configured)
	for _, p := range c.providers {
		for _, known := range p.list.models {
			name := known.ID
			if prefix, _, slash := strings.Cut(name, "/"); slash && c.provider(prefix) != nil {
				name = p.Name + "/" + name // the short name would go to that other provider
			}
			if known.Old || seen[name] != nil {
				continue
			}
			if seen[name] = c.unlisted(name); seen[name] != nil {
				models = append(models, seen[name])
			}
		}
	}
	return models
}
