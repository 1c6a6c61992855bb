package toolset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/internal/tool/parallel"
	"github.com/toolgate/toolgate/internal/tool/upstream"
	"github.com/toolgate/toolgate/internal/tool/web"
)

// candidate is a backend that the operator could name.
type candidate[B any] struct {
	name      string
	available bool // its vendor is in the configuration
	byDefault bool
	backend   B
}

func (b *builder) searchers(client *parallel.Client) []web.Searcher {
	vendors := b.cfg.Vendors
	on := func(name string, vendor *config.Vendor, build func(upstream.Account, money.Nanos) web.Searcher) candidate[web.Searcher] {
		if vendor == nil {
			return candidate[web.Searcher]{name: name}
		}
		return candidate[web.Searcher]{name, true, true, build(b.account(vendor), vendor.PricePerCall)}
	}
	return choose(b, "tools.web_search.backends", b.cfg.Tools.WebSearch.Backends, []candidate[web.Searcher]{
		{parallel.Vendor, vendors.Parallel != nil, true, web.ParallelSearch(client)},
		on("searxng", vendors.SearXNG, web.SearXNG),
		on("brave", vendors.Brave, web.Brave),
		on("exa", vendors.Exa, web.Exa),
		on("tavily", vendors.Tavily, web.Tavily),
	})
}

func (b *builder) fetchers(client *parallel.Client) []web.Fetcher {
	return choose(b, "tools.web_fetch.backends", b.cfg.Tools.WebFetch.Backends, []candidate[web.Fetcher]{
		{parallel.Vendor, b.cfg.Vendors.Parallel != nil, true, web.ParallelFetch(client)},
		{"builtin", true, false, web.Reader()}, // it fetches from this machine, so it must be asked for
	})
}

// choose gives the backends that are named, or the default ones if names is nil.
func choose[B any](b *builder, path string, names []string, candidates []candidate[B]) (chosen []B) {
	var known []string
	for _, c := range candidates {
		known = append(known, c.name)
		if names == nil && c.available && c.byDefault {
			chosen = append(chosen, c.backend)
		}
	}
	for i, name := range names {
		at := fmt.Sprintf("%s[%d]", path, i)
		switch j := slices.Index(known, name); {
		case j < 0:
			b.mistake(at, "%q is not a backend of this tool, which takes %s.%s", name, strings.Join(known, ", "), suggest.Hint(name, known))
		case !candidates[j].available:
			b.mistake(at, "%s is not under vendors: add it there, or remove it here", name)
		case slices.Index(names, name) < i:
			b.mistake(at, "%s is listed twice", name)
		default:
			chosen = append(chosen, candidates[j].backend)
		}
	}
	return chosen
}
