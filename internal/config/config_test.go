package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func parse(t *testing.T, text string, variables env) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(text), variables.get)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(config.Config{})); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

const sample = `# Café
listen: 9000
database: ./data/toolgate.db
providers:
  anthropic: {api_key: "${KEY}"}
  local:
    protocols: [chat]
    base_url: 127.0.0.1:8000
models:
  haiku:
    routes:
      - anthropic/claude-haiku-4-5
      - local/llama3.3:70b
    price: {input: 1, output: 5, cache_read: 0.1}
vendors:
  tako:
  parallel: {api_key: ${KEY}, calls_per_minute: 0}
tools:
  timeouts: {"tako:search": 5s, parallel:search: 1m}
  disabled: [parallel:research, web:fetch]
`

func TestSettingsAndDefaults(t *testing.T) {
	cfg := parse(t, sample, env{"KEY": "secret\n", "TOOLGATE_ADMIN_TOKEN": "an-admin-token-of-some-length"})
	equal(t, "listen", cfg.Listen, "127.0.0.1:9000")
	equal(t, "stream", cfg.Stream, config.StreamWhole)
	equal(t, "admin token", cfg.Admin.Token, "an-admin-token-of-some-length")
	equal(t, "limits", cfg.Limits, config.Limits{WholeAnswer: 110 * time.Second, StreamedAnswer: 150 * time.Second,
		KeepAlive: 10 * time.Second, ProviderSilence: 10 * time.Minute, RequestBodyMB: 64})
	equal(t, "providers", cfg.Providers, map[string]*config.Provider{
		"anthropic": {Protocols: []llm.Protocol{llm.Messages}, BaseURL: "https://api.anthropic.com/v1", APIKey: "secret", Kind: "anthropic"},
		"local":     {Protocols: []llm.Protocol{llm.Chat}, BaseURL: "http://127.0.0.1:8000/v1"},
	})
	equal(t, "model", cfg.Models["haiku"], &config.Model{
		Routes: []string{"anthropic/claude-haiku-4-5", "local/llama3.3:70b"},
		Price:  &config.Price{Rates: config.Rates{Input: new(money.Dollar), Output: new(5 * money.Dollar), CacheRead: new(money.Dollar / 10)}},
	})
	equal(t, "vendors", cfg.Vendors, config.Vendors{
		Tako:     &config.Vendor{BaseURL: "https://tako.com", CallsPerMinute: 60},
		Parallel: &config.Vendor{APIKey: "secret", BaseURL: "https://api.parallel.ai", SearchModes: []string{"turbo", "fast"}},
	})
	equal(t, "disabled", cfg.Tools.Disabled, []string{"parallel:research", "web:fetch"})
	equal(t, "timeouts", cfg.Tools.Timeouts, map[string]time.Duration{"tako:search": 5 * time.Second, "parallel:search": time.Minute})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	dir := t.TempDir()
	load := func(text string) *config.Config {
		path := filepath.Join(dir, "toolgate.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := config.Load("", env{"KEY": "secret", "TOOLGATE_CONFIG": path}.get)
		if err != nil {
			t.Fatal(err)
		}
		cfg.Warnings = nil // they give line numbers
		return cfg
	}
	want := load(sample)
	equal(t, "database, beside the file", want.Database, filepath.Join(dir, "data", "toolgate.db"))

	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, text := range map[string]string{
		"CRLF": windows, "BOM": "\uFEFF" + windows, "UTF-16LE": little, "UTF-16BE": big,
		"Latin-1 comment":  strings.ReplaceAll(sample, "é", "\xe9"),
		"document markers": "---\n" + sample + "...\n",
		"no-break spaces":  strings.ReplaceAll(sample, " ", "\u00a0"),
		"trailing spaces":  strings.ReplaceAll(sample, "\n", "  \n"),
		"no final newline": strings.TrimSpace(sample),
	} {
		equal(t, name, load(text), want)
	}
}

func TestEmptyFiles(t *testing.T) {
	for _, text := range []string{"", "\n", "# nothing yet\n", "---\n", "providers:\nmodels:\nvendors:\nlimits:\n"} {
		equal(t, fmt.Sprintf("listen of %q", text), parse(t, text, nil).Listen, config.DefaultListen)
	}
}

func TestVariables(t *testing.T) {
	variables := env{"KEY": "abc", "YAML": `x", base_url: "http://elsewhere`, "NESTED": "a${KEY}", "QUOTED": `"abc"`, "CRLF": "abc\r\n"}
	for written, want := range map[string]string{
		`"${KEY}"`: "abc", `${KEY}`: "abc", `'a-${KEY}-${KEY}'`: "a-abc-abc", `"${CRLF}"`: "abc", `"${QUOTED}"`: "abc",
		`"${UNSET}"`: "", `${UNSET:-other}`: "other", `${KEY:-other}`: "abc", `"a$${KEY}"`: "a${KEY}",
		`"${YAML}"`: variables["YAML"], `"${NESTED}"`: "a${KEY}", `007`: "007", `1e3`: "1e3", `"abc\n"`: "abc",
	} {
		provider := parse(t, "providers: {openai: {api_key: "+written+"}}", variables).Providers["openai"]
		equal(t, written, provider.APIKey, want)
		equal(t, written+": base_url", provider.BaseURL, "https://api.openai.com/v1")
	}
}

func TestAnchors(t *testing.T) {
	cfg := parse(t, `
providers:
  one: &shared {protocols: chat, base_url: "http://one", api_key: &key abc}
  two:
    <<: *shared
    base_url: http://two
vendors: {tako: {api_key: *key}}`, nil)
	equal(t, "merged", cfg.Providers["two"], &config.Provider{Protocols: []llm.Protocol{llm.Chat}, BaseURL: "http://two/v1", APIKey: "abc"})
	equal(t, "aliased", cfg.Vendors.Tako.APIKey, "abc")
}

func TestProviderURLs(t *testing.T) {
	for written, want := range map[string]string{
		"http://host:1":                             "http://host:1/v1",
		"http://host:1/":                            "http://host:1/v1",
		"http://host:1/v1/":                         "http://host:1/v1",
		"http://host:1/v1/v1":                       "http://host:1/v1",
		"http://host:1//v1":                         "http://host:1/v1",
		"http://host:1/v1/chat/completions":         "http://host:1/v1",
		"http://host:1/api/paas/v4/":                "http://host:1/api/paas/v4",
		"http://host:1/own/path":                    "http://host:1/own/path",
		"localhost:1":                               "http://localhost:1/v1",
		"llm.example.com":                           "https://llm.example.com/v1",
		"https://openrouter.ai":                     "https://openrouter.ai/api/v1",
		"https://openrouter.ai/api/":                "https://openrouter.ai/api/v1",
		"https://api.z.ai/api/coding/paas/v4":       "https://api.z.ai/api/coding/paas/v4",
		"https://api.z.ai/api/anthropic":            "https://api.z.ai/api/anthropic/v1",
		"https://generativelanguage.googleapis.com": "https://generativelanguage.googleapis.com/v1beta/openai",
	} {
		cfg := parse(t, fmt.Sprintf("providers: {p: {protocols: [chat], base_url: %q}}", written), nil)
		equal(t, written, cfg.Providers["p"].BaseURL, want)
	}
}

func TestAProviderIsKnownByHostBeforeName(t *testing.T) {
	cfg := parse(t, `providers:
  openai: {base_url: "https://api.deepseek.com"}
  anthropic: {base_url: "http://proxy"}
  google:
  local: {base_url: "http://box:11434"}`, nil)
	for name, kind := range map[string]string{"openai": "deepseek", "anthropic": "anthropic", "google": "gemini", "local": "ollama"} {
		equal(t, name, cfg.Providers[name].Kind, kind)
	}
}

func TestVendorURLs(t *testing.T) {
	for _, suffix := range []string{"", "/", "/v1", "/v1/", "/api", "/api/v3", "/api/v3/search"} {
		cfg := parse(t, `vendors: {tako: {base_url: "http://host:1/mine`+suffix+`"}}`, nil)
		equal(t, suffix, cfg.Vendors.Tako.BaseURL, "http://host:1/mine")
	}
}

func TestNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	data := t.TempDir()
	cfg, err := config.Load("", env{
		"XDG_DATA_HOME": data, "OPENAI_API_KEY": "sk-1\n", "ZHIPU_API_KEY": "z", "GEMINI_API_KEY": " ",
		"ANTHROPIC_API_KEY": "tm_vk_0123", "OPENAI_BASE_URL": "http://127.0.0.1:8080/v1", "TAKO_API_KEY": "t", "SEARXNG_URL": "localhost:8888/",
	}.get)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, "providers", cfg.Providers, map[string]*config.Provider{
		"openai": {Protocols: []llm.Protocol{llm.Responses, llm.Chat}, BaseURL: "https://api.openai.com/v1", APIKey: "sk-1", Kind: "openai"},
		"zai":    {Protocols: []llm.Protocol{llm.Chat}, BaseURL: "https://api.z.ai/api/paas/v4", APIKey: "z", Kind: "zai"},
	})
	equal(t, "vendors", cfg.Vendors, config.Vendors{
		Tako:    &config.Vendor{APIKey: "t", BaseURL: "https://tako.com", CallsPerMinute: 60},
		SearXNG: &config.Vendor{BaseURL: "http://localhost:8888"},
	})
	equal(t, "database", cfg.Database, filepath.Join(data, "toolgate", "toolgate.db"))
	equal(t, "warnings", cfg.Warnings, []string{
		"ANTHROPIC_API_KEY: ignored, because it holds a toolgate key and not the provider's",
		"OPENAI_BASE_URL: ignored, because it points a client at toolgate itself",
	})

	for host, want := range map[string]string{
		"0.0.0.0": "http://127.0.0.1:11434/v1", ":9": "http://127.0.0.1:9/v1", "gpu.example.com": "http://gpu.example.com:11434/v1",
		"box:9/": "http://box:9/v1", "[::1]": "http://[::1]:11434/v1", "https://box.example.com/": "https://box.example.com/v1",
	} {
		cfg, err := config.Load("", env{"OLLAMA_HOST": host}.get)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, host, cfg.Providers["ollama"].BaseURL, want)
	}
	if _, err := config.Load("missing.yaml", env{}.get); err == nil || !strings.Contains(err.Error(), "missing.yaml") {
		t.Errorf("a named file that is missing gave %v", err)
	}
}

