package config

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// knownProvider is a provider that needs no more than its name and a key.
type knownProvider struct {
	name      string
	baseURL   string
	protocols []llm.Protocol
	keyVars   []string // none for a server that the operator runs
}

var chatOnly = []llm.Protocol{llm.Chat}

var knownProviders = []knownProvider{
	{"anthropic", "https://api.anthropic.com/v1", []llm.Protocol{llm.Messages}, []string{"ANTHROPIC_API_KEY"}},
	{"openai", "https://api.openai.com/v1", []llm.Protocol{llm.Responses, llm.Chat}, []string{"OPENAI_API_KEY"}},
	{"openrouter", "https://openrouter.ai/api/v1", chatOnly, []string{"OPENROUTER_API_KEY"}},
	{"gemini", "https://generativelanguage.googleapis.com/v1beta/openai", chatOnly, []string{"GEMINI_API_KEY"}},
	{"deepseek", "https://api.deepseek.com/v1", chatOnly, []string{"DEEPSEEK_API_KEY"}},
	{"moonshot", "https://api.moonshot.ai/v1", chatOnly, []string{"MOONSHOT_API_KEY"}},
	{"zai", "https://api.z.ai/api/paas/v4", chatOnly, []string{"ZAI_API_KEY", "ZHIPU_API_KEY"}},
	{"xai", "https://api.x.ai/v1", chatOnly, []string{"XAI_API_KEY"}},
	{"mistral", "https://api.mistral.ai/v1", chatOnly, []string{"MISTRAL_API_KEY"}},
	{"groq", "https://api.groq.com/openai/v1", chatOnly, []string{"GROQ_API_KEY"}},
	{"cerebras", "https://api.cerebras.ai/v1", chatOnly, []string{"CEREBRAS_API_KEY"}},
	{"ollama", "http://127.0.0.1:11434/v1", chatOnly, nil},
	{"vllm", "http://127.0.0.1:8000/v1", chatOnly, nil},
	{"llamacpp", "http://127.0.0.1:9931/v1", chatOnly, nil},
}

// providerAliases are other names that people give the well-known providers.
var providerAliases = map[string]string{
	"google": "gemini", "moonshotai": "moonshot", "kimi": "moonshot", "z-ai": "zai", "z.ai": "zai", "zhipu": "zai",
	"x-ai": "xai", "mistralai": "mistral", "llama.cpp": "llamacpp", "llama-cpp": "llamacpp",
}

// KindOf gives the well-known provider that goes by name, or "".
func KindOf(name string) string {
	if known := providerNamed(name); known != nil {
		return known.name
	}
	return ""
}

// KeyVariable is the usual variable for the key of a kind of provider, or "".
func KeyVariable(kind string) string {
	if known := providerNamed(kind); known != nil && known.keyVars != nil {
		return known.keyVars[0]
	}
	return ""
}

func providerNamed(name string) *knownProvider {
	name = strings.ToLower(name)
	return findProvider(func(p knownProvider) bool { return p.name == name || p.name == providerAliases[name] })
}

// providerAt finds the well-known provider that serves a base URL. Ollama is
// known by its port, wherever it runs.
func providerAt(baseURL string) *knownProvider {
	if strings.HasSuffix(baseURL, ":"+ollamaPort+"/v1") {
		return providerNamed("ollama")
	}
	return findProvider(func(p knownProvider) bool { return p.keyVars != nil && origin(p.baseURL) == origin(baseURL) })
}

func findProvider(match func(knownProvider) bool) *knownProvider {
	if i := slices.IndexFunc(knownProviders, match); i >= 0 {
		return &knownProviders[i]
	}
	return nil
}

// knownVendor holds one vendor's defaults.
type knownVendor struct {
	name      string
	slot      **Vendor
	baseURL   string
	apiPrefix string // what comes between the root and the API version
	keyVar    string // empty for a vendor that takes no key
	perMinute int
	price     money.Nanos
	ownPrices bool // each of its tools has a list price, so price_per_call does not apply
}

func (v *Vendors) known() []knownVendor {
	const mill = money.Dollar / 1000
	return []knownVendor{
		{name: "tako", slot: &v.Tako, baseURL: "https://tako.com", apiPrefix: "/api", keyVar: "TAKO_API_KEY", perMinute: 60, ownPrices: true},
		{name: "parallel", slot: &v.Parallel, baseURL: "https://api.parallel.ai", keyVar: "PARALLEL_API_KEY", perMinute: 60, ownPrices: true},
		{name: "searxng", slot: &v.SearXNG, baseURL: "http://127.0.0.1:8888"},
		{name: "brave", slot: &v.Brave, baseURL: "https://api.search.brave.com", apiPrefix: "/res", keyVar: "BRAVE_API_KEY", perMinute: 60, price: 5 * mill},
		{name: "exa", slot: &v.Exa, baseURL: "https://api.exa.ai", keyVar: "EXA_API_KEY", perMinute: 60, price: 7 * mill},
		{name: "tavily", slot: &v.Tavily, baseURL: "https://api.tavily.com", keyVar: "TAVILY_API_KEY", perMinute: 60, price: 8 * mill},
	}
}
