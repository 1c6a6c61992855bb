package durability

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

func TestRacingCallsStopExactlyAtTheLimit(t *testing.T) {
	t.Parallel()
	for name, org := range map[string]gt.Org{
		"balance":               {Credit: "0.076"},
		"cap":                   {Credit: gt.NotPrepaid, MonthlyCap: "0.07"},
		"cap under the balance": {Credit: "5", MonthlyCap: "0.07"},
	} {
		t.Run(name, func(t *testing.T) {
			eachEngine(t, func(t *testing.T, database string) {
				gw := gt.Start(t, gt.Options{Database: database, Org: org, Config: freeModel + highRate})
				gw.Model.Handle(searchOnce)
				checkTenSearches(t, gw, together(t, 60, search, gw.Client, gw.NewKey(gw.Org)))
			})
		})
	}
}

func TestTwoNodesRaceForOneBalance(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database, Org: gt.Org{Credit: "0.076"}, Config: freeModel + highRate})
		p.Model.Handle(searchOnce)
		checkTenSearches(t, p.Gateway, together(t, 60, search, p.Client, p.Node().Client))
		verify(t, p)
	})
}

func checkTenSearches(t *testing.T, gw *gt.Gateway, responses []*gt.Response) {
	t.Helper()
	answers := 0
	for _, r := range responses {
		if r.Status == http.StatusOK {
			answers++
		} else {
			wantStatus(t, r, http.StatusTooManyRequests, "insufficient_quota")
		}
	}
	if spent := standing(t, gw).MonthSpend; answers != 10 || gw.Tako.Count() != 10 || spent != 10*searchCost {
		t.Errorf("%d answers and %d searches cost $%v, want the 10 that the money covers", answers, gw.Tako.Count(), spent)
	}
}

// Priced turns take their holds from money that each node sets aside, which must not be spent twice.
func TestPricedTurnsAndCallsOnTwoNodesNeverOverdraw(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database, Org: gt.Org{Credit: "0.5"}, Config: highRate})
		// Each turn costs less than the least that it can hold.
		gw.Model.Handle(func(r *modelsim.Request) modelsim.Step {
			return searchOnce(r).Using(modelsim.Usage{Input: 10, Output: 1})
		})
		node := gw.Node()
		var charged money.Nanos
		for range 8 {
			for _, r := range together(t, 20, search, gw.Client, node.Client) {
				if r.Status != http.StatusOK {
					wantStatus(t, r, http.StatusTooManyRequests, "insufficient_quota")
				}
				charged += nanos(gw.Get("/v1/generation?id=" + r.Header.Get("X-Request-Id")).Get("data.total_cost").Num)
			}
		}
		if left := *standing(t, gw).Balance; left < 0 || left > 10*searchCost || left != money.Dollar/2-charged {
			t.Errorf("$%v is left of $0.50 after charges of $%v, want the difference, and little of it", left, charged)
		}
	})
}

func TestTwoNodesShareOneRateWindow(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database, Config: "vendors: {tako: {calls_per_minute: 15}}"})
		p.Model.Handle(searchOnce)
		node := p.Node()
		var billed int64
		for _, r := range together(t, 40, search, p.Client, node.Client) {
			billed += r.Answer().Usage.Requests("tako_search")
		}
		if billed != 15 || p.Tako.Count() != 15 {
			t.Errorf("%d searches were sent and %d billed, want 15", p.Tako.Count(), billed)
		}

		node.Server.Kill()
		p.Ask(search)
		if result := p.Turn(81).Results()[0].Text; p.Tako.Count() != 15 || !strings.Contains(result, "rate limit") {
			t.Errorf("the dead node's calls left the window: the model saw %.100s", result)
		}
		if p.NewOrg(gt.Org{Name: "other"}).Ask(search).Usage.Requests("tako_search") != 1 {
			t.Error("one organization's calls used up another's rate")
		}
		verify(t, p)
	})
}

func TestATurnThatCostsMoreThanItsHoldIsRecordedInFull(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database, Org: gt.Org{Credit: "0.01"}})
		gw.Script(searches.Using(modelsim.Usage{Input: 1000, Output: 100_000}))
		wantStatus(t, gw.Send(search), http.StatusTooManyRequests, "insufficient_quota")
		if left := *standing(t, gw).Balance; left != nanos(0.01-0.501) || gw.Tako.Count() != 0 {
			t.Errorf("the balance is $%v after %d searches, want -$0.491 and none", left, gw.Tako.Count())
		}
		wantStatus(t, gw.Send(gt.Request{}), http.StatusTooManyRequests, "insufficient_quota")
		gw.Turns(1)
	})
}

func TestACapStartsAfreshAtTheTurnOfTheUTCMonth(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2000, time.January, 31, 23, 59, 58, 0, time.UTC)))
		gw := gt.Start(t, gt.Options{InMemory: true, Org: gt.Org{MonthlyCap: "0.007"}, Config: freeModel})
		gw.Model.Handle(searchOnce)
		for range 2 {
			gw.Ask(search)
			time.Sleep(time.Second)
			wantStatus(t, gw.Send(search), http.StatusTooManyRequests, "monthly spend cap")
			time.Sleep(time.Second)
		}
		if usage := gw.Usage(); usage.Get("month_spend_usd").Num != 0.007 || usage.Get("balance_usd").Num != 9.986 {
			t.Errorf("after one search in each month, the usage is %.120s", usage)
		}
	})
}

func TestMoneyHeldForACallThatFailsCanBeSpentAgain(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database, Org: gt.Org{Credit: "0.007"}, Config: freeModel})
		gw.Model.Handle(searchOnce)
		fail := make(chan struct{})
		gw.Tako.Script(vendorsim.Reply{Status: http.StatusInternalServerError, Wait: fail})
		first := gw.Open(gt.Request{Stream: true, ServerTools: search.ServerTools})
		gt.Eventually(t, "the search", func() bool { return gw.Tako.InFlight() == 1 })

		if held := gw.Usage().Get("held_usd").Num; held != 0.007 {
			t.Errorf("held_usd is %v during a search, want 0.007", held)
		}
		wantStatus(t, gw.Send(search), http.StatusTooManyRequests, "insufficient_quota")
		close(fail)
		first.Rest().Answer()
		if cost := gw.Ask(search).Usage.Cost; cost != 0.007 {
			t.Errorf("the next request cost $%v, want one search", cost)
		}
	})
}
