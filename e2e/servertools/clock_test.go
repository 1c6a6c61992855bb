package servertools

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

var fakeClock = gt.Options{InMemory: true}

func seconds(d time.Duration) int { return int(d.Round(time.Second) / time.Second) }

func TestAStreamStartsAtOnceAndIsKeptAlive(t *testing.T) {
	onSurfaces(t, fakeClock, func(s scene) {
		s.Tako.Script(vendorsim.Reply{Delay: 12 * time.Second})
		s.Script(turn(search("US CPI")).After(13*time.Second), turn(modelsim.Text("Prices "), modelsim.Pause(20*time.Second), modelsim.Text("rose.")))
		start := time.Now()
		stream := s.Open(s.Request(tako))
		s.same("the status and its delay", []int{stream.Status, seconds(time.Since(start))}, []int{200, 0})

		a := stream.Rest().Answer()
		times := map[string][]int{}
		for _, e := range a.Events {
			if at := seconds(e.At); at > 0 && at < 45 {
				times[e.Name+e.Comment] = append(times[e.Name+e.Comment], at)
			} else if at == 0 {
				s.lacks("an early event", e.Data, "Prices", "tako_search_call", "server_tool_use")
			}
		}
		every := []int{10, 20, 30, 40}
		s.same("the events before the answer", times, pick(s,
			map[string][]int{"keep-alive": every}, map[string][]int{"ping": every}, map[string][]int{"keep-alive": every, "response.in_progress": every}))
		s.same("the text and its delay", []any{a.Text, seconds(a.Took)}, []any{"Prices rose.", 45})
	}, gt.Streamed)
}

func TestEachCallHasItsTimeLimit(t *testing.T) {
	mediumResearch := research
	mediumResearch.arguments = `{"question":"Who founded Example Co?","effort":"medium"}`
	once(t, fakeClock, func(s scene) {
		for tool, limit := range map[serverTool]int{
			takoSearch: 15, parallelSearch: 15, extract: 30, imageSearch: 15, placeSearch: 20, decisions: 15, research: 30, mediumResearch: 50,
		} {
			s.vendorOf(tool).Script(vendorsim.Reply{Hang: true})
			s.Script(turn(tool.call()), says("No data."))
			a := s.ask(with(tool.typ))
			s.same(tool.typ+"'s time, result and cost", []any{seconds(a.Took), s.results(1)[0].Raw, a.Usage.Cost},
				[]any{limit, `{"error":"` + tool.function() + ` failed"}`, 0.004})
			s.sameJSON("its attempt", s.Generation(a.ID).Get("attempts.#.[status,cost]"), `[["timeout",0]]`)
		}
	})
}

func TestARequestHas110SecondsWholeAnd150Streamed(t *testing.T) {
	onSurfaces(t, fakeClock, func(s scene) {
		limit := map[gt.Mode]int{gt.Whole: 110, gt.Streamed: 150}[s.Mode]
		s.Tako.Script(vendorsim.Reply{}, vendorsim.Reply{Hang: true})
		s.Script(turn(search("billed")), turn(search("stopped")).After(time.Duration(limit-5)*time.Second))
		resp := s.send(tako)
		s.failedForGood(resp, http.StatusGatewayTimeout, "gateway_error", fmt.Sprint(limit, " seconds"))
		s.same("the time taken", seconds(resp.Took), limit)
		s.counted(resp, "tako_search=1")
		s.same("the attempts", s.toolAttempts(resp), []string{"tako tako:search ok 0.007", "tako tako:search stopped 0"})
		s.spent(0.011)
	})
}

func TestATimeoutBeforeAnyOutputIsNotRetried(t *testing.T) {
	onSurfaces(t, fakeClock, func(s scene) {
		s.Script(modelsim.Hangs())
		s.failedForGood(s.send(tako), http.StatusGatewayTimeout, "gateway_error", "seconds")
		s.same("the turn was canceled", s.Turn(0).Canceled(), true)
	})
}

func TestAPlainRequestOutlastsThoseLimits(t *testing.T) {
	onSurfaces(t, fakeClock, func(s scene) {
		s.Script(says("At last.").After(400 * time.Second))
		a := s.ask(gt.Request{})
		s.same("the text and its delay", []any{a.Text, seconds(a.Took)}, []any{"At last.", 400})
	})
}

