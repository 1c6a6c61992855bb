package main

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/store"
)

func TestOrganizations(t *testing.T) {
	s := newShell(t, "")
	s.ok("org create acme --credit $10 --monthly-cap 2.50 --no-request-log")
	s.ok("org create open")
	s.ok("org credit acme 0.007")
	contains(t, s.ok("org list"), "acme $10.007 $0 $2.5 off", "open - $0 - on")
	s.ok("org set acme --monthly-cap none --request-log")
	s.ok("org set open --monthly-cap 0 --no-request-log")
	contains(t, s.ok("org list"), "acme $10.007 $0 - on", "open - $0 $0 off")
	s.ok("org set open --no-request-log=false")
	contains(t, s.ok("org list"), "open - $0 $0 on")
}

func TestKeysAndMembers(t *testing.T) {
	s := newShell(t, "public_url: https://llm.example.com/")
	s.ok("org create acme")
	key, stderr := s.run(0, "key create --org acme --name ci")
	if !regexp.MustCompile(`^tm_vk_\w+\n$`).MatchString(key) || stderr != "" {
		t.Fatalf("key create wrote %q and %q", key, stderr)
	}
	s.ok("key create --user sam")
	contains(t, s.ok("key revoke "+key), "acme ci", "revoked")
	list := s.ok("key list")
	if contains(t, list, "sam (personal)", "active", "revoked"); strings.Contains(list, strings.TrimSpace(key)) {
		t.Error("key list shows a secret")
	}
	contains(t, s.ok("key revoke "+regexp.MustCompile(`key_\w+`).FindString(list)), "sam (personal)", "revoked")

	s.ok("member add acme a@example.com")
	contains(t, s.ok("login-link --org acme --user b"), "https://llm.example.com/login?token=")
	contains(t, s.ok("member list acme"), "a@example.com a@example.com", " b - ")
	s.ok("member remove acme a@example.com")
	if list := s.ok("member list acme"); strings.Contains(list, "example.com") {
		t.Errorf("after a removal the members are\n%s", list)
	}
}

func TestMistakesSayWhatToChange(t *testing.T) {
	s := newShell(t, "")
	for _, tt := range [][2]string{
		{"ledger verify", "there is no database at"},
		{"serve", "ANTHROPIC_API_KEY"},
		{"check", "toolgate serve --demo"},
		{"serve --listen nowhere", "a host and a port"},
		{"--demo", "toolgate serve --demo"},
		{"demo", "toolgate serve --demo"},
		{"org lst", `Did you mean "list"?`},
		{"org credit acme", "USD is missing"},
		{"org credit nobody 5", "toolgate org create"},
		{"org create acme --credit 1,000", "no commas"},
		{"org create acme --credit=", "not an amount"},
		{"org set acme", "give --monthly-cap"},
		{"key create", "either --org NAME"},
		{"key create --org a --user b", "either --org NAME"},
		{"login-link --org= --user=", "needs both --org and --user"},
		{"connect claude --model nothing", "not served here"},
		{"org list --config missing.yaml", "missing.yaml"},
	} {
		stdout, stderr := s.run(1, tt[0])
		if contains(t, stderr, tt[1]); stdout != "" {
			t.Errorf("%s wrote %q to stdout", tt[0], stdout)
		}
	}
}

func TestBackupAndVerify(t *testing.T) {
	s := newShell(t, "database: ${DB:-live.db}")
	s.ok("org create acme --credit 5")
	s.ok("backup copy.db")
	s.env["DB"] = "copy.db"
	contains(t, s.ok("org list"), "acme $5")
	contains(t, s.ok("ledger verify"), "ok")

	db, err := store.Open(t.Context(), "copy.db")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(t.Context(), "UPDATE accounts SET balance = balance + 1"); err != nil {
		t.Fatal(err)
	}
	stdout, _ := s.run(1, "ledger verify")
	contains(t, stdout, "acme")
}

