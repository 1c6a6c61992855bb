package catalog

import (
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/llm"
)

func build(text string) (*Catalog, error) {
	cfg, err := config.Parse([]byte(text), func(string) string { return "" })
	if err != nil {
		return nil, err
	}
	return New(cfg)
}

func mustBuild(t testing.TB, text string) *Catalog {
	t.Helper()
	c, err := build(text)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func firstRoute(t testing.TB, c *Catalog, name string) *Route {
	t.Helper()
	m, err := c.Resolve(name)
	if err != nil {
		t.Fatal(err)
	}
	return m.Routes[0]
}

func routesOf(m *Model) string {
	if m == nil {
		return ""
	}
	var names []string
	for _, route := range m.Routes {
		names = append(names, route.Provider.Name+"/"+route.Model)
	}
	return strings.Join(names, " ")
}

const configured = `
providers:
  anthropic: {api_key: k}
  openrouter: {api_key: k}
  zai: {api_key: k}
  openai:
  local: {protocols: [chat], base_url: "http://box"}
models:
  fast: {routes: [anthropic/claude-haiku-4-5, local/small], price: {input: 7, output: 9}}
  listed: {routes: [anthropic/claude-sonnet-5-5], max_output: 1000, quirks: {forcing: any}}
  tm/cheap: {composite: [local/tiny, fast]}
  tm/all: {composite: [tm/cheap, fast, glm-5.3]}
  acme-llama: {routes: [local/llama3.3], dedicated_to: acme}
  tm/acme: {composite: [fast, acme-llama]}
`

func TestResolve(t *testing.T) {
	c := mustBuild(t, configured)
	for name, want := range map[string]string{
		"fast":                      "anthropic/claude-haiku-4-5 local/small",
		"tm/all":                    "local/tiny anthropic/claude-haiku-4-5 local/small zai/glm-5.3",
		"local/org/any:tag":         "local/org/any:tag",
		"claude-opus-5-5":           "anthropic/claude-opus-5-5",
		"claude-opus-5.5":           "anthropic/claude-opus-5-5",
		"claude-haiku-4-5-20251001": "anthropic/claude-haiku-4-5-20251001",
		"gpt-6-luna-2026-09-01":     "openai/gpt-6-luna-2026-09-01",
		"z-ai/glm-5.3":              "zai/glm-5.3",
		"moonshotai/kimi-k3":        "openrouter/moonshotai/kimi-k3",
		"kimi-k3":                   "openrouter/moonshotai/kimi-k3",
		"openrouter/z-ai/glm-5.3":   "openrouter/z-ai/glm-5.3",
		"claude-opus-5-9":           "",
		"nobody/kimi-k3":            "",
		"local/":                    "",
		"local/a\nb":                "",
		"local/\xff":                "",
		"":                          "",
	} {
		if got := routesOf(c.Find(name)); got != want {
			t.Errorf("%q runs on %q, want %q", name, got, want)
		}
	}
	reseller := mustBuild(t, "providers: {openrouter: {api_key: k}}")
	if got := routesOf(reseller.Find("claude-haiku-4-5-20251001")); got != "openrouter/anthropic/claude-haiku-4.5" {
		t.Errorf("a dated name runs on %q", got)
	}
}

func TestADedicatedModelIsOpenToOneOrganization(t *testing.T) {
	c := mustBuild(t, configured)
	for _, tt := range []struct {
		model, account string
		personal, open bool
	}{
		{"acme-llama", "acme", false, true},
		{"acme-llama", "Acme", false, false},
		{"acme-llama", "acme", true, false},
		{"tm/acme", "other", false, false},
		{"fast", "anyone", true, true},
	} {
		if c.Find(tt.model).OpenTo(tt.account, tt.personal) != tt.open {
			t.Errorf("want %+v", tt)
		}
	}
}

func TestNotFoundSaysWhatToChange(t *testing.T) {
	c := mustBuild(t, "providers: {anthropic: {api_key: k}}")
	for name, want := range map[string]string{
		"claude-hiaku-4-5":         "Did you mean claude-haiku-4-5",
		"gpt-6-luna":               "set OPENAI_API_KEY",
		strings.Repeat("x", 1<<20): "provider/model",
	} {
		_, err := c.Resolve(name)
		if err == nil || err.Status != http.StatusNotFound || err.Code != llm.CodeModelNotFound || !strings.Contains(err.Message, want) || len(err.Message) > 600 {
			t.Errorf("%.20s gave %.700v, want %q", name, err, want)
		}
	}
}

func TestDedicatedEndpointsHaveNoOtherWayIn(t *testing.T) {
	c := mustBuild(t, configured)
	for _, name := range []string{"local/llama3.3", "local/LLAMA3.3", "local/llama3.3:latest", "local/llama3.3 ", "local/library/llama3.3", "acme-llam"} {
		if m, err := c.Resolve(name); m != nil || strings.Contains(err.Message, "acme-llama") {
			t.Errorf("%q gave %v, %v", name, routesOf(m), err)
		}
	}
	if got := c.Find("tm/acme").DedicatedTo; got != "acme" {
		t.Errorf("a composite of a dedicated endpoint is dedicated to %q", got)
	}
}

func TestBadComposites(t *testing.T) {
	for models, want := range map[string]string{
		"tm/a: {composite: [tm/b]}\n  tm/b: {composite: [tm/a]}":                            "includes itself: tm/a > tm/b > tm/a",
		"tm/a: {composite: [fsat]}":                                                         "line 15: models.tm/a.composite[0]: The model \"fsat\" is not served here. Did you mean fast?",
		"tm/a: {composite: [local/llama3.3]}":                                               "not served here",
		"tm/a: {composite: [acme-llama, b]}\n  b: {routes: [local/b], dedicated_to: other}": "two organizations",
	} {
		if _, err := build(configured + "  " + models); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", models, err, want)
		}
	}
}

