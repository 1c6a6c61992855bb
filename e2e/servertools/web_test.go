package servertools

import (
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

var (
	webSearch = serverTool{typ: "web:search", arguments: `{"query":"US CPI"}`}
	webFetch  = serverTool{typ: "web:fetch", arguments: `{"url":"https://example.com/cpi"}`}

	pages = vendorsim.Reply{Body: `{"results":[
		{"url":"https://example.com/cpi","title":"CPI","excerpts":["Food led the rise."]},
		{"url":"https://data.example.com/b","title":"B","excerpts":["b"]},
		{"url":"https://notexample.com/c","title":"C","excerpts":["c"]}]}`}
)

const (
	everyBackend = `{vendors: {searxng: {}, brave: {}, exa: {}, tavily: {}}, tools: {web_search: {backends: [parallel, brave, exa, tavily, searxng]}}}`
	citing       = "Prices rose (https://example.com/cpi)."
)

func TestWebSearchBillsOnlyTheBackendThatAnswered(t *testing.T) {
	onSurfaces(t, configured(everyBackend), func(s scene) {
		backends := []*vendorsim.Server{s.Parallel, s.Brave, s.Exa, s.Tavily, s.SearXNG}
		for failing, cost := range []float64{0.005, 0.009, 0.011, 0.012, 0.004, 0.004} {
			for _, backend := range backends[:failing] {
				backend.Script(vendorsim.Reply{Status: 500})
			}
			s.Script(turn(webSearch.call()), says("Done."))
			a := s.ask(byHeader("web:search"))
			attempts := s.Generation(a.ID).Get("attempts")
			s.same("the cost and the failed attempts", []any{a.Usage.Cost, len(attempts.Get(`#(status=="failed")#`).Array())}, []any{cost, failing})
			if failing == len(backends) {
				s.same("the result with every backend down", s.results(1)[0].Raw, `{"error":"web_search failed"}`)
				s.counted(a.Response, "web_search=0")
				continue
			}
			s.same("the model got results, and the count", []any{s.results(1)[0].Get("results.0.url").Exists(), a.Usage.Requests("web_search")}, []any{true, int64(1)})
			s.counted(a.Response, "web_search=1")
		}
	}, gt.Whole)
}

func TestWebSearchFailsOverFromASlowOrRateLimitedBackend(t *testing.T) {
	once(t, gt.Options{InMemory: true, Config: `vendors: {searxng: {}, parallel: {calls_per_minute: 1}}`}, func(s scene) {
		s.Parallel.Script(vendorsim.Reply{Hang: true})
		for _, status := range []string{"timeout", "rate_limited"} {
			s.Script(turn(webSearch.call()), says("Done."))
			s.same("the attempts", s.toolAttempts(s.ask(with("web:search")).Response), []string{"parallel web:search " + status + " 0", "searxng web:search ok 0"})
		}
	})
}

func TestTheGatewayEnforcesDomainsAndResultCounts(t *testing.T) {
	once(t, defaults, func(s scene) {
		for parameters, want := range map[string]string{
			`{"allowed_domains":["example.com"]}`: `["CPI","B"]`,
			`{"blocked_domains":["example.com"]}`: `["C"]`,
			`{"max_results":1}`:                   `["CPI"]`,
		} {
			s.Parallel.Script(pages)
			result, _ := s.run(webSearch, parameters)
			s.sameJSON("the results for "+parameters, result.Get("results.#.title"), want)
		}
		result, fee := s.run(webFetch, `{"blocked_domains":["example.com"]}`)
		s.same("a blocked fetch's error, fee and the calls sent", []any{result.Get("error").Exists(), fee, s.Parallel.Count()}, []any{true, 0.0, 3})
	})
}

func TestWebFetchIsBilledAsAFetch(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Parallel.Script(pages)
		s.Script(turn(webFetch.call()), says("Done."))
		a := s.ask(with("web:fetch"))
		s.sameJSON("the page", s.results(1)[0].Get("[url,title,content]"), `["https://example.com/cpi","CPI","Food led the rise."]`)
		s.counted(a.Response, "web_fetch=1")
		s.sameJSON("the attempt", s.Generation(a.ID).Get("attempts.#.[provider,model,cost,server_tool_use]"), `[["parallel","web:fetch",0.001,{"web_fetch_requests":1}]]`)
	})
}