func TestMistakes(t *testing.T) {
	const model = "providers: {openai: {api_key: k}}\nmodels:\n  m:\n    routes: [openai/m]\n    "
	for _, tt := range []struct{ text, want string }{
		{"listen: :80\n\nprovders: {}", `line 3: unknown setting "provders". Did you mean "providers"?`},
		{"vendors:\n  tako:\n    apikey: k", `line 3: vendors.tako: unknown setting "apikey". Did you mean "api_key"?`},
		{"limits: {zzz: 1}", "The settings here are keep_alive, "},
		{"listen: :80\nlisten: :81", "line 2: this setting is already on line 1"},
		{"providers: {openai: {api_key:abc}}", `put a space after "api_key:"`},
		{`database: "C:\Users\me"`, "single quotes"},
		{"tools: {disabled: [a,\nlisten: :80\n", "that begins on line 1"},
		{"limits:\n\tkeep_alive: 1s", "line 2: not valid YAML: indent with spaces"},
		{"listen: :80\n---\nlisten: :81", "line 3: a second YAML document"},
		{"```yaml\nlisten: :80\n```", "Markdown"},
		{"listen: localhost", "line 1: listen: write a host and a port"},
		{"listen: [a]", "expected one value"},
		{"providers: [openai]", `expected settings written as "name: value"`},
		{"stream: lvie", `Did you mean "live"?`},
		{"database: ${URL}", "the variable URL is not set"},
		{"database: mysql://host/db", "expected the path of a SQLite file"},
		{"public_url: https://host/gateway", "must have no path"},
		{"tls: {cert_file: a.pem}", "needs both cert_file and key_file"},
		{"limits: {whole_answer: 110}", "with its unit"},
		{"limits: {request_body_mb: 64MB}", "with no unit"},
		{"request_log: {keep_days: 31}", "from 1 to 30"},
		{"oidc: {issuer: 'https://id.example.com'}", "oidc.client_id: is required"},
		{"providers: {antropic: {api_key: k}}", `Did you mean "anthropic"?`},
		{"providers: {p: {base_url: 'http://host'}}", "needs protocols"},
		{"providers: {p: {base_url: 'ftp://host', protocols: [chat]}}", "is not an http or https URL"},
		{"providers: {openai: {protocols: [response]}}", `Did you mean "responses"?`},
		{"providers: {openai: {api_key: $OPENAI_API_KEY}}", "write ${NAME}"},
		{"providers: {openai: {api_key: “abc”}}", "curly quote"},
		{"providers: {openai: &a {<<: *a}}", "nested more than"},
		{"models:\n  m: {routes: [nobody/m]}", `line 2: models.m.routes[0]: "nobody" is not listed under providers`},
		{"models: {m: {routes: [m]}}", "provider/model"},
		{"models: {m: }", "needs either routes"},
		{"models: {m: {composite: [a], price: {input: 1, output: 1}}}", "does not apply to a composite"},
		{model + "price: {input: 1}", "line 5: models.m.price: needs both input and output"},
		{model + "price: {input: -1, output: 1}", "from 0 to a billion"},
		{model + "price:\n      input: 1,5\n      output: 1", "no commas"},
		{model + "price: {input: 1, output: 1, tiers: [{input: 2}]}", "above"},
		{model + "dedicated_to:", "needs the name of an organization"},
		{model + "quirks: {forcing: sometimes}", "must be one of any, "},
		{"vendors: {tako: {price_per_call: 1}}", "list price"},
		{"vendors: {parallel: {search_modes: [deep]}}", "must be one of turbo, "},
		{"mcp: {docs: {tools: [a]}}", "either a url or a command"},
		{"mcp: {docs: {command: npx -y server}}", "no shell runs it"},
		{"stream: x\nlisten: y", "listen: write a host and a port up to 65535, like 127.0.0.1:8080, or :8080 for every interface\nline 1: stream"},
	} {
		if _, err := config.Parse([]byte(tt.text), env{}.get); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%s\ngave %v\nwant %s", tt.text, err, tt.want)
		}
	}
}

