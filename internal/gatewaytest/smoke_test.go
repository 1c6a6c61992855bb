package gatewaytest_test

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// turnUsage costs $0.002 at the default prices.
var turnUsage = modelsim.Usage{Input: 1000, Output: 200}

func searchThenAnswer() []modelsim.Step {
	return []modelsim.Step{
		modelsim.Calls("tako_search", `{"query":"US CPI"}`).Using(turnUsage),
		modelsim.Says("Prices rose.").Using(turnUsage),
	}
}

func TestPlainRequestOnEveryPairing(t *testing.T) {
	gt.EachPairing(t, func(t *testing.T, p gt.Pairing) {
		gw := gt.Start(t)
		gw.Script(modelsim.Says("Prices rose.").Using(turnUsage))
		a := gw.Ask(p.Request(gt.Request{}))
		if a.Text != "Prices rose." || gw.Turns(1)[0].Protocol != p.Provider {
			t.Errorf("got %q through %s", a.Text, gw.Turn(0).Protocol)
		}
		if got := gw.Generation(a.ID).Get("total_cost").Num; got != 0.002 {
			t.Errorf("the ledger has %v, want 0.002", got)
		}
	})
}

func TestSearchOnEveryPairing(t *testing.T) {
	gt.EachPairing(t, func(t *testing.T, p gt.Pairing) {
		gw := gt.Start(t)
		gw.Script(searchThenAnswer()...)
		a := gw.Ask(p.Request(gt.Request{ServerTools: []string{"tako:search"}}))
		if a.Text != "Prices rose." || a.Usage.Cost != 0.011 || a.Meta("x-tm-server-tools") != "tako_search=1" {
			t.Errorf("got %q for %v, with %q", a.Text, a.Usage.Cost, a.Meta("x-tm-server-tools"))
		}
		if results := gw.Turns(2)[1].Results(); len(results) != 1 || !strings.Contains(results[0].Text, `"cards"`) {
			t.Errorf("the model got %v", results)
		}
		if got := gw.Usage().Get("balance_usd").Num; got != 9.989 {
			t.Errorf("the balance is %v, want 9.989", got)
		}
	}, gt.Whole, gt.Streamed, gt.Live)
}

func TestFakeClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gw := gt.Start(t, gt.Options{InMemory: true})
		gw.Script(modelsim.Hangs())
		resp := gw.Send(gt.Request{ServerTools: []string{"tako:search"}})
		if resp.Status != 504 || resp.Took.Round(time.Second) != 110*time.Second || !gw.Turn(0).Canceled() {
			t.Errorf("status %d after %v, want 504 after 110s", resp.Status, resp.Took)
		}
	})
}

func TestFakeClockTimesAStream(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gw := gt.Start(t, gt.Options{InMemory: true})
		gw.Script(searchThenAnswer()...)
		gw.Tako.Script(vendorsim.Reply{Hang: true})
		stream := gw.Open(gt.Request{Stream: true, ServerTools: []string{"tako:search"}})
		if at := stream.Until("Prices rose.").At; at.Round(time.Second) != 15*time.Second {
			t.Errorf("the answer came after %v, want the search's 15s", at)
		}
		if events := stream.Rest().Events; !slices.ContainsFunc(events, func(e gt.Event) bool { return e.Comment != "" && e.At == 10*time.Second }) {
			t.Errorf("no keep-alive at 10s: %v", events)
		}
	})
}

func TestNodesShareOneBalance(t *testing.T) {
	gw := gt.Start(t, gt.Options{Database: storetest.Postgres(t)})
	gw.Model.Handle(func(*modelsim.Request) modelsim.Step { return modelsim.Says("Yes.").Using(turnUsage) })
	gw.Ask(gt.Request{})
	gw.Node().Ask(gt.Request{})
	if got := gw.Usage().Get("balance_usd").Num; got != 9.996 {
		t.Errorf("the balance is %v, want 9.996", got)
	}
}

func TestConfigurationIsMerged(t *testing.T) {
	gw := gt.Start(t, gt.Options{Config: `vendors: {tako: null, parallel: null, searxng: {}}`})
	if got := gw.Send(gt.Request{ServerTools: []string{"tako:search"}}).Failure(); got.Code != "server_tool_unsupported" {
		t.Errorf("with Tako removed: %+v", got)
	}
	if a := gw.Ask(gt.Request{ServerTools: []string{"web:search"}}); gw.SearXNG.Count() != 1 || !strings.Contains(a.Text, "What I found") {
		t.Errorf("after %d searches the demo model wrote %q", gw.SearXNG.Count(), a.Text)
	}
}

func TestProcessKeepsItsLedgerOverARestart(t *testing.T) {
	gw := gt.StartProcess(t)
	gw.Script(searchThenAnswer()...)
	a := gw.Ask(gt.Request{ServerTools: []string{"tako:search"}})
	gw.Restart()
	if got := gw.Generation(a.ID).Get("total_cost").Num; got != 0.011 {
		t.Errorf("the ledger has %v, want 0.011", got)
	}
	gw.Shell.MustRun("ledger", "verify")
}