func TestTheFileOverridesWhatIsBuiltIn(t *testing.T) {
	c := mustBuild(t, configured)
	for name, want := range map[string]string{"fast": "7", "anthropic/claude-haiku-4-5": "7", "claude-haiku-4-5-20251001": "7", "listed": "2"} {
		if got := firstRoute(t, c, name).Price.Input.String(); got != want {
			t.Errorf("%s costs %s, want %s", name, got, want)
		}
	}
	if price := firstRoute(t, c, "local/claude-haiku-4-5").Price; price != nil {
		t.Errorf("an unknown provider's price is %v", price)
	}
	if q := firstRoute(t, c, "listed").Quirks; q.MaxOutput != 1000 || q.Forcing != "" || q.Thinking != llm.ThinkAlways {
		t.Errorf("quirks are %+v", q)
	}
}

func TestRememberedNamesAreBounded(t *testing.T) {
	c := mustBuild(t, configured)
	for i := range maxResolved + 10 {
		firstRoute(t, c, fmt.Sprint("local/m", i))
	}
	if len(c.resolved) > maxResolved {
		t.Errorf("%d names are remembered", len(c.resolved))
	}
}

func TestEveryBuiltInModelIsListedAndPriced(t *testing.T) {
	files, _ := fs.Glob(priceFiles, "prices/*.jsonl")
	var providers []string
	for _, file := range files {
		providers = append(providers, strings.TrimSuffix(strings.TrimPrefix(file, "prices/"), ".jsonl")+": {api_key: k}")
	}
	c := mustBuild(t, "providers: {"+strings.Join(providers, ", ")+"}")
	seen := map[string]bool{}
	for _, m := range c.List() {
		if seen[m.Name] || m.Routes[0].Price == nil || routesOf(c.Find(m.Name)) != routesOf(m) {
			t.Errorf("%s is repeated, unpriced, or does not run on %s", m.Name, routesOf(m))
		}
		seen[m.Name] = true
	}
	if len(seen) < 100 {
		t.Errorf("only %d models are listed", len(seen))
	}
}

