package servertools

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

const (
	cardFields = `"title":"Examplia Inflation","webpage_url":"https://example.com/card/1","embed_url":"https://example.com/embed/1",` +
		`"image_url":"https://example.com/1.png"`
	cardShown = cardFields + `,"source_names":["Statistics Office"],"coverage_end":"2026-09"`
	webResult = `"title":"September prices","url":"https://example.org/cpi","snippet":"Food led the rise.","publish_date":null`

	takoReply = `{"request_id":"req-1","usage":{"total_cost_usd":0.5},"web_results":[{` + webResult + `,"source_name":"Example"}],"cards":[{` + cardFields +
		`,"card_id":"c1","description":"Up 2.4%.","relevance":"High","data_freshness":{"coverage_end":"2026-09"},` +
		`"sources":[{"source_name":"Statistics Office","source_index":"data"}]}]}`
	takoResult = `{"cards":[{` + cardShown + `,"description":"Up 2.4%."}],"web_results":[{` + webResult + `}]}`
)

// searchOnce asks for an answer of two turns that use the cache. They cost
// $0.00225 and $0.000825, and the search $0.007.
func (s scene) searchOnce(r gt.Request) *gt.Answer {
	s.t.Helper()
	s.Tako.Script(vendorsim.Reply{Body: takoReply})
	s.Script(turn(search("US CPI").ID("toolu_01")).Using(modelsim.Usage{Input: 100, CacheWrite: 1600, Output: 30, Reasoning: 10}),
		says("Prices rose.").Using(modelsim.Usage{Input: 40, CacheRead: 1600, CacheWrite: 260, Output: 60, Reasoning: 5}))
	return s.ask(r)
}

func openAIUsage(model, in, out string) string {
	counts := func(prompt, cached, written, output, reasoning int) string {
		return fmt.Sprintf(`"%[1]s":%[3]d,"%[1]s_details":{"cached_tokens":%[4]d,"cache_write_tokens":%[5]d},"%[2]s":%[6]d,"%[2]s_details":{"reasoning_tokens":%[7]d}`,
			in, out, prompt, cached, written, output, reasoning)
	}
	return fmt.Sprintf(`{%s,"total_tokens":1990,"cost":0.010075,"server_tool_use":{"tako_search_requests":1},"server_tool_turns":[{"model":%q,%s},{"model":%[2]q,%[4]s}]}`,
		counts(1900, 1600, 260, 90, 15), model, counts(1700, 0, 1600, 30, 10), counts(1900, 1600, 260, 60, 5))
}

func TestTheAnswerOnEachSurface(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		a := s.searchOnce(tako)
		model := gt.ModelOn(s.Provider)
		s.same("the model, provider and dropped names", []any{a.Model, a.Meta("x-tm-provider"), a.Dropped()}, []any{model, string(s.Provider), []string{}})
		s.counted(a.Response, "tako_search=1")
		s.sameJSON("what the model saw", s.results(1)[0], takoResult)
		switch s.Surface {
		case gt.Chat:
			s.sameJSON("the choices", a.Get("choices.#.{index,finish_reason,message}"),
				`[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Prices rose.","tako":{"cards":[{`+cardShown+`}]}}}]`)
			s.sameJSON("the usage", a.Usage.JSON, openAIUsage(model, "prompt_tokens", "completion_tokens"))
		case gt.Messages:
			s.sameJSON("the content", a.Get("content"), `[{"type":"server_tool_use","id":"srvtoolu_toolu_01","name":"tako_search","input":{"query":"US CPI"}},
				{"type":"tako_search_tool_result","tool_use_id":"srvtoolu_toolu_01","content":`+takoResult+`},{"type":"text","text":"Prices rose."}]`)
			const counts = "input_tokens,output_tokens,cache_read_input_tokens,cache_creation_input_tokens"
			s.sameJSON("the sums", a.Get("usage.["+counts+",cost,server_tool_use.tako_search_requests]"), `[140,90,1600,1860,0.010075,1]`)
			s.sameJSON("the iterations", a.Get("usage.iterations.#.[type,"+counts+"]"), `[["message",100,30,0,1600],["message",40,60,1600,260]]`)
			s.same("the stop reason", a.Get("stop_reason").Str, "end_turn")
		case gt.Responses:
			s.sameJSON("the output", a.Get("output.#.{type,status,action}"),
				`[{"type":"tako_search_call","status":"completed","action":{"type":"search","query":"US CPI"}},{"type":"message","status":"completed"}]`)
			s.same("the item's id starts with ts_", strings.HasPrefix(a.Get("output.0.id").Str, "ts_"), true)
			s.sameJSON("the cards", a.Get("tako"), `{"cards":[{`+cardShown+`}]}`)
			s.sameJSON("the usage", a.Usage.JSON, openAIUsage(model, "input_tokens", "output_tokens"))
		}
	})
}

