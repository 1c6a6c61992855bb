package durability

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// onFakeClock also fails the test if a goroutine outlives the gateway.
func onFakeClock(t *testing.T, config string, test func(*testing.T, *gt.Gateway)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(t, gt.Start(t, gt.Options{InMemory: true, Config: withAdmin + config})) })
}

func TestARefusalDoesNotWaitForTheBody(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, gw *gt.Gateway) {
		for _, tt := range []struct {
			target, key, header string
			status              int
		}{
			{"POST /v1/chat/completions", "wrong", "Content-Length: 60000000", http.StatusUnauthorized},
			{"POST /v1/messages", "wrong", "Content-Length: 100", http.StatusUnauthorized},
			{"POST /v1/responses", "wrong", "Transfer-Encoding: chunked", http.StatusUnauthorized},
			{"POST /v1/messages", "wrong", "Content-Length: 100\r\nExpect: 100-continue", http.StatusUnauthorized},
			{"POST /v1/messages", gw.Key, fmt.Sprint("Content-Length: ", 64<<20+1), http.StatusRequestEntityTooLarge},
			{"POST /admin/v1/orgs", "wrong", "Content-Length: 60000000", http.StatusUnauthorized},
		} {
			start := time.Now()
			wantStatus(t, readResponse(t, dial(t, gw.Client, head(tt.target, tt.key, tt.header))), tt.status)
			if took := time.Since(start); took > 2*time.Second {
				t.Errorf("%s with %q was refused after %v", tt.target, tt.header, took)
			}
		}
	})
}

func TestAClientThatStopsSendingIsDropped(t *testing.T) {
	const promised = "Content-Length: 100"
	for name, tt := range map[string]struct {
		sent  string
		limit time.Duration
	}{
		"nothing":                  {"", 10 * time.Second},
		"half of the headers":      {"POST /v1/messages HTTP/1.1\r\nHost: tool", 10 * time.Second},
		"half of a body":           {head("POST /v1/messages", "KEY", promised) + `{"model":`, 30 * time.Second},
		"no second request":        {head("GET /healthz", "", "Accept: */*"), 2 * time.Minute},
		"a body that nobody reads": {head("GET /v1/key", "KEY", promised), time.Minute},
		"a body for a probe":       {head("GET /healthz", "", promised), time.Minute},
		"a body for the console":   {head("POST /login", "", promised), time.Minute},
		"a body for the admin API": {head("POST /admin/v1/orgs", adminToken, promised), time.Minute},
		"a body for the server":    {head("OPTIONS *", "", promised), time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, "", func(t *testing.T, gw *gt.Gateway) {
				conn := dial(t, gw.Client, strings.Replace(tt.sent, "KEY", gw.Key, 1))
				must(t, conn.SetDeadline(time.Now().Add(tt.limit+2*time.Second)))
				if _, err := io.ReadAll(conn); err != nil {
					t.Errorf("the connection is still open after %v: %v", tt.limit, err)
				}
			})
		})
	}
}

func TestABodyMustKeepArriving(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, gw *gt.Gateway) {
		body := gt.Request{}.Body() + strings.Repeat(" ", 2<<20)
		start := head("POST /v1/chat/completions", gw.Key, fmt.Sprint("Content-Length: ", len(body)))
		send := func(bytesASecond int) *gt.Response {
			conn := dial(t, gw.Client, start)
			for rest := body; rest != ""; time.Sleep(time.Second) {
				n, err := io.WriteString(conn, rest[:min(len(rest), bytesASecond)])
				if rest = rest[n:]; err != nil || len(body)-len(rest) == 30 {
					break
				}
			}
			return readResponse(t, conn)
		}
		wantStatus(t, send(16<<10), http.StatusOK)
		wantStatus(t, send(1), http.StatusRequestTimeout)
	})
}

func TestAClientThatStopsReadingIsDroppedAndBilled(t *testing.T) {
	for name, tt := range map[string]struct {
		request gt.Request
		status  ledger.Status
	}{
		"whole":      {gt.Request{}, ledger.OK},
		"relayed":    {gt.Request{Stream: true}, ledger.Stopped},
		"translated": {gt.Request{Stream: true, Model: "messages-model"}, ledger.Stopped},
		"with tools": {gt.Request{Stream: true, ServerTools: search.ServerTools}, ledger.OK},
	} {
		t.Run(name, func(t *testing.T) {
			// A keep-alive would wait on a mutex for the stalled write, and that stops the fake clock.
			onFakeClock(t, "limits: {keep_alive: 100s}", func(t *testing.T, gw *gt.Gateway) {
				gw.Script(modelsim.Says(strings.Repeat(strings.Repeat("a", 1000)+" ", 1000)))
				body := tt.request.Body()
				dial(t, gw.Client, head("POST /v1/chat/completions", gw.Key, fmt.Sprint("Content-Length: ", len(body)))+body)
				operator := gw.WithKey(adminToken)
				for _, want := range []float64{1, 0} {
					time.Sleep(16 * time.Second)
					if got := metric(t, operator, "toolgate_requests_in_flight"); got != want {
						t.Errorf("%v requests are in flight, want %v", got, want)
					}
				}
				if e := awaitEntries(t, gw, 1)[0]; e.Status != tt.status || e.Usage.Output == 0 || gw.Model.Active() != 0 {
					t.Errorf("recorded %+v, with %d turns still running", e, gw.Model.Active())
				}
			})
		})
	}
}

func TestASilentProviderIsLeft(t *testing.T) {
	steps := map[string]modelsim.Step{"at once": modelsim.Hangs(), "halfway": modelsim.Answers(modelsim.Text("Prices "), modelsim.Hang())}
	for name, step := range steps {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, "limits: {provider_silence: 20s}", func(t *testing.T, gw *gt.Gateway) {
				for _, i := range []int{0, 1, 10, 13, 18, 19} {
					gw.Script(step)
					r := gw.Send(mixed(i))
					if failure := r.Failure(); !strings.Contains(failure.Message, "silent") || r.Took.Truncate(time.Second) != 20*time.Second {
						t.Errorf("request %d ended after %v with %+v", i, r.Took, failure)
					}
					if synctest.Wait(); gw.Model.Active() != 0 {
						t.Errorf("request %d left its turn running", i)
					}
				}
			})
		})
	}
}

func TestASilentVendorIsLeftAndNotBilled(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T, gw *gt.Gateway) {
		gw.Script(searches, says)
		gw.Tako.Script(vendorsim.Reply{Hang: true})
		a := gw.Ask(search)
		synctest.Wait()
		if a.Took.Truncate(time.Second) != 15*time.Second || nanos(a.Usage.Cost) != 2*turnCost || gw.Tako.InFlight() != 0 {
			t.Errorf("the request took %v, cost $%v, and left %d calls running", a.Took, a.Usage.Cost, gw.Tako.InFlight())
		}
	})
}
