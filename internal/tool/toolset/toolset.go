// Package toolset builds a gateway's tools from its configuration.
package toolset

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/suggest"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/mcp"
	"github.com/toolgate/toolgate/internal/tool/parallel"
	"github.com/toolgate/toolgate/internal/tool/tako"
	"github.com/toolgate/toolgate/internal/tool/upstream"
	"github.com/toolgate/toolgate/internal/tool/web"
)

// Set is a gateway's tools, and the MCP sessions that they hold.
type Set struct {
	*tool.Registry
	tools   []*tool.Tool
	servers []*mcp.Server
}

// New builds the tools, which reach their vendors through transport. It makes no
// connection and starts no process. Its error lists every mistake in cfg.
func New(cfg *config.Config, transport http.RoundTripper) (*Set, error) {
	b := builder{cfg: cfg, transport: transport}
	vendors := cfg.Vendors

	client := &parallel.Client{Account: b.account(vendors.Parallel), SearchModes: config.DefaultSearchModes()}
	if vendors.Parallel != nil {
		client.SearchModes = vendors.Parallel.SearchModes
	}
	b.add(vendors.Tako != nil, tako.Search(b.account(vendors.Tako)))
	b.add(vendors.Parallel != nil, client.Tools()...)
	b.add(true, web.Search(b.searchers(client)...), web.Fetch(b.fetchers(client)...))
	for _, name := range slices.Sorted(maps.Keys(cfg.MCP)) {
		b.addServer(name, cfg.MCP[name])
	}

	for i, typ := range cfg.Tools.Disabled {
		if t := b.find(fmt.Sprintf("tools.disabled[%d]", i), typ); t != nil {
			t.State = tool.Off
		}
	}
	for _, typ := range slices.Sorted(maps.Keys(cfg.Tools.Timeouts)) {
		if t := b.find("tools.timeouts."+typ, typ); t != nil {
			t.Timeout = cfg.Tools.Timeouts[typ]
		}
	}
	if err := errors.Join(b.mistakes...); err != nil {
		return nil, err
	}
	b.set.Registry = tool.NewRegistry(b.set.tools...)
	return &b.set, nil
}

// Close ends the MCP sessions, and waits for their processes to exit.
func (s *Set) Close() error {
	for _, server := range s.servers {
		server.Close()
	}
	return nil
}

type builder struct {
	cfg       *config.Config
	transport http.RoundTripper
	set       Set
	mistakes  []error
}

func (b *builder) mistake(path, format string, args ...any) {
	b.mistakes = append(b.mistakes, b.cfg.Errorf(path, format, args...))
}

func (b *builder) account(vendor *config.Vendor) upstream.Account {
	if vendor == nil {
		return upstream.Account{}
	}
	return upstream.Account{BaseURL: vendor.BaseURL, APIKey: vendor.APIKey, PerMinute: vendor.CallsPerMinute, Transport: b.transport}
}

// add lists tools that are off too, so that people can see what there is to turn on.
func (b *builder) add(on bool, tools ...*tool.Tool) {
	for _, t := range tools {
		if !on {
			t.State = tool.Off
		}
	}
	b.set.tools = append(b.set.tools, tools...)
}

func (b *builder) find(path, typ string) *tool.Tool {
	var types []string
	for _, t := range b.set.tools {
		if t.Type == typ {
			return t
		}
		types = append(types, t.Type)
	}
	b.mistake(path, "%q is not a tool. The tools are %s.%s", typ, strings.Join(types, ", "), suggest.Hint(typ, types))
	return nil
}

func (b *builder) addServer(name string, listed *config.MCPServer) {
	if !tool.IsType("mcp:" + name) {
		b.mistake("mcp."+name, "a server's name has at most 32 lower-case letters, digits, _ and -, and starts with a letter or digit")
	}
	server := mcp.New(mcp.Options{
		Name: name, URL: listed.URL, Headers: listed.Headers, Transport: b.transport, Command: listed.Command, Env: listed.Env,
		Tools:         b.allowList(name, "tools", listed.Tools),
		Organizations: b.allowList(name, "organizations", listed.Organizations),
		Price:         listed.PricePerCall,
		Timeout:       listed.Timeout,
	})
	b.set.servers = append(b.set.servers, server)
	b.add(true, server.Tool())
}

// allowList gives nil for "all", which must be said: a server acts with the operator's rights.
func (b *builder) allowList(server, key string, names []string) []string {
	if len(names) == 0 {
		b.mistake("mcp."+server+"."+key, `list the %s that are allowed, or write ["*"] for all of them`, key)
	}
	if slices.Contains(names, "*") {
		return nil
	}
	return names
}