func TestTheBuiltInReaderRefusesLoopback(t *testing.T) {
	private := new(site)
	options := gt.Options{Config: `tools: {web_fetch: {backends: [builtin]}}`, Upstreams: map[string]http.Handler{"site": private}}
	once(t, options, func(s scene) {
		result, _ := s.run(webFetch.given(`{"url":"`+s.Upstream+`/site"}`), `{}`)
		s.has("the result", result.Get("error").Str, "public")
		s.same("the visits", private.visits.Load(), int32(0))
	})
}

func TestAnthropicsSearchWorksOnAnyModel(t *testing.T) {
	const tool = `{"type":"web_search_20250305","name":"web_search","allowed_domains":["example.com"],"max_uses":1}`
	on(t, gt.Messages, defaults, func(s scene) {
		for _, s.Provider = range []gt.Protocol{gt.Chat, gt.Responses} {
			// Claude Code's WebSearch sends the header too.
			r := gt.Request{ServerTools: []string{tool}, Header: []string{"x-tm-tools: tako:search"}}
			s.Parallel.Script(pages)
			s.Script(turn(webSearch.call(), webSearch.call()), says(citing))
			a := s.ask(r)
			s.same("the tools offered", s.last().ToolNames(), []string{"web_search"})
			s.same("the calls", serverCalls(a), []string{"web_search", "web_search"})
			results := a.Get(`content.#(type=="web_search_tool_result")#.content`)
			s.sameJSON("the results", results.Get("0.#.[type,title,url]"),
				`[["web_search_result","CPI","https://example.com/cpi"],["web_search_result","B","https://data.example.com/b"]]`)
			s.sameJSON("the search past the limit", results.Get("1.[type,error_code]"), `["web_search_tool_result_error","max_uses_exceeded"]`)
			s.sameJSON("the citations", a.Get("content.4.citations.#.[type,url,title]"), `[["web_search_result_location","https://example.com/cpi","CPI"]]`)
			s.sameJSON("the count and cost", a.Get("usage.[server_tool_use.web_search_requests,cost]"), `[1,0.005]`)

			s.goOn(r, a)
			s.has("the result sent back", s.results(2)[0].Raw, "Food led the rise.")
			r.Model = "claude-haiku-4-5"
			s.goOn(r, a)
			s.lacks("a turn on Anthropic's own search", string(s.last().Body), "srvtoolu_", "encrypted_")
		}
	})
}

func TestAnthropicsFetchWorksOnAnyModel(t *testing.T) {
	on(t, gt.Messages, defaults, func(s scene) {
		s.Provider = gt.Chat
		s.Parallel.Script(pages)
		s.Script(turn(webFetch.call()), says("Done."))
		a := s.ask(with(anthropicTool("web_fetch_20250910")))
		s.sameJSON("the call and its result", a.Get("content.[0.name,1.type,1.content.type,1.content.url,1.content.content.type,1.content.content.source.data]"),
			`["web_fetch","web_fetch_tool_result","web_fetch_result","https://example.com/cpi","document","Food led the rise."]`)
		s.same("the count", a.Usage.Requests("web_fetch"), int64(1))
	})
}

func TestOpenAIsSearchWorksOnAnyModel(t *testing.T) {
	on(t, gt.Responses, defaults, func(s scene) {
		for _, s.Provider = range []gt.Protocol{gt.Chat, gt.Messages} {
			r := with(`{"type":"web_search","filters":{"allowed_domains":["example.com"]}}`)
			r.Fields = `{"tool_choice":{"type":"web_search"},"include":["reasoning.encrypted_content"]}`
			before := len(s.Model.Requests())
			s.Parallel.Script(pages)
			s.Script(turn(webSearch.call()), says(citing))
			a := s.ask(r)
			s.same("the first choice and the results", []any{s.Turn(before).Choice, s.results(1)[0].Get("results.#").Int()}, []any{"web_search", int64(2)})
			s.sameJSON("the item", a.Get("output.0.[type,status,action.type,action.query]"), `["web_search_call","completed","search","US CPI"]`)
			s.sameJSON("the citations", a.Get(`output.#(type=="message").content.0.annotations`),
				`[{"type":"url_citation","url":"https://example.com/cpi","title":"CPI","start_index":13,"end_index":36}]`)

			s.goOn(r, a)
			s.has("the result sent back", s.results(1)[0].Raw, "Food led the rise.")
			r.Model = "gpt-6-luna"
			s.goOn(r, a)
			s.lacks("a turn on OpenAI's own search", s.last().Get("input").Raw, "web_search_call", "tm1.")
		}
	})
}

