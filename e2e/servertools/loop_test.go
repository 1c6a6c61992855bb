package servertools

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

const keptCalling = "the model kept calling server tools after this request's limit; no answer was written"

var readFile = modelsim.Call("read", `{"path":"a.txt"}`)

func limitReached(function string) string {
	return `{"error":"` + function + ` limit for this request reached; continue without it"}`
}

func (s scene) choices() (choices []string) {
	for _, turn := range s.Model.Requests() {
		choices = append(choices, turn.Choice)
	}
	return choices
}

func TestToolChoiceBindsOnlyTheFirstTurn(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		for choice, want := range map[string]string{
			"tako:search": "tako_search", "parallel:search": "parallel_search", "tako_search": "tako_search", "required": "required",
		} {
			s.Script(turn(search("US CPI")), says("Done."))
			s.ask(gt.Request{ServerTools: []string{"tako:search", "parallel:search"}, Choice: choice})
			choices := s.choices()
			s.same("the turns' choices for "+choice, choices[len(choices)-2:], []string{want, "auto"})
		}
	}, gt.Whole)
}

func TestToolChoiceNoneIsKept(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		s.Script(says("From memory."))
		a := s.ask(gt.Request{ServerTools: tako.ServerTools, Choice: "none"})
		s.same("the choices and the cost", []any{s.choices(), a.Usage.Cost}, []any{[]string{"none"}, 0.002})
		s.counted(a.Response, "tako_search=0")
	}, gt.Whole)
}

func TestToolChoiceNoneBillsNoSearchEvenIfTheModelCallsOne(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Script(turn(modelsim.Text("From memory."), search("never run")), turn(search("never run")), says("From memory."))
		r := gt.Request{ServerTools: tako.ServerTools, Choice: "none"}
		s.counted(s.send(r), "tako_search=0")
		s.counted(s.send(r), "tako_search=0")
		s.same("the searches", s.Tako.Count(), 0)
	}, gt.Whole)
}

func TestOneCallAtATimeIsAskedOfEveryTurn(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		const openAI = `{"parallel_tool_calls":false}`
		s.Script(turn(search("US CPI")), says("Done."))
		s.ask(gt.Request{ServerTools: tako.ServerTools, Fields: pick(s, openAI, `{"tool_choice":{"type":"tako:search","disable_parallel_tool_use":true}}`, openAI)})
		want := "[false]"
		if s.Provider == gt.Messages {
			want = "[true]"
		}
		for _, turn := range s.Turns(2) {
			s.sameJSON("the setting", turn.Get("[parallel_tool_calls,tool_choice.disable_parallel_tool_use]"), want)
		}
	}, gt.Whole)
}

func TestAModelThatRefusesAForcedChoiceIsAskedInWords(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Script(turn(search("US CPI")), says("Done."))
		a := s.ask(gt.Request{Model: "claude-sonnet-5-5", ServerTools: tako.ServerTools, Choice: "tako:search"})
		first := s.Turn(0)
		s.same("the first choice", first.Choice, "auto")
		s.has("the prompt", first.System+strings.Join(first.Transcript(), "\n"), "tako_search")
		s.same("the dropped names", a.Dropped(), []string{"tool_choice"})
	})
}

func TestAProviderThatIgnoresNoneGetsNoTools(t *testing.T) {
	onSurfaces(t, configured(`{providers: {zai: {}}, models: {glm: {routes: [zai/glm-5.3], price: {input: 1, output: 5}}}}`), func(s scene) {
		r := takoUpTo(1)
		r.Model = "glm"
		s.Script(turn(search("US CPI")), says("Done."), says("From memory."))
		s.ask(r)
		s.same("the tools after the limit", s.last().ToolNames(), []string{})
		r.Choice = "none"
		s.ask(r)
		s.same("the tools under the client's none", s.last().ToolNames(), []string{})
	}, gt.Whole)
}

func TestAMixedTurnReturnsOnlyTheClientsCalls(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		s.Script(turn(search("first")), turn(search("never run"), readFile.ID("own_1"), search("never run either")))
		a := s.ask(gt.Request{Functions: []string{"read"}, ServerTools: tako.ServerTools})
		s.same("the calls", a.Calls, []modelsim.ToolCall{{ID: "own_1", Name: "read", Arguments: `{"path":"a.txt"}`}})
		s.same("the stop, searches and cost", []any{a.Stop, s.Tako.Count(), a.Usage.Cost}, []any{modelsim.StopCalls, 1, 0.011})
		s.counted(a.Response, "tako_search=1")
		s.lacks("the answer", a.Body, "never run")
	}, allModes...)
}

func TestMaxUsesCountsOverTurnsAndParallelCalls(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		s.Script(turn(search("a"), search("b")), turn(search("c"), search("d")), says("Done."))
		a := s.ask(takoUpTo(3))
		results := s.results(4)
		s.same("the third result has cards", results[2].Get("cards").IsArray(), true)
		s.same("the fourth result", results[3].Raw, limitReached("tako_search"))
		s.same("the searches and cost", []any{s.Tako.Count(), a.Usage.Requests("tako_search"), a.Usage.Cost}, []any{3, int64(3), 0.027})
		s.same("the last turn's tools and choice", []any{s.last().ToolNames(), s.last().Choice}, []any{[]string{"tako_search"}, "none"})
	})
}

