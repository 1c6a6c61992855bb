//go:build unix

package durability

import (
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// terminate sends SIGTERM, and waits until the gateway has acted on it.
func terminate(t *testing.T, p *gt.Process) {
	t.Helper()
	must(t, p.Server.Process.Signal(syscall.SIGTERM))
	gt.Eventually(t, "the gateway to start draining", func() bool { return strings.Contains(p.Log.String(), "stopping") })
}

func wantCleanExit(t *testing.T, p *gt.Process) {
	t.Helper()
	if code := p.Server.Wait(); code != 0 {
		t.Errorf("exit code %d, want 0", code)
	}
	if held := standing(t, p.Gateway).Held; held != 0 {
		t.Errorf("$%v is still held", held)
	}
	verify(t, p)
}

func TestSIGTERMLetsRequestsFinish(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database})
		finish := make(chan struct{})
		p.Script(modelsim.Answers(modelsim.Text("Prices "), modelsim.Gate(finish), modelsim.Text("rose.")).Using(turnUsage), searches, says)
		p.Tako.Script(vendorsim.Reply{Wait: finish})
		relayed := p.Open(gt.Request{Surface: gt.Messages, Stream: true})
		searching := p.Open(gt.Request{Surface: gt.Responses, Stream: true, ServerTools: search.ServerTools})
		gt.Eventually(t, "the search", func() bool { return p.Tako.InFlight() == 1 })

		terminate(t, p)
		gt.Eventually(t, "new connections to be refused", func() bool {
			conn, err := net.Dial("tcp", strings.TrimPrefix(p.URL, "http://"))
			return err != nil || conn.Close() != nil
		})
		close(finish)
		responses := []*gt.Response{relayed.Rest(), searching.Rest()}
		wantCleanExit(t, p)
		if checkBilled(t, p.Gateway, responses) > 0 {
			t.Error("a request in flight failed")
		}
		if turns := transcript(t, p.Gateway, database, responses[1]).Turns; len(turns) != 2 {
			t.Errorf("the request log was left with %d turns of the last request, want 2", len(turns))
		}
		if !strings.Contains(p.Log.String(), responses[1].Header.Get("X-Request-Id")) {
			t.Error("the last request is not in the process log")
		}
	})
}

func TestSIGTERMUnderLoadLosesNothing(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database, Org: rich, Config: highRate})
		p.Model.Handle(searchOnce)
		tr := startTraffic(t, p.Client)
		tr.await(t, 60)
		terminate(t, p)
		wantCleanExit(t, p)
		tr.stop()
		if checkBilled(t, p.Gateway, tr.responses) > 0 {
			t.Error("a request in flight failed")
		}
		checkNothingUnbilled(t, p.Gateway)
		if paid := len(entries(t, p.Gateway)); paid != tr.answered() {
			t.Errorf("%d requests were billed and %d answered", paid, tr.answered())
		}
	})
}

func TestASecondSignalStopsRequestsAndBillsThem(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		p := gt.StartProcess(t, gt.Options{Database: database})
		p.Script(modelsim.Answers(modelsim.Text(essay+"SHOWN "), modelsim.Hang()))
		stream := p.Open(gt.Request{Stream: true})
		stream.Until("SHOWN")
		terminate(t, p)
		must(t, p.Server.Process.Signal(syscall.SIGTERM))

		stream.Rest().Failure()
		wantCleanExit(t, p)
		if e := awaitEntries(t, p.Gateway, 1)[0]; e.Status != ledger.Stopped || !near(e.Usage.Output, 2000) {
			t.Errorf("recorded %+v, want a stopped turn of about 2,000 tokens", e)
		}
	})
}

func TestStoppingDuringAnOutageWaitsToWriteTheCharges(t *testing.T) {
	t.Parallel()
	database := storetest.SQLite(t)
	p := gt.StartProcess(t, gt.Options{Database: database})
	finish := make(chan struct{})
	p.Script(modelsim.Answers(modelsim.Text("Prices "), modelsim.Gate(finish)).Using(turnUsage))
	stream := p.Open(gt.Request{Stream: true})
	unlock := lockSQLite(t, database)
	close(finish)
	stream.Rest().Failure()
	awaitReadiness(t, p.Client, http.StatusServiceUnavailable)

	terminate(t, p)
	unlock()
	wantCleanExit(t, p)
	checkNothingUnbilled(t, p.Gateway)
}