// hostedSearch is the surface's own search tool, and a model that cannot run it.
func (s scene) hostedSearch() gt.Request {
	return gt.Request{Model: "chat-model", ServerTools: []string{pick(s, "", anthropicTool("web_search_20250305"), `{"type":"web_search"}`)}}
}

func onHostedSurfaces(t *testing.T, options gt.Options, test func(scene), modes ...gt.Mode) {
	t.Parallel()
	for _, surface := range []gt.Protocol{gt.Messages, gt.Responses} {
		t.Run(string(surface), func(t *testing.T) { on(t, surface, options, test, modes...) })
	}
}

func TestAStandInSearchStreamsLive(t *testing.T) {
	onHostedSurfaces(t, defaults, func(s scene) {
		release := make(chan struct{})
		s.Script(turn(webSearch.call()), turn(modelsim.Text("Prices "), modelsim.Gate(release), modelsim.Text("rose.")))
		stream := s.Open(s.Request(s.hostedSearch()))
		stream.Until("Prices")
		close(release)
		s.same("the calls", serverCalls(stream.Rest().Answer()), []string{"web_search"})
	}, gt.Streamed)
}

func TestARouteThatHasItsOwnSearchKeepsIt(t *testing.T) {
	onHostedSurfaces(t, defaults, func(s scene) {
		r := s.hostedSearch()
		r.Model = pick(s, "", "claude-haiku-4-5", "gpt-6-luna")
		s.Script(turn(modelsim.WebSearch("US CPI"), modelsim.Text("Prices rose.")))
		s.ask(r)
		s.sameJSON("the tools", s.Turns(1)[0].Get("tools"), "["+r.ServerTools[0]+"]")
		s.same("the gateway's searches", s.Parallel.Count(), 0)
	})
}

func TestWithNoBackendMemoryNeverPassesForASearch(t *testing.T) {
	onHostedSurfaces(t, configured(`vendors: {parallel: null}`), func(s scene) {
		s.has("the message", s.refused(with("web:search"), unsupported, "tools"), "not enabled")
		s.has("the message", s.refused(with("web:fetch"), unsupported, "tools"), "not enabled")
		r := s.hostedSearch()
		s.has("the message", s.refused(r, unsupported, "tools"), "search")

		r.Functions = []string{"read"}
		s.Script(says("From memory."))
		dropped := s.ask(r).Meta("x-tm-dropped-params")
		s.same("the drop is named, and the tools", []any{strings.HasPrefix(dropped, "tools[1].web_search"), s.last().ToolNames()}, []any{true, []string{"read"}})
	})
}

func TestAPersonalKeyGetsNoStandInSearch(t *testing.T) {
	onHostedSurfaces(t, defaults, func(s scene) {
		s.as(s.NewUser("ann")).refused(s.hostedSearch(), unsupported, "tools")
	}, gt.Whole)
}

func TestAFallbackRouteNeverAnswersASearchFromMemory(t *testing.T) {
	on(t, gt.Messages, configured(twoRoutes), func(s scene) {
		r := s.hostedSearch()
		r.Model = "both"
		s.Script(modelsim.Fails(529, "Overloaded."))
		s.send(r)
		for _, turn := range s.Model.Requests() {
			s.same("the tools on "+string(turn.Protocol), turn.ToolNames(), []string{"web_search"})
		}
	})
}

func TestAnotherVendorsModelOnMessagesGetsTheStandIn(t *testing.T) {
	on(t, gt.Messages, configured(`models: {glm: {routes: [messages/glm-5.3], price: {input: 1, output: 5}}}`), func(s scene) {
		r := s.hostedSearch()
		r.Model = "glm"
		s.Script(turn(webSearch.call()), says("Done."))
		s.same("the count and the gateway's searches", []int{int(s.ask(r).Usage.Requests("web_search")), s.Parallel.Count()}, []int{1, 1})
	})
}
