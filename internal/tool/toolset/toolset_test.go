package toolset

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/tooltest"
)

func build(t *testing.T, text string) (*Set, error) {
	t.Helper()
	cfg, err := config.Parse([]byte("database: gateway.db\n"+text), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	set, err := New(cfg, nil)
	if err == nil {
		t.Cleanup(func() { _ = set.Close() })
	}
	return set, err
}

func TestWhatIsOn(t *testing.T) {
	for text, want := range map[string]string{
		``:                                "",
		`vendors: {tako: {api_key: k}}`:   "tako:search=on",
		`vendors: {tako: {api_key: ""}}`:  "tako:search=key missing",
		`vendors: {brave: {api_key: ""}}`: "web:search=key missing",
		`tools: {web_fetch: {backends: [builtin]}}`:                           "web:fetch=on",
		`vendors: {searxng: {base_url: "http://searxng.invalid"}}`:            "web:search=on",
		`mcp: {docs: {command: [docs], tools: ["*"], organizations: [acme]}}`: "mcp:docs=on",
		"vendors: {parallel: {api_key: k}}\ntools: {disabled: [parallel:research, parallel:search, parallel:decisions], web_search: {backends: []}}": "parallel:extract=on " +
			"parallel:image_search=on parallel:place_search=on web:fetch=on",
	} {
		set, err := build(t, text)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, info := range set.List("") {
			if info.State != tool.Off {
				got = append(got, fmt.Sprint(info.Type, "=", info.State))
			}
		}
		if strings.Join(got, " ") != want || len(set.List("")) < 9 {
			t.Errorf("%s gave %q, want %q", text, got, want)
		}
	}
}

func TestSettingsReachTheCalls(t *testing.T) {
	set, err := build(t, `
vendors:
  parallel: {api_key: k, search_modes: [basic], calls_per_minute: 7}
  exa: {api_key: k, price_per_call: 0.02}
tools:
  timeouts: {"web:search": 3s}
  web_search: {backends: [exa, parallel]}`)
	if err != nil {
		t.Fatal(err)
	}
	var got string
	for _, a := range tooltest.Plan(t, tooltest.Function(t, set.Registry, "web:search", `{}`), `{"query":"q"}`).Attempts {
		got += fmt.Sprintln(a.Vendor, a.Hold, a.PerMinute, a.Timeout)
	}
	if want := "exa 0.02 60 3s\nparallel 0.005 7 3s\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	fetch := tooltest.Plan(t, tooltest.Function(t, set.Registry, "web:fetch", `{}`), `{"url":"https://example.com/"}`)
	if len(fetch.Attempts) != 1 || fetch.Attempts[0].Vendor != "parallel" || fetch.Attempts[0].Timeout != 30*time.Second {
		t.Errorf("by default web:fetch has the attempts %+v", fetch.Attempts)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`tools: {disabled: [tako:serach]}`:                      `Did you mean "tako:search"?`,
		`tools: {timeouts: {"mcp:absent": 1s}}`:                 `"mcp:absent" is not a tool`,
		`tools: {web_search: {backends: [builtin]}}`:            `"builtin" is not a backend`,
		`tools: {web_search: {backends: [brave]}}`:              "brave is not under vendors",
		`tools: {web_fetch: {backends: [builtin, builtin]}}`:    "listed twice",
		`mcp: {docs: {command: [docs], organizations: [acme]}}`: "list the tools",
		`mcp: {docs: {command: [docs], tools: [find]}}`:         "list the organizations",
	} {
		if _, err := build(t, text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%s gave %v, want line 2 and %q", text, err, want)
		}
	}
}

func TestProbe(t *testing.T) {
	takoSim, tako := tooltest.Vendor(t, vendorsim.Tako)
	_, parallel := tooltest.Vendor(t, vendorsim.Parallel)
	_, brave := tooltest.Vendor(t, vendorsim.Brave)
	set, err := build(t, fmt.Sprintf(`
vendors:
  tako: {api_key: %[1]s, base_url: %[2]q}
  parallel: {api_key: %[1]s, base_url: %[3]q}
  brave: {api_key: wrong, base_url: %[4]q}
mcp:
  docs: {url: %[4]q, tools: ["*"], organizations: [acme]}`, tooltest.Key, tako.BaseURL, parallel.BaseURL, brave.BaseURL))
	if err != nil {
		t.Fatal(err)
	}
	if cost := set.ProbeCost(t.Context()); cost.String() != "0.029" || takoSim.Count() != 0 {
		t.Errorf("the cost is given as %v, after %d calls", cost, takoSim.Count())
	}
	var got string
	for _, probe := range set.Probe(t.Context()) {
		got += fmt.Sprintln(probe.Tool, probe.Vendor, probe.Fee, probe.Err)
	}
	const want = `tako:search tako 0.007 <nil>
parallel:search parallel 0.001 <nil>
parallel:extract parallel 0.001 <nil>
parallel:image_search parallel 0.001 <nil>
parallel:place_search parallel 0.001 <nil>
parallel:decisions parallel 0.001 <nil>
parallel:research parallel 0.01 <nil>
web:search parallel 0.001 <nil>
web:search brave 0 the vendor answered 401: check the key
web:fetch parallel 0.001 <nil>
mcp:docs mcp 0 its server is down, or gave no usable answer
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
