package servertools

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// run has the model call a tool once. It returns what the model saw, and the call's fee.
func (s scene) run(tool serverTool, parameters string) (gjson.Result, float64) {
	s.t.Helper()
	s.Script(turn(tool.call()).Using(modelsim.Usage{Input: 1}), says("Done."))
	a := s.ask(with(entry(tool.typ, parameters)))
	return s.results(1)[0], s.Generation(a.ID).Get("attempts.0.cost").Num
}

func (t serverTool) given(arguments string) serverTool {
	t.arguments = arguments
	return t
}

func TestTakoIsSentOnlyTheQueryAndTheSettings(t *testing.T) {
	once(t, defaults, func(s scene) {
		const sent = "{query,effort,variable_cost,\"sources\":sources.{data,\"web\":web.{count,include_contents}}}"
		s.run(takoSearch, `{}`)
		s.sameJSON("the fields", sentTo(s.Tako).Get("@keys.#"), "4")
		s.sameJSON("the defaults", sentTo(s.Tako).Get(sent), `{"query":"US CPI","effort":"fast","variable_cost":false,
			"sources":{"data":{"count":3,"include_contents":false},"web":{"count":3,"include_contents":false}}}`)

		s.run(takoSearch.given(`{"query":"US CPI","effort":"deep","variable_cost":true}`), `{"sources":["data"],"count":5,"effort":"instant"}`)
		s.sameJSON("the settings, which the model cannot change", sentTo(s.Tako),
			`{"query":"US CPI","effort":"instant","variable_cost":false,"sources":{"data":{"count":5,"include_contents":false}}}`)
	})
}

func TestVendorsAndLogsLearnNothingPrivate(t *testing.T) {
	once(t, defaults, func(s scene) {
		s.Tako.Script(vendorsim.Reply{Body: takoReply}, vendorsim.Reply{Status: 400, Body: `{"error_message":"bad query: US CPI"}`})
		s.Script(turn(takoSearch.call(), parallelSearch.call()), turn(takoSearch.call()), says("Done."))
		a := s.ask(gt.Request{ServerTools: []string{"tako:search", "parallel:search"}, Header: []string{"x-session-id: my-session", "User-Agent: my-agent"}})
		for _, call := range append(s.Tako.Calls(), s.Parallel.Calls()...) {
			s.same("the vendor's key", call.Header.Get("x-api-key"), gt.VendorKey)
			s.lacks("the call", fmt.Sprint(call), gt.Question, s.Key, "acme", "my-session", "my-agent")
		}
		s.lacks("the process log and the ledger", s.Log.String()+s.Usage().Raw+s.Generation(a.ID).Raw, "US CPI", "widget", "Examplia", gt.Question, gt.VendorKey, s.Key)
	})
}

func TestParallelIsSentTheModeAndBilledByIt(t *testing.T) {
	once(t, configured(`vendors: {parallel: {search_modes: [turbo, fast, basic, advanced]}}`), func(s scene) {
		for _, tt := range []struct {
			tool                   serverTool
			parameters, path, sent string
			fee                    float64
		}{
			{parallelSearch, `{}`, "/v1/search", `["fast",5]`, 0.001},
			{parallelSearch, `{"mode":"turbo","max_results":10}`, "/v1/search", `["turbo",10]`, 0.001},
			{parallelSearch, `{"mode":"basic"}`, "/v1/search", `["basic",5]`, 0.005},
			{parallelSearch, `{"mode":"advanced"}`, "/v1/search", `["advanced",5]`, 0.005},
			{imageSearch, `{}`, "/v1/images/search", `["fast",10]`, 0.001},
			{imageSearch, `{"mode":"advanced","max_results":20}`, "/v1/images/search", `["advanced",20]`, 0.005},
			{placeSearch, `{}`, "/v1/places/search", `["fast",10]`, 0.001},
			{placeSearch, `{"mode":"advanced","max_results":20}`, "/v1/places/search", `["advanced",20]`, 0.005},
			{decisions, `{}`, "/v1/decisions", `[]`, 0.001},
			{research, `{}`, "/v1/responses", `["low"]`, 0.01},
			{research.given(`{"question":"Why?","effort":"medium"}`), `{"max_uses":2}`, "/v1/responses", `["medium"]`, 0.05},
			{research.given(`{"question":"Why?","effort":"medium"}`), `{"max_effort":"low","max_uses":3}`, "/v1/responses", `["low"]`, 0.01},
		} {
			what := tt.tool.typ + " with " + tt.parameters
			_, fee := s.run(tt.tool, tt.parameters)
			calls := s.Parallel.Calls()
			s.same("the path and fee of "+what, []any{calls[len(calls)-1].Path, fee}, []any{tt.path, tt.fee})
			s.sameJSON("the settings of "+what, sentTo(s.Parallel).Get("[mode,advanced_settings.max_results,reasoning.effort]"), tt.sent)
			s.lacks(what, sentTo(s.Parallel).Raw, "fetch_policy", "full_content", "session_id", "client_model")
		}
	})
}