func TestLimitsCanBeConfigured(t *testing.T) {
	options := gt.Options{InMemory: true, Config: `{limits: {whole_answer: 20s, streamed_answer: 25s, keep_alive: 4s}, tools: {timeouts: {"tako:search": 2s}}}`}
	on(t, gt.Chat, options, func(s scene) {
		s.Tako.Script(vendorsim.Reply{Hang: true})
		s.Script(turn(search("US CPI")), modelsim.Hangs())
		resp := s.send(tako)
		s.same("the search's time", s.Generation(resp.Header.Get("x-request-id")).Get("attempts.0.duration_ms").Int(), int64(2000))
		if resp.Streamed() {
			s.same("the first wait and the total", []int{seconds(resp.Events[1].At), seconds(resp.Took)}, []int{4, 25})
		} else {
			s.same("the total", seconds(resp.Took), 20)
		}
	})
}

// burst makes n calls of a tool in one request, and returns how many were billed.
func (s scene) burst(tool serverTool, n int) int {
	s.t.Helper()
	s.Script(turn(slices.Repeat([]modelsim.Part{tool.call()}, n)...), says("Done."))
	return int(s.ask(with(entry(tool.typ, `{"max_uses":10}`))).Usage.Requests(tool.function()))
}

func TestAnOrganizationGetsSixtySearchesInAnyMinute(t *testing.T) {
	once(t, gt.Options{InMemory: true, Org: gt.Org{Credit: gt.NotPrepaid}}, func(s scene) {
		time.Sleep(45 * time.Second)
		for range 6 {
			s.same("the searches billed", s.burst(takoSearch, 10), 10)
			time.Sleep(5 * time.Second)
		}
		s.same("the searches past the rate, on another key", s.as(s.NewKey(s.Org)).burst(takoSearch, 1), 0)
		s.has("the result", s.results(1)[0].Get("error").Str, "tako_search")
		s.same("the searches sent", s.Tako.Count(), 60)
		s.same("Parallel's calls", s.burst(parallelSearch, 1), 1)
		s.same("another organization's searches", s.as(s.NewOrg(gt.Org{Name: "other"})).burst(takoSearch, 1), 1)

		time.Sleep(29 * time.Second)
		s.same("the searches 59 seconds after the first", s.burst(takoSearch, 1), 0)
		time.Sleep(2 * time.Second)
		s.same("the searches once the first ten have aged", []int{s.burst(takoSearch, 10), s.burst(takoSearch, 1)}, []int{10, 0})
	})
}

func TestParallelsToolsShareOneRateOnEveryNode(t *testing.T) {
	once(t, configured(`vendors: {parallel: {calls_per_minute: 4}}`), func(s scene) {
		s.same("the calls billed", []int{s.burst(parallelSearch, 2), s.as(s.Node().Client).burst(extract, 1), s.burst(decisions, 2)}, []int{2, 1, 1})
		s.Script(turn(research.call(), research.call()), says("Done."))
		a := s.ask(with(research.typ))
		s.same("the attempts", s.toolAttempts(a.Response), []string{"parallel parallel:research rate_limited 0"})
		s.same("the call after a rate-limited one", s.results(2)[1].Raw, limitReached("parallel_research"))
		s.same("the calls sent", s.Parallel.Count(), 4)
	})
}

// hangUpAfter sends a request and disconnects, then lets any further work happen.
func (s scene) hangUpAfter(d time.Duration, r gt.Request) {
	ctx, cancel := context.WithTimeout(s.t.Context(), d)
	defer cancel()
	if _, err := s.Try(ctx, s.Request(r)); err == nil {
		s.t.Fatal("the request finished before the disconnect")
	}
	synctest.Wait()
	s.same("the turns and searches still running", []int{s.Model.Active(), s.Tako.InFlight()}, []int{0, 0})
	time.Sleep(time.Minute)
}

func TestADisconnectStopsASearchWhichIsNotBilled(t *testing.T) {
	onSurfaces(t, fakeClock, func(s scene) {
		s.Tako.Script(vendorsim.Reply{}, vendorsim.Reply{Delay: 10 * time.Second})
		s.Script(turn(search("billed")), turn(search("stopped")), says("Never asked."))
		s.hangUpAfter(5*time.Second, tako)
		s.Turns(2)
		s.sameJSON("the searches, newest first", s.Usage().Get(`data.#(provider=="tako")#.[status,cost]`), `[["stopped",0],["ok",0.007]]`)
		s.spent(0.011)
	}, allModes...)
}

func TestADisconnectStopsATurnAndStartsNoSearch(t *testing.T) {
	onSurfaces(t, fakeClock, func(s scene) {
		s.Script(turn(search("never run")).After(10 * time.Second))
		s.hangUpAfter(5*time.Second, tako)
		s.same("the turn was canceled, and the searches", []any{s.Turns(1)[0].Canceled(), s.Tako.Count()}, []any{true, 0})
	}, allModes...)
}
