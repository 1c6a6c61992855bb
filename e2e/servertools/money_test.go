package servertools

import (
	"net/http"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

const quota = "insufficient_quota"

func TestASearchNeedsItsPriceInCreditAndUnderTheCap(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		// Two turns and one search leave a nanodollar less than a second search costs.
		for word, org := range map[string]gt.Org{
			"balance": {Name: "prepaid", Credit: "0.017999999"},
			"cap":     {Name: "capped", Credit: gt.NotPrepaid, MonthlyCap: "0.017999999"},
		} {
			poor, before := s.as(s.NewOrg(org)), s.Tako.Count()
			s.Script(turn(search("billed")), turn(search("never run")))
			resp := poor.send(tako)
			s.failedForGood(resp, http.StatusTooManyRequests, quota, word)
			s.counted(resp, "tako_search=1")
			s.same("the searches", s.Tako.Count()-before, 1)
			poor.spent(0.011)
		}
	}, allModes...)
}

func TestExactlyEnoughCreditRunsTheSearchButNoFurtherTurn(t *testing.T) {
	onSurfaces(t, gt.Options{Org: gt.Org{Credit: "0.009"}}, func(s scene) {
		s.Script(turn(search("US CPI")))
		resp := s.send(tako)
		s.failedForGood(resp, http.StatusTooManyRequests, quota, "balance")
		s.counted(resp, "tako_search=1")
		s.sameJSON("the balance", s.Usage().Get("balance_usd"), "0")

		for _, r := range []gt.Request{tako, {}} {
			resp := s.send(r)
			s.same("the status and type with no credit", []any{resp.Status, resp.Failure().Type}, []any{429, pick(s, quota, "rate_limit_error", quota)})
			s.failedForGood(resp, http.StatusTooManyRequests, quota, "balance")
		}
		s.Turns(1)
	})
}

func TestParallelCallsCannotSpendTheSameCredit(t *testing.T) {
	onSurfaces(t, gt.Options{Org: gt.Org{Credit: "0.018"}}, func(s scene) {
		s.Script(turn(search("a"), search("b"), search("c")))
		resp := s.send(tako)
		s.failedForGood(resp, http.StatusTooManyRequests, quota, "balance")
		s.counted(resp, "tako_search=2")
		s.same("the searches", s.Tako.Count(), 2)
		s.spent(0.016)
	}, allModes...)
}

func TestACallHoldsItsPriceWhileItRuns(t *testing.T) {
	once(t, defaults, func(s scene) {
		for tool, held := range map[serverTool]float64{
			takoSearch: 0.007, parallelSearch: 0.001, imageSearch: 0.001, placeSearch: 0.001, decisions: 0.001, research: 0.01,
			research.given(`{"question":"Why?","effort":"medium"}`):                                                     0.05,
			extract.given(`{"urls":["https://a.example","https://b.example","https://c.example","https://d.example"]}`): 0.003,
		} {
			release, vendor := make(chan struct{}), s.vendorOf(tool)
			before := vendor.Count()
			vendor.Script(vendorsim.Reply{Wait: release})
			s.Script(turn(tool.call()), says("Done."))
			stream := s.Open(gt.Request{Stream: true, ServerTools: []string{tool.typ}})
			gt.Eventually(s.t, "the call", func() bool { return vendor.Count() > before })
			// The turn before it stays held until its charge is written.
			gt.Eventually(s.t, "the hold for "+tool.typ, func() bool { return s.Usage().Get("held_usd").Num == held })
			close(release)
			stream.Rest().Answer()
			s.same("held afterwards", s.Usage().Get("held_usd").Num, 0.0)
		}
	})
}

func TestAModelWithNoPriceIsNeverFree(t *testing.T) {
	onSurfaces(t, gt.Options{Org: gt.Org{Credit: gt.NotPrepaid}}, func(s scene) {
		r := gt.Request{Model: "chat/unlisted", ServerTools: tako.ServerTools}
		for _, org := range []gt.Org{{Name: "prepaid"}, {Name: "capped", Credit: gt.NotPrepaid, MonthlyCap: "5"}} {
			s.has("the message", s.as(s.NewOrg(org)).refused(r, invalid, "model"), "chat/unlisted", "price")
		}
		s.Script(turn(search("US CPI")), says("Done."))
		s.ask(r)
		usage := s.Usage()
		s.sameJSON("the standing", usage.Get("[balance_usd,month_spend_usd]"), `[null,0.007]`)
		s.sameJSON("the turns are unpriced", usage.Get(`data.#(provider=="chat")#.unpriced`), `[true,true]`)
	})
}

func TestAnthropicsSearchOverridesTheHeaderAndIsBilled(t *testing.T) {
	on(t, gt.Messages, defaults, func(s scene) {
		r := gt.Request{Model: "claude-haiku-4-5", Header: []string{"x-tm-tools: tako:search"}}
		for _, typ := range []string{"web_search_20250305", "web_fetch_20250910", "code_execution_20250825"} {
			r.ServerTools, r.Fields = []string{anthropicTool(typ)}, `{"provider":{"require_parameters":true}}`
			s.same("the message", s.refused(r, invalid, "header:x-tm-tools"), "require_parameters is set and header:x-tm-tools would be dropped")
		}
		r.ServerTools, r.Fields = []string{anthropicTool("web_search_20250305")}, ""
		r.Model = "messages-model" // its configured price names no fee
		s.Script(turn(modelsim.WebSearch("US CPI", modelsim.Source{Title: "CPI", URL: "https://example.com/cpi"}), modelsim.Text("Prices rose.")))
		a := s.ask(r)
		s.same("the tools, dropped names and calls", [][]string{s.last().ToolNames(), a.Dropped(), serverCalls(a)},
			[][]string{{"web_search"}, {"header:x-tm-tools"}, {"web_search"}})
		s.counted(a.Response, "")
		s.sameJSON("the bill", s.Generation(a.ID).Get("[total_cost,attempts.0.server_tool_fee_usd,attempts.0.server_tool_use.web_search_requests]"), `[0.012,0.01,1]`)
	})
}