func TestQuirks(t *testing.T) {
	c := mustBuild(t, `providers:
  messages: {protocols: [messages], base_url: "http://box"}
  responses: {protocols: [responses], base_url: "http://box"}
  chat: {protocols: [chat], base_url: "http://box"}
  openrouter:
  ollama:`)
	newClaude := llm.Quirks{Claude: true, MaxOutput: 128_000, Efforts: lowToMax, NoPrefill: true, NoSampling: true,
		SystemMessages: true, BoundThinking: true, Thinking: llm.ThinkAlways, Forcing: llm.ForceNever}
	with := func(q llm.Quirks, change func(*llm.Quirks)) llm.Quirks { change(&q); return q }
	glm := llm.Quirks{MaxTokensOnly: true, MaxOutput: 131_072, ReasoningField: "reasoning_content", Forcing: llm.ForceNever, IgnoresChoiceNone: true}
	oldClaude := llm.Quirks{Claude: true, MaxOutput: 64_000, Efforts: noEfforts, Thinking: llm.ThinkBudget, Forcing: llm.ForceWithoutBudget}
	gpt := llm.Quirks{Efforts: noneToMax, MaxOutput: 128_000, NoSampling: true, SystemMessages: true, PlainMessages: true, MaxCompletionTokens: true, ToolsNeedResponses: true}
	for name, want := range map[string]llm.Quirks{
		"messages/claude-sonnet-5-5": newClaude,
		"messages/claude-fable-5-2":  newClaude,
		"messages/claude-fable-5":    with(newClaude, func(q *llm.Quirks) { q.Forcing, q.BoundThinking = "", false }),
		"messages/claude-haiku-5-5":  with(newClaude, func(q *llm.Quirks) { q.Forcing, q.Thinking = "", llm.ThinkAdaptive }),
		"messages/claude-sonnet-5-20260601": with(newClaude, func(q *llm.Quirks) {
			q.Forcing, q.Thinking, q.BoundThinking = "", llm.ThinkAdaptive, false
		}),
		"messages/claude-opus-4-7": {Claude: true, MaxOutput: 128_000, Efforts: lowToMax, NoPrefill: true, NoSampling: true, Thinking: llm.ThinkAdaptive},
		"messages/claude-opus-4-6": {Claude: true, MaxOutput: 128_000, Efforts: []string{"low", "medium", "high", "max"},
			NoPrefill: true, Forcing: llm.ForceWithoutBudget},
		"messages/claude-haiku-4-5-20251001":            oldClaude,
		"chat/us.anthropic.claude-sonnet-4-20250514-v1": oldClaude,
		"openrouter/anthropic/claude-sonnet-5.5":        with(newClaude, func(q *llm.Quirks) { q.ReasoningField, q.ReasoningDetails = "reasoning", true }),
		"messages/unheard-of":                           {Claude: true, SystemMessages: true},
		"responses/unheard-of":                          {},
		"chat/unheard-of":                               {},
		"responses/gpt-6-luna":                          gpt,
		"messages/gpt-6-luna":                           with(gpt, func(q *llm.Quirks) { q.NoHostedSearch = true }),
		"chat/z-ai/GLM-5.3":                             glm,
		"messages/glm-5.3":                              with(glm, func(q *llm.Quirks) { q.NoHostedSearch = true }),
		"responses/gpt-oss-120b":                        {NoHostedSearch: true},
		"chat/gemini-3.8-flash":                         {MaxOutput: 65_536, ThoughtSignatures: true},
		"chat/deepseek-v4-pro": {MaxTokensOnly: true, MaxOutput: 384_000, Efforts: []string{"low", "high", "max"}, Forcing: llm.ForceWithoutThinking,
			ReasoningField: "reasoning_content", ReasoningRequired: true},
		"chat/kimi-k3": {Forcing: llm.ForceRequiredOnly, NoSampling: true, MaxCompletionTokens: true,
			ReasoningField: "reasoning_content", ReasoningRequired: true},
		"ollama/kimi-k2:1t": {ReasoningField: "reasoning", Forcing: llm.ForceNever, IgnoresChoiceNone: true, KimiCallIDs: true, MaxTokensOnly: true},
	} {
		if diff := cmp.Diff(want, firstRoute(t, c, name).Quirks); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func BenchmarkResolve(b *testing.B) {
	c := mustBuild(b, configured)
	for b.Loop() {
		c.Find("claude-opus-5-5")
	}
}
