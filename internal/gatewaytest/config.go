package gatewaytest

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// DefaultConfig is what [Options.Config] is merged over. Every provider is the
// one model simulator. The three named for a protocol speak only that; the two
// well-known ones let a test call a model of the built-in catalog by its name.
const DefaultConfig = `
providers:
  chat:      {protocols: [chat]}
  messages:  {protocols: [messages]}
  responses: {protocols: [responses]}
  anthropic: {protocols: [messages]}
  openai:    {protocols: [responses, chat]}
models:
  chat-model:      {routes: [chat/open-model],            price: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25, cache_write_1h: 2}}
  messages-model:  {routes: [messages/claude-sonnet-4-6], price: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25, cache_write_1h: 2}}
  responses-model: {routes: [responses/gpt-6-luna],       price: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25, cache_write_1h: 2}}
vendors:
  tako: {}
  parallel: {}
`

// The keys that the simulators accept.
const (
	ProviderKey = "sk-provider-secret"
	VendorKey   = "vendor-secret"
)

func (g *Gateway) configuration() []byte {
	g.t.Helper()
	var settings, changes object
	must(g.t, yaml.Unmarshal([]byte(DefaultConfig), &settings))
	must(g.t, yaml.Unmarshal([]byte(strings.ReplaceAll(g.options.Config, "${UPSTREAM}", g.Upstream)), &changes))
	merge(settings, changes)
	merge(settings, object{"database": g.options.Database, "listen": cmp.Or[any](settings["listen"], "127.0.0.1:0")})

	providers, _ := settings["providers"].(object)
	for _, provider := range providers {
		simulate(provider, g.Upstream+"/model/v1", ProviderKey)
	}
	vendors, _ := settings["vendors"].(object)
	for name, vendor := range vendors {
		key := VendorKey
		if name == "searxng" {
			key = ""
		}
		simulate(vendor, g.Upstream+"/"+name, key)
	}
	text, err := yaml.Marshal(settings)
	must(g.t, err)
	return text
}

func simulate(upstream any, url, key string) {
	settings, ok := upstream.(object)
	if !ok || settings["base_url"] != nil {
		return
	}
	settings["base_url"] = url
	if settings["api_key"] == nil && key != "" {
		settings["api_key"] = key
	}
}

func merge(into, changes object) {
	for key, change := range changes {
		old, wasMapping := into[key].(object)
		mapping, isMapping := change.(object)
		switch {
		case change == nil:
			delete(into, key)
		case wasMapping && isMapping:
			merge(old, mapping)
		default:
			into[key] = change
		}
	}
}
