package clients

import (
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/prereq"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

var everyMode = []gt.Mode{gt.Whole, gt.Streamed, gt.Live}

// script is a program of this folder that prints JSON.
type script struct{ interpreter, path string }

func javaScript(t *testing.T) script {
	t.Helper()
	installed(t, "openai")
	installed(t, "@anthropic-ai/sdk")
	// A version manager's stand-in for node would not work in an empty home.
	path, err := exec.Command(prereq.Program(t, "node"), "-p", "process.execPath").Output()
	must(t, err)
	return script{strings.TrimSpace(string(path)), absolute(t, "sdk.js")}
}

func (s script) run(g *gateway, args ...string) gjson.Result {
	g.t.Helper()
	d := newDesk(g.t)
	d.set("TOOLGATE_URL="+g.front, "TM_API_KEY="+g.Key)
	o := d.run(s.interpreter, append([]string{s.path}, args...)...)
	if o.code != 0 || !gjson.Valid(o.stdout) {
		g.t.Fatalf("exit code %d, want 0 and JSON", o.code)
	}
	return gjson.Parse(o.stdout)
}

func (s script) converse(g *gateway, p gt.Pairing) gjson.Result {
	g.t.Helper()
	return s.run(g, string(p.Surface), string(p.Mode), g.model, question)
}

func startOn(t *testing.T, provider gt.Protocol, options gt.Options) *gateway {
	t.Helper()
	routes := map[gt.Protocol]string{gt.Chat: toGLM, gt.Messages: toClaude, gt.Responses: toGPT}
	return start(t, "house-model", routes[provider], options)
}

func TestTheJavaScriptSDKsSearchCallAToolAndReplayWhatTheyGot(t *testing.T) {
	t.Parallel()
	sdk := javaScript(t)
	gt.EachPairing(t, func(t *testing.T, p gt.Pairing) {
		t.Parallel()
		g := startOn(t, p.Provider, gt.Options{})
		g.Script(
			turn(modelsim.Reasoning("I need the figures."), search()),
			turn(modelsim.Reasoning("Now the target."), modelsim.Text("Let me check."), modelsim.Call("target", `{"country":"US"}`)),
			turn(modelsim.Reasoning("That will do."), modelsim.Text(answer)),
		)
		report := sdk.converse(g, p)
		if failure := report.Get("error"); failure.Exists() {
			t.Fatalf("the SDK failed: %s", failure)
		}
		for path, want := range map[string]string{
			"0.text": "Let me check.", "0.calls": `["target"]`, "0.cards.0": card, "0.searches": "1", "0.cost": "0.011",
			"1.text": answer, "1.calls": "[]", "1.cards": "[]", "1.searches": "0", "1.cost": "0.002",
		} {
			wantEqual(t, "answer "+path, report.Get("answers."+path).String(), want)
		}

		var deltas []string
		for _, delta := range report.Get("answers.1.deltas").Array() {
			deltas = append(deltas, delta.Str)
		}
		want := map[gt.Mode][]string{gt.Streamed: {answer}, gt.Live: strings.SplitAfter(answer, " ")}[p.Mode]
		if !slices.Equal(deltas, want) {
			t.Errorf("the text arrived as %q, want %q", deltas, want)
		}

		history := []string{"user: " + question, "call: tako_search " + query, "result: " + card,
			"assistant: Let me check.", `call: target {"country":"US"}`, "result: The target is 2%."}
		if p.Surface == gt.Chat {
			history = slices.Delete(history, 1, 3) // a chat message has no place for the search
		}
		wantHistory(t, g.Turns(3)[2], history...)
		g.wantNothingOfOurs()
		g.wantBill(1, 3*turnCost)
	}, everyMode...)
}

func TestTheJavaScriptSDKsReadPastKeepAlives(t *testing.T) {
	t.Parallel()
	sdk := javaScript(t)
	gt.EachSurface(t, func(t *testing.T, p gt.Pairing) {
		t.Parallel()
		g := startOn(t, p.Provider, gt.Options{Config: "limits: {keep_alive: 20ms}"})
		g.Tako.Script(vendorsim.Reply{Delay: 200 * time.Millisecond})
		g.Script(turn(search()), turn(modelsim.Text("Prices rose "), modelsim.Pause(200*time.Millisecond), modelsim.Text("by 2.4%.")))
		wantEqual(t, "the answer", sdk.converse(g, p).Get("answers.0.text").Str, answer)
	}, gt.Streamed, gt.Live)
}

// The SDKs would send a 429 or a 503 twice more if the gateway let them.
func TestTheJavaScriptSDKsRaiseARefusalAsItsUsualClass(t *testing.T) {
	t.Parallel()
	sdk := javaScript(t)
	for _, tt := range []struct {
		options                 gt.Options
		code, openAI, anthropic string
	}{
		{gt.Options{Org: gt.Org{Credit: "0"}}, "insufficient_quota", "RateLimitError", "RateLimitError"},
		{gt.Options{Config: `vendors: {tako: {api_key: ""}}`}, "gateway_error", "InternalServerError", "ServiceUnavailableError"},
		{gt.Options{Config: "vendors: {tako: null}"}, "server_tool_unsupported", "BadRequestError", "BadRequestError"},
	} {
		subtest(t, tt.code, func(t *testing.T) {
			gt.EachSurface(t, func(t *testing.T, p gt.Pairing) {
				g := startOn(t, p.Provider, tt.options)
				failure := sdk.converse(g, p).Get("error")
				class := tt.openAI
				if p.Surface == gt.Messages {
					class = tt.anthropic
				}
				wantEqual(t, "the class", failure.Get("class").Str, class)
				wantEqual(t, "the code", failure.Get("code").Str, tt.code)
				g.requests(1)
				g.wantBill(0, 0)
			}, gt.Streamed)
		})
	}
}

func TestTheJavaScriptSDKsReportAnErrorAfterASearchAndDoNotRetry(t *testing.T) {
	t.Parallel()
	sdk := javaScript(t)
	gt.EachSurface(t, func(t *testing.T, p gt.Pairing) {
		t.Parallel()
		g := startOn(t, p.Provider, gt.Options{})
		g.Script(turn(search()), modelsim.Fails(http.StatusServiceUnavailable, "Down for the night."))
		failure := sdk.converse(g, p).Get("error")
		wantContains(t, "the error", failure.Get("message").Str, "Down for the night.")
		if p.Mode == gt.Whole {
			wantEqual(t, "the status", failure.Get("status").Int(), http.StatusServiceUnavailable)
		}
		g.requests(1)
		g.wantBill(1, turnCost)
	}, everyMode...)
}

func TestAFirstSearchFromPython(t *testing.T) {
	t.Parallel()
	sdk := script{prereq.Python(t), absolute(t, "first_search.py")}
	for _, tt := range []struct {
		name string
		tako vendorsim.Reply
		want map[string]string
	}{
		{"with cards", vendorsim.Reply{}, map[string]string{
			"text": answer, "cards.0.title": card, "cards.0.coverage_end": "2026-09", `cards.#(embed_url%"http*/embed/*").title`: card,
			"searches": "1", "cost": "0.011",
		}},
		{"when the search fails", vendorsim.Reply{Status: http.StatusInternalServerError}, map[string]string{
			"text": answer, "cards": "[]", "searches": "0", "cost": "0.004",
		}},
	} {
		subtest(t, tt.name, func(t *testing.T) {
			g := start(t, "claude-haiku-4-5", "anthropic/claude-haiku-4-5", gt.Options{})
			g.Tako.Script(tt.tako)
			g.Script(turn(search()), says(answer))
			report := sdk.run(g, g.model, question)
			for path, want := range tt.want {
				wantEqual(t, path, report.Get(path).String(), want)
			}
			wantEqual(t, "the tool that the first turn must call", g.Turns(2)[0].Choice, "tako_search")
		})
	}
}
