package clients

import (
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

const (
	pageTitle = "Consumer prices in September"
	pageURL   = "https://stats.example/cpi"
	summary   = "The statistics office reports 2.4%."
)

func parallelFinds(g *gateway) {
	g.Parallel.Script(vendorsim.Reply{Body: `{"search_id":"search_1","session_id":"session_1","results":[
		{"url":"` + pageURL + `","title":"` + pageTitle + `","publish_date":"2026-10-14","excerpts":["Up 2.4% on the year."]},
		{"url":"https://rumours.example/cpi","title":"Rumours","publish_date":null,"excerpts":["Up 90%."]}]}`})
}

// useWebSearch has Claude Code load and call WebSearch, whose own request the
// model answers with inner. It returns the result that the tool gave the model.
func useWebSearch(t *testing.T, g *gateway, a agent, inner ...modelsim.Step) string {
	t.Helper()
	g.Script(turn(modelsim.Call("ToolSearch", `{"query":"select:WebSearch","max_results":1}`)),
		turn(modelsim.Call("WebSearch", `{"query":"US CPI","allowed_domains":["stats.example"]}`)))
	g.Script(inner...)
	g.Script(says(answer))
	a.ask(question, "--allowedTools", "WebSearch").wantAnswer(t, answer)

	turns := g.Turns(3 + len(inner))
	wantContains(t, "the tools after ToolSearch", strings.Join(turns[1].ToolNames(), " "), "WebSearch")
	results := turns[len(turns)-1].Results()
	return results[len(results)-1].Text
}

func TestWebSearchIsServedOnAModelWithNoSearchOfItsOwn(t *testing.T) {
	t.Parallel()
	for name, setUp := range map[string]func(*claude, *gateway){
		"with no header":        func(c *claude, g *gateway) { c.pointAt(g, headers{}) },
		"with printed settings": func(c *claude, g *gateway) { c.connectTo(g, "--model", g.model) },
	} {
		subtest(t, name, func(t *testing.T) {
			c := newClaude(t)
			g := start(t, claudeOnGLM.model, toGLM, gt.Options{})
			setUp(c, g)
			parallelFinds(g)
			result := useWebSearch(t, g, c, turn(modelsim.Call("web_search", query)), says(summary))

			wantEqual(t, "the tools of the search request", strings.Join(g.Turn(2).ToolNames(), " "), "web_search")
			wantContains(t, "WebSearch's result", result, pageTitle, pageURL, summary)
			wantEqual(t, "the result holds a domain that was not allowed", strings.Contains(result, "rumours.example"), false)
			wantEqual(t, "searches at Parallel", g.Parallel.Count(), 1)
			g.wantBill(0, 5*turnCost+parallelCost)
		})
	}
}

func TestWebSearchIsRelayedToAnthropicWithOurToolsOn(t *testing.T) {
	t.Parallel()
	g, a := claudeOnClaude.start(t, liveTako, gt.Options{})
	result := useWebSearch(t, g, a, turn(modelsim.WebSearch("US CPI", modelsim.Source{Title: pageTitle, URL: pageURL}), modelsim.Text(summary)))

	inner := g.Turn(2)
	wantContains(t, "the search request's tool", inner.Get("tools.0").Raw, `"web_search_2`, "stats.example")
	wantEqual(t, "tools in the search request", len(inner.Tools), 1)
	wantContains(t, "WebSearch's result", result, pageTitle, pageURL, summary)
	wantEqual(t, "searches at Parallel", g.Parallel.Count(), 0)
	g.wantBill(0, 4*turnCost+anthropicCost)
}

func TestWebSearchWithNoBackendFailsRatherThanAskTheModel(t *testing.T) {
	t.Parallel()
	g, a := claudeOnGLM.start(t, headers{}, gt.Options{Config: "vendors: {parallel: null}"})
	wantContains(t, "WebSearch's result", useWebSearch(t, g, a), "web:search")
	g.wantBill(0, 3*turnCost)
}

func TestWebSearchIsNotRepeatedAfterAnErrorThatFollowsItsSearch(t *testing.T) {
	t.Parallel()
	g, a := claudeOnGLM.start(t, headers{}, gt.Options{})
	useWebSearch(t, g, a, turn(modelsim.Call("web_search", query)), modelsim.Fails(http.StatusInternalServerError, "Down."))
	g.requests(4)
	g.wantBill(0, 4*turnCost+parallelCost)
}

func TestCodexsHostedSearchIsServedOnAModelWithNoSearchOfItsOwn(t *testing.T) {
	t.Parallel()
	g, a := codexOnGLM.start(t, headers{}, gt.Options{})
	parallelFinds(g)
	g.Script(turn(modelsim.Call("web_search", query)), says(answer), says("No."))
	first := a.ask(question)
	first.wantAnswer(t, answer)
	wantContains(t, "standard error", first.stderr, "web search: US CPI")
	a.resume("Anything else?").wantAnswer(t, "No.")

	wantHistory(t, g.Turns(3)[2],
		"user: "+question, "call: web_search "+query, "result: Up 2.4% on the year.", "assistant: "+answer, "user: Anything else?")
	g.wantNothingOfOurs()
	g.wantBill(0, 3*turnCost+parallelCost)
}
