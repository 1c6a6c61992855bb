package durability

import (
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

var rich = gt.Org{Credit: "100000"}

func TestEveryAnswerIsBilledOnceAcrossKills(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database, Org: rich, Config: highRate, ExpectRefusals: true})
		p.Model.Handle(searchOnce)
		random := rand.New(rand.NewPCG(1, 2))
		var responses []*gt.Response
		for range sized(25, 5) {
			tr := startTraffic(t, p.Client)
			tr.await(t, 10+random.IntN(50))
			time.Sleep(time.Duration(random.IntN(5000)) * time.Microsecond)
			p.Server.Kill()
			tr.stop()
			responses = append(responses, tr.responses...)
			p.Restart()
		}
		if failures := checkBilled(t, p.Gateway, responses); failures > 0 {
			t.Errorf("%d requests were refused", failures)
		}
		served := len(p.Model.Requests()) + p.Tako.Count()
		for _, list := range entries(t, p.Gateway) {
			served -= len(list)
		}
		if served < 0 {
			t.Errorf("the ledger has %d more entries than there were turns and calls", -served)
		}
		verify(t, p)
	})
}

// The kill comes as soon after the last byte as a client can make it.
func TestAnAnswerIsOnDiskBeforeItsLastByteIsSent(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database})
		p.Model.Handle(searchOnce)
		// Relayed whole, translated whole, relayed streams, a translated stream, and tools in each mode.
		for _, i := range []int{0, 2, 18, 22, 26, 10, 1, 13, 19} {
			answer := p.Send(mixed(i))
			p.Server.Kill()
			checkBilled(t, p.Gateway, []*gt.Response{answer.OK()})
			p.Restart()
		}
		checkNothingUnbilled(t, p.Gateway)
		verify(t, p)
	})
}

// holdEverything leaves a search in flight that holds the whole balance.
func holdEverything(t *testing.T, database string) *gt.Process {
	p := gt.StartProcess(t, gt.Options{Database: database, Org: gt.Org{Credit: "0.007"}, Config: freeModel})
	p.Model.Handle(searchOnce)
	p.Tako.Script(vendorsim.Reply{Hang: true})
	t.Cleanup(p.Open(gt.Request{Stream: true, ServerTools: search.ServerTools}).Close)
	gt.Eventually(t, "the search", func() bool { return p.Tako.InFlight() == 1 })
	return p
}

func TestARestartFreesOrphanedHoldsAtOnce(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := holdEverything(t, database)
		p.Server.Kill()
		if held := standing(t, p.Gateway).Held; held != searchCost {
			t.Fatalf("the dead process left $%v held, want one search", held)
		}
		p.Restart()
		if cost := p.Ask(search).Usage.Cost; cost != 0.007 {
			t.Errorf("the first request after the restart cost $%v, want one search", cost)
		}
		verify(t, p)
	})
}

func TestANodesHoldsLastAsLongAsItDoes(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := holdEverything(t, database)
		node := p.Node()
		wantStatus(t, node.Send(search), http.StatusTooManyRequests, "insufficient_quota")

		p.Server.Kill()
		gt.Eventually(t, "the dead node's hold to expire", func() bool { return node.Usage().Get("held_usd").Num == 0 })
		node.Ask(search)
		if left := *standing(t, node.Gateway).Balance; left != 0 {
			t.Errorf("$%v is left, want nothing", left)
		}
		verify(t, node)
	})
}

func TestOneOfTwoBusyNodesIsKilled(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database, Org: rich, Config: highRate, ExpectRefusals: true})
		p.Model.Handle(searchOnce)
		doomed := p.Node()
		tr := startTraffic(t, p.Client, doomed.Client)
		tr.await(t, 80)
		doomed.Server.Kill()
		tr.await(t, 40)
		tr.stop()
		if failures := checkBilled(t, p.Gateway, tr.responses); failures > 0 {
			t.Errorf("%d requests were refused", failures)
		}
		verify(t, p)
	})
}