func TestNoMessageQuotesASecret(t *testing.T) {
	const secret = "sk-9f8e7d6c5b4a"
	for _, text := range []string{
		"providers: {openai: {api_key: @, oops: 1}}", "providers: {openai: {api_key:@}}", "providers: {openai: {@}}",
		"providers: {openai: @}", "providers:\n  openai:\n    api_key: \"@\n    x: 1", "providers:\n  openai:\n    api_key @\n    x: 1",
		"providers:\n  openai:\n    api_key: |@\n", "providers:\n  openai:\n    api_key: *@\n", "providers: {openai: {api_key: \"@\\n@\"}}",
		"providers: {openai: {base_url: 'https://u:@ @host'}}", "providers: {openai: {base_url: 'https://host?key=@'}}",
		"providers: {openai: {headers: {Authorization:Bearer @}}}", "limits: {keep_alive: ${SECRET}}", "stream: ${SECRET}",
		"database: mysql://u:${SECRET}/db", "database: host=db password=@", "vendors: {tako: {calls_per_minute: @}}",
	} {
		text = strings.ReplaceAll(text, "@", secret)
		if _, err := config.Parse([]byte(text), env{"SECRET": secret}.get); err == nil || strings.Contains(err.Error(), secret[3:]) {
			t.Errorf("%s\ngave %v", text, err)
		}
	}
}

