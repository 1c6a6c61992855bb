package servertools

import (
	"net/http"
	"strings"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// Each piece must arrive while the step after it is still held back.
func TestLiveTokensAndCallsArriveAsTheyHappen(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		next := make(chan struct{})
		wait := modelsim.Gate(next)
		s.Tako.Script(vendorsim.Reply{Body: takoReply, Wait: next})
		s.Script(turn(modelsim.Reasoning("Pondering."), wait, modelsim.Text("Looking."), wait, search("US CPI")),
			turn(wait, modelsim.Reasoning("Reading."), wait, modelsim.Text("Prices "), wait, modelsim.Text("rose.")))
		stream := s.Open(s.Request(tako))
		result := pick(s, "Examplia", "tako_search_tool_result", `"tako_search_call","status":"completed"`)
		for _, piece := range []string{"Pondering.", "Looking.", "US CPI", result, "Reading.", "Prices"} {
			stream.Until(piece)
			next <- struct{}{}
		}
		a := stream.Rest().Answer()
		s.same("the words", strings.ReplaceAll(a.Text, "\n", ""), "Looking.Prices rose.")
		s.same("the stop, cost and cards", []any{a.Stop, a.Usage.Cost, len(a.Cards)}, []any{modelsim.StopEnd, 0.011, pick(s, 1, 0, 1)})
		s.same("the trailer", a.Trailer.Get("x-tm-server-tools"), "tako_search=1")
	}, gt.Live)
}

func TestTheHeaderOverridesTheConfiguredWayToStream(t *testing.T) {
	onSurfaces(t, gt.Options{InMemory: true, Config: "stream: live"}, func(s scene) {
		s.refused(gt.Request{ServerTools: tako.ServerTools, Header: []string{"x-tm-stream: fast"}}, invalid, "x-tm-stream")
		for header, want := range map[string]int{"": 0, " whole": 5, " LIVE": 0} {
			s.Script(turn(modelsim.Text("Prices "), modelsim.Pause(5*time.Second), modelsim.Text("rose.")))
			stream := s.Open(s.Request(gt.Request{ServerTools: tako.ServerTools, Header: []string{"x-tm-stream:" + header}}))
			s.same("the first word's delay with x-tm-stream:"+header, seconds(stream.Until("Prices").At), want)
			stream.Rest().Answer()
		}
		s.same("a request without stream is streamed", s.Ask(gt.Request{Surface: s.Surface, ServerTools: tako.ServerTools}).Streamed(), false)
	}, gt.Streamed)
}

func TestLiveLimitsSilenceAndNotLength(t *testing.T) {
	onPairings(t, fakeClock, func(s scene) {
		pause := modelsim.Pause(140 * time.Second)
		s.Script(turn(modelsim.Text("One "), pause, search("US CPI")), turn(pause, modelsim.Text("two "), pause, modelsim.Text("three.")))
		a := s.ask(tako)
		s.same("a long answer's time", seconds(a.Took), 420)
		for i, e := range a.Events[1:] {
			if gap := seconds(e.At - a.Events[i].At); gap > 10 {
				s.t.Errorf("nothing was sent for %d seconds before %v", gap, e.At)
			}
		}

		s.Script(turn(search("US CPI")), turn(modelsim.Pause(20*time.Second), modelsim.Text("Prices "), modelsim.Hang()))
		resp := s.send(tako)
		s.failedForGood(resp, http.StatusGatewayTimeout, "gateway_error", "150 seconds")
		s.same("a silent answer's time", seconds(resp.Took), 170)
		s.counted(resp, "tako_search=1")
	}, gt.Live)
}

func TestALiveStreamThatBreaksEndsInAnError(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		for _, ending := range []modelsim.Part{modelsim.Cut(), modelsim.Close(), modelsim.Error(500, "Broken.")} {
			s.Script(turn(search("US CPI")), turn(modelsim.Text("Prices "), ending))
			resp := s.send(tako)
			s.failedForGood(resp, http.StatusBadGateway, resp.Failure().Code, "")
			s.counted(resp, "tako_search=1")
		}
	}, gt.Live)
}

func TestClaudeCodeIsShownProgressThatTheModelNeverSees(t *testing.T) {
	claudeCode := gt.Request{ServerTools: tako.ServerTools, Header: []string{"User-Agent: claude-cli/2.1.328 (external, cli)"}}
	on(t, gt.Messages, defaults, func(s scene) {
		s.same("another client's text", s.searchOnce(tako).Text, "Prices rose.")
		a := s.searchOnce(claudeCode)
		if s.Mode != gt.Live {
			s.same("the text when not live", a.Text, "Prices rose.")
			return
		}
		s.sameJSON("the blocks", a.Get("content.#.type"), `["text","server_tool_use","tako_search_tool_result","text"]`)
		s.has("the line of progress", a.Get("content.0.text").Str, "Tako", "US CPI")
		for _, provider := range gt.Protocols {
			s.Provider = provider
			s.goOn(claudeCode, a)
			s.same("the conversation with the tool on", s.outline(), withSearch)
			s.goOn(gt.Request{}, a)
			s.same("the conversation with the tool off", s.outline(), withoutSearch)
		}
	}, allModes...)
}

func TestCodexIsShownProgressAsABoldSummary(t *testing.T) {
	on(t, gt.Responses, defaults, func(s scene) {
		s.same("the summary", s.searchOnce(likeCodex).Reasoning, "**Searching Tako: US CPI**")
	}, gt.Live)
}

func TestALiveAnswerOfManyCallsCanBeSentBack(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		r := gt.Request{ServerTools: []string{"tako:search", "parallel:search"}, Header: []string{"User-Agent: claude-cli/2.1.328"}}
		s.Script(turn(modelsim.Reasoning("Both."), modelsim.Text("Looking."), takoSearch.call(), parallelSearch.call()),
			turn(modelsim.Reasoning("Enough."), modelsim.Text("Prices rose.")))
		s.goOn(r, s.ask(r))
		s.results(pick(s, 0, 2, 2))
		s.has("the conversation", strings.Join(s.outline(), "\n"), "Looking.", "Prices rose.")
		s.lacks("the turn", string(s.last().Body), "Searching ")
	}, gt.Live)
}

func TestEveryCallOfATurnIsShownBeforeAnyEnds(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		release := make(chan struct{})
		s.Tako.Script(vendorsim.Reply{Wait: release}, vendorsim.Reply{Wait: release})
		s.Script(turn(search("first query"), search("second query")), says("Done."))
		stream := s.Open(s.Request(tako))
		stream.Until("first query")
		stream.Until("second query")
		close(release)
		s.counted(stream.Rest(), "tako_search=2")
	}, gt.Live)
}

func TestALiveStreamStartsBeforeItsFirstToken(t *testing.T) {
	onSurfaces(t, fakeClock, func(s scene) {
		s.Script(says("Prices rose.").After(5 * time.Second))
		start := time.Now()
		stream := s.Open(s.Request(tako))
		s.same("the status and its delay", []int{stream.Status, seconds(time.Since(start))}, []int{200, 0})
		stream.Rest().Answer()
	}, gt.Live)
}