func TestCardsAreOnePerTitleAndAtMostTwenty(t *testing.T) {
	once(t, defaults, func(s scene) {
		var want []string
		for i := range 8 {
			titles := []string{"Shared", fmt.Sprint("A", i), fmt.Sprint("B", i), fmt.Sprint("C", i)}
			want = append(want, titles[min(i, 1):]...)
			s.Tako.Script(cards(titles...))
			s.Script(turn(search("more")))
		}
		s.Script(says("Done."))
		s.same("the cards", s.ask(with(entry("tako:search", `{"max_uses":8,"count":4}`))).Cards, want[:20])
	})
}

func TestCardsArePresentOnlyAfterASuccessfulSearch(t *testing.T) {
	for _, surface := range []gt.Protocol{gt.Chat, gt.Responses} {
		t.Run(string(surface), func(t *testing.T) {
			on(t, surface, defaults, func(s scene) {
				path := pick(s, "choices.0.message.tako", "", "tako")
				s.Tako.Script(vendorsim.Reply{Status: 500}, cards())
				s.Script(turn(search("fails"), parallelSearch.call()), says("Done."), turn(search("finds nothing")), says("Done."))
				s.same("tako after a failure", s.ask(with("tako:search", "parallel:search")).Get(path).Raw, "")
				a := s.ask(tako)
				s.sameJSON("tako after an empty success", a.Get(path), `{"cards":[]}`)
				s.same("the cost of an empty search", a.Usage.Cost, 0.011)
			})
		})
	}
}

func TestAllSevenToolsInOneRequest(t *testing.T) {
	called := []serverTool{research, placeSearch, takoSearch, decisions, extract, parallelSearch, imageSearch}
	onPairings(t, defaults, func(s scene) {
		var (
			r     gt.Request
			parts []modelsim.Part
			names []string
		)
		for _, tool := range called {
			r.ServerTools, parts, names = append(r.ServerTools, tool.typ), append(parts, tool.call()), append(names, tool.function())
		}
		s.Script(turn(parts[:4]...), turn(parts[4:]...), says("Done."))
		a := s.ask(r)
		s.counted(a.Response, "tako_search=1, parallel_search=1, parallel_extract=1, parallel_image_search=1, parallel_place_search=1, parallel_decisions=1, parallel_research=1")
		s.same("the cost", a.Usage.Cost, 0.029)
		s.same("the calls shown", serverCalls(a), pick(s, nil, names, names))
		generation, results := s.Generation(a.ID), s.results(7)
		s.same("the ledger's total", generation.Get("total_cost").Num, 0.029)
		for i, tool := range called {
			s.same(tool.typ+"'s count", a.Usage.Requests(tool.function()), int64(1))
			vendor, _, _ := strings.Cut(tool.typ, ":")
			units := `{"web_search_requests":1}`
			if tool == extract {
				units = `{"web_fetch_requests":2}`
			}
			s.sameJSON(tool.typ+"'s attempt",
				generation.Get(`attempts.#(model=="`+tool.typ+`").[provider,status,prompt_tokens,completion_tokens,cost,server_tool_fee_usd,server_tool_use]`),
				fmt.Sprintf(`[%q,"ok",0,0,%[2]g,%[2]g,%s]`, vendor, tool.price, units))
			switch {
			case s.Surface == gt.Messages:
				s.sameJSON(tool.typ+"'s input", a.ServerCalls[i].Input, tool.arguments)
				s.sameJSON(tool.typ+"'s result block", a.Get(`content.#(type=="`+tool.function()+`_tool_result").content`), results[i].Raw)
			case s.Surface == gt.Responses && tool.action != "":
				s.sameJSON(tool.typ+"'s action", a.ServerCalls[i].Input, tool.action)
			}
		}
	})
}