func TestEachToolHasItsOwnDefaultLimit(t *testing.T) {
	once(t, defaults, func(s scene) {
		for _, tool := range sevenTools {
			s.Script(turn(slices.Repeat([]modelsim.Part{tool.call()}, tool.maxUses+1)...), says("Done."))
			s.counted(s.ask(byHeader(tool.typ)).Response, fmt.Sprint(tool.function(), "=", tool.maxUses))
			s.same("the result past the limit", s.results(tool.maxUses + 1)[tool.maxUses].Raw, limitReached(tool.function()))
		}
	})
}

func TestFailedAndMalformedCallsCountTowardTheLimit(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Tako.Script(vendorsim.Reply{Status: 500})
		s.Script(turn(search("fails"), modelsim.Call("tako_search", `{"q":1}`), search("one too many")), says("Done."))
		a := s.ask(takoUpTo(2))
		results := s.results(3)
		s.has("the malformed call's result", results[1].Get("error").Str, "query")
		s.same("the third result", results[2].Raw, limitReached("tako_search"))
		s.same("the searches and cost", []any{s.Tako.Count(), a.Usage.Cost}, []any{1, 0.004})
	}, gt.Whole)
}

func TestSpentToolsAreWithdrawnOnlyOnceAllAreSpent(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		s.Script(turn(takoSearch.call()), turn(parallelSearch.call()), turn(readFile))
		a := s.ask(gt.Request{Functions: []string{"read"}, ServerTools: []string{entry("tako:search", `{"max_uses":1}`), entry("parallel:search", `{"max_uses":1}`)}})
		turns := s.Turns(3)
		s.same("the second turn's tools", turns[1].ToolNames(), []string{"read", "tako_search", "parallel_search"})
		s.same("the third turn's tools and choice", []any{turns[2].ToolNames(), turns[2].Choice}, []any{[]string{"read"}, "auto"})
		s.same("the stop", a.Stop, modelsim.StopCalls)
	}, gt.Whole)
}

func TestWithdrawingToolsKeepsBoundThinkingValid(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		r := takoUpTo(1)
		r.Model, r.Functions = "claude-fable-5-1", []string{"read"}
		s.Script(turn(modelsim.Reasoning("I should search."), search("US CPI")), says("Done."))
		s.same("the answer", s.ask(r).Text, "Done.")
		s.same("the last turn's tools", s.Turns(2)[1].ToolNames(), []string{"read"})
	})
}

func TestAModelThatNeverAnswersIsA502(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Model.Handle(func(*modelsim.Request) modelsim.Step { return turn(modelsim.Text("\n"), search("again")) })
		resp := s.send(with(entry("tako:search", `{"max_uses":2}`), entry("parallel:search", `{"max_uses":1}`)))
		s.failedForGood(resp, http.StatusBadGateway, "gateway_error", keptCalling)
		s.Turns(2 + 1 + 1)
		s.counted(resp, "tako_search=2, parallel_search=0")
		s.spent(0.022)
	}, allModes...)
}

func TestTextInTheLastTurnIsTheAnswer(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		s.Script(turn(search("first")), turn(modelsim.Text("Enough."), search("never run")))
		a := s.ask(takoUpTo(1))
		s.same("the text, stop, calls and searches", []any{a.Text, a.Stop, len(a.Calls), s.Tako.Count()}, []any{"Enough.", modelsim.StopEnd, 0, 1})
	}, allModes...)
}

func TestATurnCutShortRunsNoServerCall(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		for _, stop := range []modelsim.Stop{modelsim.StopLength, modelsim.StopFilter} {
			s.Script(turn(modelsim.Text("Looking."), search("never run")).Stopping(stop), turn(readFile, search("never run")).Stopping(stop))
			r := gt.Request{Functions: []string{"read"}, ServerTools: tako.ServerTools}
			a := s.ask(r)
			s.same("the text, stop and calls", []any{a.Text, a.Stop, len(a.Calls)}, []any{"Looking.", stop, 0})
			s.lacks("the answer", a.Body, "never run")
			a = s.ask(r)
			s.same("the stop and calls with one of the client's", []any{a.Stop, len(a.Calls)}, []any{stop, 1})
		}
		s.same("the searches", s.Tako.Count(), 0)
	}, allModes...)
}