func TestWhatTheModelSeesOfParallelsReplies(t *testing.T) {
	const (
		noise = `"search_id":"s1","session_id":"s2","warnings":[{"type":"w","message":"m"}],`
		page  = `{"url":"https://example.com/a","title":"A","publish_date":"2026-10-02","excerpts":["Text."]}`
		image = `{"title":"Light","image_url":"https://example.com/l.jpg","source_page_url":"https://example.com/l","width":1600,"height":null}`
		cited = `"url":"https://example.com/about","title":"About"`
	)
	researched := func(effort string) string {
		return `{"id":"r1","status":"completed","reasoning":{"effort":"` + effort + `"},"output":[{"type":"message","role":"assistant",
			"content":[{"type":"output_text","text":"Ada.","annotations":[{"type":"url_citation",` + cited + `}]}]}]}`
	}
	once(t, defaults, func(s scene) {
		for _, tt := range []struct {
			tool        serverTool
			reply, want string
			fee         float64
		}{
			{parallelSearch, `{` + noise + `"results":[` + page + `,{"url":"ftp://example.com/b","excerpts":["No."]}]}`, `{"results":[` + page + `]}`, 0.001},
			{
				extract.given(`{"urls":["https://example.com/a","https://example.com/404","https://example.com/c","https://example.com/d"]}`),
				`{` + noise + `"usage":[{"name":"sku_extract_excerpts","count":1}],"results":[` + page + `],
					"errors":[{"url":"https://example.com/404","error_type":"fetch_error","http_status_code":404,"content":"A body."}]}`,
				`{"results":[` + page + `],"errors":[{"url":"https://example.com/404","error_type":"fetch_error"}],"not_read":["https://example.com/d"]}`, 0.001,
			},
			{imageSearch, `{` + noise + `"results":[` + image + `,{"title":"No","image_url":"data:,x","source_page_url":"https://example.com"}]}`, `{"results":[` + image + `]}`, 0.001},
			{
				placeSearch, `{` + noise + `"results":[{"name":"Bakery","rating":"great","description":"Dropped."}]}`,
				`{"results":[{"name":"Bakery","url":null,"address":null,"phone":null,"latitude":null,"longitude":null,"distance_km":null,
					"rating":"great","price_level":null,"opening_hours":null,"timezone":null,"open_now":null}]}`, 0.001,
			},
			{
				decisions, `{"decision_id":"d1","usage":{"input_tokens":9},"answers":{"hiring":{"type":"refusal"}},"citations":[{` + cited + `,"excerpts":["No."]}]}`,
				`{"answers":{"hiring":{"type":"refusal"}},"citations":[{` + cited + `}]}`, 0.001,
			},
			{research.given(`{"question":"Who?","effort":"medium"}`), researched("low"), `{"answer":"Ada.","citations":[{` + cited + `}],"effort":"low"}`, 0.01},
			{research, researched("medium"), `{"answer":"Ada.","citations":[{` + cited + `}],"effort":"low"}`, 0.01},
			{research, `{"id":"r1","status":"incomplete","output":[]}`, `{"error":"parallel_research failed"}`, 0},
		} {
			s.Parallel.Script(vendorsim.Reply{Body: tt.reply})
			result, fee := s.run(tt.tool, `{}`)
			s.sameJSON(tt.tool.typ+"'s result", result, tt.want)
			s.same(tt.tool.typ+"'s fee", fee, tt.fee)
		}
	})
}