func TestEveryQuirkCanBeSetAndCleared(t *testing.T) {
	on, off := "efforts: [high, low], forcing: never, thinking: always, reasoning_field: reasoning", "forcing: any, thinking: any, reasoning_field: none"
	for field := range reflect.TypeFor[config.Quirks]().Fields() {
		if field.Type == reflect.TypeFor[*bool]() {
			on, off = on+", "+field.Tag.Get("yaml")+": true", off+", "+field.Tag.Get("yaml")+": no"
		}
	}
	cfg := parse(t, "providers: {ollama: }\nmodels:\n  a: {routes: ollama/m, quirks: {"+on+"}}\n  b: {routes: ollama/m, quirks: {"+off+"}}", nil)
	quirks := llm.Quirks{MaxOutput: 1}
	cfg.Models["a"].Quirks.Apply(&quirks)
	for field, value := range reflect.ValueOf(quirks).Fields() {
		if value.IsZero() {
			t.Errorf("the file cannot set %s", field.Name)
		}
	}
	cfg.Models["b"].Quirks.Apply(&quirks)
	equal(t, "cleared", quirks, llm.Quirks{MaxOutput: 1, Efforts: []string{"low", "high"}})
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("mcp: {a: &x {command: [*x, ~]}, b: {<<: *x}}\nmodels: {m: {price: {tiers: [~]}}}")
	f.Fuzz(func(t *testing.T, text string) {
		if cfg, err := config.Parse([]byte(text), env{"KEY": "k"}.get); (cfg == nil) == (err == nil) {
			t.Errorf("got %v and %v", cfg, err)
		}
	})
}