func TestAFailedCallIsShownAndNotBilled(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		failures := []vendorsim.Reply{{Status: 401}, {Status: 500}, {Body: "<html>"}, {Drop: true}}
		for i, tool := range slices.Concat(sevenTools, slices.Repeat([]serverTool{takoSearch}, 3)) {
			s.vendorOf(tool).Script(failures[i%len(failures)])
			s.Script(turn(tool.call()), says("No data."))
			a, name := s.ask(with(tool.typ)), tool.function()
			s.same("what the model saw", s.results(1)[0].Raw, `{"error":"`+name+` failed"}`)
			s.counted(a.Response, name+"=0")
			s.same("the text and cost", []any{a.Text, a.Usage.Cost}, []any{"No data.", 0.004})
			s.same("the attempts", s.toolAttempts(a.Response), []string{strings.Split(tool.typ, ":")[0] + " " + tool.typ + " failed 0"})
			switch s.Surface {
			case gt.Messages:
				s.sameJSON("the result block", a.Get("content.1.content"), `{"type":"`+name+`_tool_result_error","error":"`+name+` failed"}`)
			case gt.Responses:
				s.sameJSON("the item", a.Get("output.0.[type,status]"), `["`+name+`_call","failed"]`)
			}
		}
	})
}

func dataEvents(r *gt.Response) []gt.Event {
	return slices.DeleteFunc(slices.Clone(r.Events), func(e gt.Event) bool { return e.Data == "" })
}

func TestAChatStreamIsFourEvents(t *testing.T) {
	on(t, gt.Chat, defaults, func(s scene) {
		events := dataEvents(s.searchOnce(tako).Response)
		if len(events) != 4 {
			s.t.Fatalf("got %d events, want 4: %v", len(events), events)
		}
		s.sameJSON("the first event", events[0].Get("choices"),
			`[{"index":0,"delta":{"role":"assistant","content":"Prices rose.","tako":{"cards":[{`+cardShown+`}]}},"finish_reason":null}]`)
		s.sameJSON("the second", events[1].Get("choices"), `[{"index":0,"delta":{},"finish_reason":"stop"}]`)
		s.sameJSON("the third", events[2].Get("[choices,usage.cost,usage.server_tool_use]"), `[[],0.010075,{"tako_search_requests":1}]`)
		s.same("the fourth", events[3].Data, "[DONE]")

		s.Script(turn(readFile))
		delta := dataEvents(s.ask(gt.Request{Functions: []string{"read"}, ServerTools: tako.ServerTools}).Response)[0].Get("choices.0.delta")
		s.same("a delta's call and content", []any{delta.Get("tool_calls.0.function.name").Str, delta.Get("content").Type}, []any{"read", gjson.Null})
	}, gt.Streamed)
}

func TestIncludeUsageFalseLeavesOnlyTheTrailer(t *testing.T) {
	on(t, gt.Chat, defaults, func(s scene) {
		a := s.searchOnce(gt.Request{ServerTools: tako.ServerTools, Fields: `{"stream_options":{"include_usage":false}}`})
		s.lacks("the stream", a.Body, `"usage"`, "tako_search_requests")
		s.same("the trailer", a.Trailer.Get("x-tm-server-tools"), "tako_search=1")
		s.spent(0.010075)
	}, gt.Streamed, gt.Live)
}

func TestReportsAreHeadersWhenWholeAndTrailersWhenStreamed(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		r := gt.Request{ServerTools: tako.ServerTools, Model: pick(s, "messages-model", "chat-model", "messages-model")}
		dropped := pick(s, "seed", "top_k", "top_logprobs")
		r.Fields = `{"` + dropped + `":3}`
		for _, last := range []modelsim.Step{says("Done."), modelsim.Fails(500, "Broken.")} {
			s.Script(turn(search("US CPI")), last)
			resp := s.send(r)
			used, unused := resp.Header, resp.Trailer
			if s.Mode != gt.Whole {
				used, unused = unused, used
			}
			for name, want := range map[string]string{
				"x-tm-server-tools": "tako_search=1", "x-tm-provider": strings.TrimSuffix(r.Model, "-model"), "x-tm-dropped-params": dropped,
			} {
				s.same(name, []string{used.Get(name), unused.Get(name)}, []string{want, ""})
			}
		}
	}, allModes...)
}