func TestResultsAreCutToTheirLimits(t *testing.T) {
	long := strings.Repeat("é", 5000)
	repeated := func(item string) string { return "[" + strings.Repeat(item+",", 4) + item + "]" }
	once(t, defaults, func(s scene) {
		s.Tako.Script(vendorsim.Reply{Body: `{"request_id":"r","cards":` + repeated(`{"title":"T","description":"`+long[:2000]+`"}`) +
			`,"web_results":` + repeated(`{"title":"T","url":"https://example.com","snippet":"`+long+`"}`) + `}`})
		s.Parallel.Script(vendorsim.Reply{Body: `{"results":[{"url":"https://example.com","excerpts":["` + long + `"]}]}`},
			vendorsim.Reply{Body: `{"results":` + repeated(`{"url":"https://example.com","excerpts":["`+long+`"]}`) + `}`})

		result, _ := s.run(takoSearch, `{"count":5}`)
		s.same("a snippet's characters", utf8.RuneCountInString(result.Get("web_results.0.snippet").Str), 1000)
		s.same("Tako's result is valid, fits, and lost its last results",
			[]bool{gjson.Valid(result.Raw), len(result.Raw) <= 16384, result.Get("web_results.#").Int() < 5}, []bool{true, true, true})
		result, _ = s.run(parallelSearch, `{}`)
		s.same("an excerpt's characters", utf8.RuneCountInString(result.Get("results.0.excerpts.0").Str), 4000)
		result, _ = s.run(parallelSearch, `{}`)
		s.same("Parallel's result is valid, fits, and kept its results",
			[]any{gjson.Valid(result.Raw), len(result.Raw) <= 16384, result.Get("results.#").Int()}, []any{true, true, int64(5)})
	})
}

func TestBadArgumentsTellTheModelWhatToFixAndCostNothing(t *testing.T) {
	const question = `{"name":"same","type":"noul","instructions":"Is it?"}`
	onPairings(t, defaults, func(s scene) {
		cases := map[serverTool]string{
			takoSearch.given(`{"query":" "}`):                                                "query",
			extract.given(`{"urls":["example.com/a"]}`):                                      "http",
			placeSearch.given(`{"query":"bakery"}`):                                          "location",
			placeSearch.given(`{"query":"bakery","latitude":91,"longitude":0}`):              "latitude",
			decisions.given(`{"state":"x","questions":[` + question + `,` + question + `]}`): "same",
		}
		if s.Provider != gt.Messages {
			cases[takoSearch.given(`{"query":"US`)] = "JSON"
		}
		for tool, hint := range cases {
			result, fee := s.run(tool, `{}`)
			s.has("the result of "+tool.arguments, result.Get("error").Str, hint)
			s.same("the fee and the calls sent", []any{fee, s.Tako.Count() + s.Parallel.Count()}, []any{0.0, 0})
		}
	}, gt.Streamed)
}

// site is a web server that counts its visits.
type site struct{ visits atomic.Int32 }

func (s *site) ServeHTTP(http.ResponseWriter, *http.Request) { s.visits.Add(1) }

func TestALinkInAResultIsNeverOpened(t *testing.T) {
	linked := new(site)
	once(t, gt.Options{Upstreams: map[string]http.Handler{"site": linked}}, func(s scene) {
		link := s.Upstream + "/site"
		s.Tako.Script(vendorsim.Reply{Body: fmt.Sprintf(`{"request_id":"r","cards":[{"title":"T","image_url":%q}],"web_results":[{"title":"T","url":%[1]q}]}`, link)})
		result, _ := s.run(takoSearch, `{}`)
		s.same("the link and its visits", []any{result.Get("web_results.0.url").Str, linked.visits.Load()}, []any{link, int32(0)})
	})
}