func TestCallsOfOneTurnRunTogetherAndKeepTheirOrder(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		release := make(chan struct{})
		s.Tako.Script(vendorsim.Reply{Wait: release})
		s.Script(turn(takoSearch.call(), parallelSearch.call()), says("Done."))
		stream := s.Open(s.Request(with("parallel:search", "tako:search")))
		gt.Eventually(s.t, "Parallel to answer while Tako has not", func() bool { return s.Parallel.Count() == 1 && s.Parallel.InFlight() == 0 })
		close(release)
		a := stream.Rest().Answer()
		results := s.results(2)
		s.same("Tako's result comes first", []bool{results[0].Get("cards").Exists(), results[1].Get("results").Exists()}, []bool{true, true})
		s.same("the calls shown", serverCalls(a), pick(s, nil, []string{"tako_search", "parallel_search"}, []string{"tako_search", "parallel_search"}))
	}, gt.Streamed, gt.Live)
}

func serverCalls(a *gt.Answer) (names []string) {
	for _, call := range a.ServerCalls {
		names = append(names, call.Name)
	}
	return names
}

func TestOnlyUnsafeOrRepeatedCallIDsAreReplaced(t *testing.T) {
	made := regexp.MustCompile(`^call_[0-9a-f]{24}$`)
	onPairings(t, defaults, func(s scene) {
		s.Script(turn(search("a").ID("Kept_id-1"), search("b").ID("functions.tako:0")),
			turn(readFile.ID("Kept_id-1"), readFile.ID("a b"), readFile.ID("own_1")))
		a := s.ask(gt.Request{Functions: []string{"read"}, ServerTools: tako.ServerTools})
		var ids []string
		for _, call := range append(s.last().Calls(), a.Calls...) {
			ids = append(ids, made.ReplaceAllString(call.ID, "made"))
		}
		s.same("the ids", ids, []string{"Kept_id-1", "made", "made", "made", "own_1"})
	})
}

func TestEveryTurnCarriesTheRequestsFieldsAndListedHeaders(t *testing.T) {
	carried := []string{
		"anthropic-beta: effort-2025-11-24", "x-tm-auto-cache: false", "x-session-id: s1", "x-session-affinity: a1",
		"x-claude-code-session-id: c1", "User-Agent: agent/1.0",
	}
	onSurfaces(t, defaults, func(s scene) {
		s.Script(turn(search("US CPI")), says("Done."))
		s.ask(gt.Request{
			System: "Be brief.",
			Fields: pick(s, `{"max_tokens":300,"temperature":0.5,"response_format":{"type":"json_schema","json_schema":{"name":"a","schema":{"type":"object"}}}}`,
				`{"max_tokens":300,"temperature":0.5}`, `{"max_output_tokens":300,"metadata":{"k":"v"}}`),
			Header: append([]string{"x-tm-tools: tako:search", "x-api-key: " + s.Key, "Cookie: private", "X-Other: private"}, carried...),
		})
		for _, turn := range s.Turns(2) {
			for _, line := range carried {
				name, value, _ := strings.Cut(line, ": ")
				s.same(name, turn.Header.Get(name), value)
			}
			s.lacks("the turn's headers", fmt.Sprint(turn.Header), s.Key, "private", "tako:search")
			s.same("the limit and system prompt", []any{turn.MaxTokens, turn.System}, []any{int64(300), "Be brief."})
			s.sameJSON("the other fields", turn.Get(`[temperature,response_format.type,metadata.k]`), pick(s, `[0.5,"json_schema"]`, `[0.5]`, `["v"]`))
		}
	})
}

func TestAFailedTurnEndsTheRequestAndEarlierSearchesStayBilled(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		s.Script(turn(search("US CPI")), modelsim.Fails(429, "Slow down.").WithHeader("Retry-After", "7"))
		resp := s.send(tako)
		code := resp.Failure().Code
		s.failedForGood(resp, http.StatusTooManyRequests, code, "Slow down.")
		s.counted(resp, "tako_search=1")
		s.spent(0.009)
		if resp.Streamed() {
			s.same("the paid calls shown before the error", serverCalls(resp.Fold()), pick(s, nil, []string{"tako_search"}, []string{"tako_search"}))
		} else {
			s.same("Retry-After", resp.Header.Get("Retry-After"), "7")
		}
	}, allModes...)
}

func TestAFailureBeforeAnyCallMayBeRetried(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Script(modelsim.Fails(503, "Busy."))
		resp := s.send(tako)
		failure := resp.Failure()
		s.same("the message and x-should-retry", []string{failure.Message, resp.Header.Get("x-should-retry")}, []string{"Busy.", ""})
		if resp.Streamed() {
			s.same("the form that clients retry", pick(s, failure.Type, failure.Type, failure.Code), pick(s, "server_error", "api_error", "server_error"))
			s.lacks("the stream", resp.Body, "content_block")
		} else {
			s.same("the status", resp.Status, http.StatusServiceUnavailable)
		}
		s.spent(0)
	})
}

func TestAProviderThatRefusesTheOperatorsKeyIsA502(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Script(modelsim.Fails(401, "Incorrect API key: "+gt.ProviderKey))
		resp := s.send(tako)
		s.failedForGood(resp, http.StatusBadGateway, "gateway_error", "operator's")
		s.lacks("the error", resp.Body, gt.ProviderKey)
	})
}
