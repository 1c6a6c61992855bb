package clients

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// Every scripted turn costs the same, so that a bill can be checked by counting.
var turnUsage = modelsim.Usage{Input: 1000, Output: 200}

const (
	turnCost      money.Nanos = 2_000_000
	takoCost      money.Nanos = 7_000_000
	parallelCost  money.Nanos = 1_000_000
	price                     = "{input: 1, output: 5, web_search: 10}"
	anthropicCost money.Nanos = 10_000_000 // of one search of its own
)

const (
	question = "How did US inflation change?"
	answer   = "Prices rose by 2.4%."
	query    = `{"query":"US CPI"}`
	card     = "US CPI inflation, year over year (simulated)" // what Tako's simulator finds first
	progress = "Searching Tako: US CPI"
)

func search() modelsim.Part { return modelsim.Call("tako_search", query) }

func turn(parts ...modelsim.Part) modelsim.Step { return modelsim.Answers(parts...).Using(turnUsage) }

func says(text string) modelsim.Step { return turn(modelsim.Text(text)) }

// A route for each protocol, to a model whose rules the simulator enforces.
const (
	toGLM    = "chat/z-ai/glm-5.3"
	toClaude = "messages/claude-sonnet-5-5"
	toGPT    = "responses/gpt-6-luna"
)

// gateway is the built binary, serving one model under a name of the test's choice.
type gateway struct {
	*gt.Process
	t     *testing.T
	model string
	front string // the URL of a proxy that records what clients send

	mu     sync.Mutex
	sent   []string
	hidden string
}

func start(t *testing.T, model, route string, options gt.Options) *gateway {
	t.Helper()
	options.Config += fmt.Sprintf("\nmodels: {%q: {routes: [%q], price: %s}}", model, route, price)
	g := &gateway{Process: gt.StartProcess(t, options), t: t, model: model}
	// A turn that the test did not script fails it, by the count, without setting off retries.
	g.Model.Handle(func(*modelsim.Request) modelsim.Step { return says("Unscripted.") })
	front := httptest.NewServer(&httputil.ReverseProxy{Rewrite: g.record})
	t.Cleanup(front.Close)
	g.front = front.URL
	return g
}

func (g *gateway) record(r *httputil.ProxyRequest) {
	g.mu.Lock()
	defer g.mu.Unlock()
	r.SetURL(&url.URL{Scheme: "http", Host: strings.TrimPrefix(g.URL, "http://")})
	if r.In.Method == http.MethodPost {
		body, _ := io.ReadAll(r.In.Body) // the gateway refuses a body that was cut
		g.sent = append(g.sent, string(body))
		body = bytes.Replace(body, []byte(g.hidden), nil, 1)
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
}

// hide makes the proxy take text out of each request.
func (g *gateway) hide(text string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hidden = text
}

func (g *gateway) restart() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.Restart()
}

// requests returns the bodies that clients posted, and ends the test unless there are n.
func (g *gateway) requests(n int) []string {
	g.t.Helper()
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.sent) != n {
		g.t.Fatalf("the client sent %d requests, want %d", len(g.sent), n)
	}
	return slices.Clone(g.sent)
}

// wantSearches checks how many searches Tako received, and the ledger holds.
func (g *gateway) wantSearches(n int) {
	g.t.Helper()
	wantEqual(g.t, "searches that Tako received", g.Tako.Count(), n)
	wantEqual(g.t, "searches in the ledger", len(g.Usage().Get(`data.#(model=="tako:search")#`).Array()), n)
}

// wantBill checks Tako's searches, and what else was spent.
func (g *gateway) wantBill(searches int, rest money.Nanos) {
	g.t.Helper()
	g.wantSearches(searches)
	spent, err := money.Parse(g.Usage().Get("month_spend_usd").Raw)
	must(g.t, err)
	wantEqual(g.t, "dollars spent", spent, money.Nanos(searches)*takoCost+rest)
}

// wantNothingOfOurs checks that no provider saw what the gateway wrote for the client alone.
func (g *gateway) wantNothingOfOurs() {
	g.t.Helper()
	for i, r := range g.Model.Requests() {
		for _, ours := range []string{"Searching Tako", "⌕", "tako_search_tool_result", "tako_search_call", `"tm1.`, `"web_search_call"`, g.Key} {
			if bytes.Contains(r.Body, []byte(ours)) {
				g.t.Errorf("turn %d gave the provider %q", i, ours)
			}
		}
		wantEqual(g.t, "x-tm-tools at the provider", r.Header.Get("X-Tm-Tools"), "")
	}
}

// wantHistory checks the conversation that a provider received, from the first
// question on and without instructions. Each line is given by its kind and a
// part of its text, such as "result: 42".
func wantHistory(t *testing.T, r *modelsim.Request, want ...string) {
	t.Helper()
	var got []string
	for _, line := range r.Transcript() {
		if strings.HasPrefix(line, "system: ") || got == nil && !strings.Contains(line, question) {
			continue
		}
		got = append(got, line)
	}
	if !slices.EqualFunc(got, want, func(line, want string) bool {
		kind, text, _ := strings.Cut(want, ": ")
		return strings.HasPrefix(line, kind+": ") && strings.Contains(line, text)
	}) {
		t.Errorf("the provider received\n%.150q\nwant\n%q", got, want)
	}
}