func TestCheck(t *testing.T) {
	s := newShell(t, "providers: {anthropic: {api_key: '${KEY}'}}\nmodels: {m: {routes: [anthropic/claude-haiku-4-5, anthropic/new]}}\nvendors: {tako: }")
	stdout, stderr := s.run(0, "check")
	contains(t, stdout, "$1 in and $5 out", "anthropic/new, no price", "tako:search key missing", "ok: toolgate.yaml is valid")
	contains(t, stderr, "line 1: providers.anthropic.api_key: the variable KEY is not set")

	_, stderr = newShell(t, "tools:\n  disabled: [tako:serch]\ntls: {cert_file: a, key_file: b}").run(1, "check")
	contains(t, stderr, "toolgate.yaml, line 2", `"tako:search"?`, "line 3: tls:")
}

func TestCheckLive(t *testing.T) {
	tako := vendorsim.Tako(vendorsim.Options{Key: "right-key"})
	vendor, models := httptest.NewServer(tako), httptest.NewServer(modelsim.New(modelsim.Options{APIKey: "right-key"}))
	defer vendor.Close()
	defer models.Close()
	s := newShell(t, fmt.Sprintf(`
providers:
  c: &p {protocols: chat, base_url: %s, api_key: ${KEY}}
  m: {<<: *p, protocols: messages}
  r: {<<: *p, protocols: responses}
  unlisted: *p
models: {demo: {routes: [c/demo, m/demo, r/demo], price: {input: 1, output: 5}}}
vendors: {tako: {base_url: %s, api_key: ${KEY}}}`, models.URL, vendor.URL))

	s.env["KEY"], s.typed = "right-key", "\n"
	_, stderr := s.run(1, "check --live")
	if contains(t, stderr, "at most $0.00754.", "Go ahead?"); tako.Count() != 0 {
		t.Error("a search ran without consent")
	}
	s.typed = "y\n"
	contains(t, s.ok("check --live"), "ok c demo", "ok m demo", "ok r demo", "ok unlisted its key", "ok tako tako:search")

	s.env["KEY"], s.typed = "wrong-key", ""
	stdout, stderr := s.run(1, "check --live")
	if contains(t, stdout+stderr, "FAILED m demo the key was refused", "5 of 5 checks failed"); strings.Contains(stdout+stderr, "wrong-key") {
		t.Error("the report quotes the key")
	}
}

func TestConnect(t *testing.T) {
	s := newShell(t, `
listen: ":9000"
providers: {anthropic: {api_key: k}, zai: {api_key: k}}
vendors: {tako: {api_key: k}, parallel: }
mcp:
  docs: {url: "http://docs", tools: ["*"], organizations: ["*"]}
  crm: {url: "http://crm", tools: ["*"], organizations: [acme]}`)
	claude := func(flags string) map[string]string {
		var settings struct{ Env map[string]string }
		if err := json.Unmarshal([]byte(s.ok("connect claude "+flags)), &settings); err != nil {
			t.Fatal(err)
		}
		return settings.Env
	}
	env := claude("")
	if env["ANTHROPIC_BASE_URL"] != "http://127.0.0.1:9000" || env["CLAUDE_CODE_AUTO_MODE_SERVER"] != "" ||
		env["ANTHROPIC_CUSTOM_HEADERS"] != "x-tm-tools: tako:search,mcp:docs\nx-tm-stream: live" {
		t.Errorf("for Claude: %q", env)
	}
	env = claude("--model glm-5.3 --org acme")
	if env["CLAUDE_CODE_AUTO_MODE_SERVER"] != "0" || env["ANTHROPIC_DEFAULT_SONNET_MODEL"] != "glm-5.3" ||
		!strings.Contains(env["ANTHROPIC_CUSTOM_HEADERS"], "mcp:crm") {
		t.Errorf("for another model: %q", env)
	}
	contains(t, s.ok("connect claude --shell"), "export ANTHROPIC_CUSTOM_HEADERS='x-tm-tools: tako:search,mcp:docs x-tm-stream: live'")
	contains(t, s.ok("connect codex --url https://llm.example.com/v1"), `model = "claude-sonnet-5-5"`,
		`base_url = "https://llm.example.com/v1"`, `{ "x-tm-tools" = "tako:search,mcp:docs", "x-tm-stream" = "live" }`)
}

func TestVersionAndCompletion(t *testing.T) {
	s := newShell(t, "")
	contains(t, s.ok("version"), "toolgate ", "genai-prices")
	contains(t, s.ok("completion bash"), "__start_toolgate")
	contains(t, s.ok("__complete org cr"), "create", "credit")
}
