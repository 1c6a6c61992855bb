// Package durability tries to break what the gateway promises about money,
// privacy and load: with races, kills, outages, stalls and bad input.
//
// Every test ends with the ledger verified and no hold left. With $CI set, the
// load tests run at their full size.
package durability

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/prereq"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// At the default prices.
const (
	turnCost   = money.Dollar / 500
	searchCost = money.Dollar * 7 / 1000
)

const (
	adminToken = "admin-token-for-these-tests-only"
	withAdmin  = "admin: {token: " + adminToken + "}\n"

	// highRate never refuses, and still counts each call in the database.
	highRate = "vendors: {tako: {calls_per_minute: 1000000}}\n"

	// freeModel leaves the calls as the only cost.
	freeModel = "models: {chat-model: {price: {input: 0, output: 0, cache_read: 0, cache_write: 0, cache_write_1h: 0}}}\n"
)

var (
	turnUsage = modelsim.Usage{Input: 1000, Output: 200}
	search    = gt.Request{ServerTools: []string{"tako:search"}}
	says      = modelsim.Says("Prices rose a little.").Using(turnUsage)
	searches  = modelsim.Calls("tako_search", `{"query":"US CPI"}`).Using(turnUsage)
)

// searchOnce is a model that searches if it can and has not yet, and otherwise answers.
func searchOnce(r *modelsim.Request) modelsim.Step {
	if len(r.Tools) > 0 && len(r.Results()) == 0 {
		return searches
	}
	return says
}

// mixed gives every pairing in every mode, with and without a search, as i grows.
func mixed(i int) gt.Request {
	p := gt.Pairing{Surface: gt.Protocols[i%3], Provider: gt.Protocols[i/3%3], Mode: []gt.Mode{gt.Whole, gt.Streamed, gt.Live}[i/9%3]}
	r := p.Request(gt.Request{})
	if i%2 == 1 {
		r.ServerTools = search.ServerTools
	}
	if r.Surface == gt.Chat && p.Mode != gt.Whole {
		r.Fields = `{"stream_options":{"include_usage":true}}`
	}
	return r
}

func sized(full, quick int) int {
	if prereq.InCI() {
		return full
	}
	return quick
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eachEngine(t *testing.T, test func(t *testing.T, database string)) {
	t.Parallel()
	storetest.Each(t, func(t *testing.T, database string) {
		t.Parallel()
		test(t, database)
	})
}

var (
	publicAddress  = regexp.MustCompile(`serving at (\S+)\s`)
	privateAddress = regexp.MustCompile(`Metrics are at (\S+)/metrics`)
)

// privateListener returns a client for a process's metrics.listen, and points
// the process's own client at its public address, which is printed second.
func privateListener(t *testing.T, p *gt.Process) gt.Client {
	t.Helper()
	gt.Eventually(t, "the public address", func() bool { return publicAddress.MatchString(p.Log.String()) })
	p.URL = publicAddress.FindStringSubmatch(p.Log.String())[1]
	private := p.WithKey("")
	private.URL = privateAddress.FindStringSubmatch(p.Log.String())[1]
	return private
}

// restartWith restarts a process with more variables.
func restartWith(p *gt.Process, env ...string) {
	p.Shell.Env = append(p.Shell.Env, env...)
	p.Restart()
}

func verify(t *testing.T, p *gt.Process) {
	t.Helper()
	if out := p.Shell.MustRun("ledger", "verify"); !strings.HasPrefix(out, "ok") {
		t.Errorf("ledger verify printed %q", out)
	}
}

func standing(t *testing.T, gw *gt.Gateway) ledger.Standing {
	t.Helper()
	s, err := gw.Books.Standing(t.Context(), gw.Org.ID)
	must(t, err)
	return s
}

// entries gives the organization's whole ledger, by the client's request id.
func entries(t *testing.T, gw *gt.Gateway) map[string][]ledger.Entry {
	t.Helper()
	all := map[string][]ledger.Entry{}
	for e, err := range gw.Books.Entries(t.Context(), gw.Org.ID, time.Time{}, time.Time{}) {
		must(t, err)
		id := cmp.Or(e.ParentID, e.RequestID).String()
		all[id] = append(all[id], *e)
	}
	return all
}

// awaitEntries waits until the ledger has n entries, and gives them oldest first.
func awaitEntries(t *testing.T, gw *gt.Gateway, n int) (list []ledger.Entry) {
	t.Helper()
	gt.Eventually(t, fmt.Sprint(n, " ledger entries"), func() bool {
		list = nil
		for _, some := range entries(t, gw) {
			list = append(list, some...)
		}
		return len(list) >= n
	})
	if len(list) != n {
		t.Fatalf("the ledger has %d entries, want %d: %+v", len(list), n, list)
	}
	slices.SortFunc(list, func(a, b ledger.Entry) int { return a.At.Compare(b.At) })
	return list
}

func costOf(list []ledger.Entry) (sum money.Nanos) {
	for _, e := range list {
		sum += e.Cost
	}
	return sum
}

func nanos(dollars float64) money.Nanos { return money.Nanos(math.Round(dollars * 1e9)) }

// together sends n requests at once, shared among the clients.
func together(t *testing.T, n int, r gt.Request, clients ...gt.Client) []*gt.Response {
	t.Helper()
	responses, errs := make([]*gt.Response, n), make([]error, n)
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { responses[i], errs[i] = clients[i%len(clients)].Try(t.Context(), r) })
	}
	all.Wait()
	must(t, cmp.Or(errs...))
	return responses
}

// traffic is clients that keep sending mixed requests, and what came back.
type traffic struct {
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu        sync.Mutex
	responses []*gt.Response // those that reached their end, errors too
	answers   int
}

func startTraffic(t *testing.T, clients ...gt.Client) *traffic {
	const workers, mostEach = 8, 20_000
	tr := &traffic{}
	var sending context.Context
	sending, tr.cancel = context.WithCancel(t.Context())
	for w := range workers {
		tr.workers.Go(func() {
			for i := 0; i < mostEach && sending.Err() == nil; i++ {
				resp, err := clients[w%len(clients)].Try(t.Context(), mixed(w*7+i))
				// A stream is in full once its last event is, even if the connection then breaks.
				if resp != nil && (err == nil || hasLastEvent(resp)) {
					tr.add(resp)
				}
				if err != nil || resp.Status != http.StatusOK {
					time.Sleep(20 * time.Millisecond)
				}
			}
		})
	}
	t.Cleanup(tr.stop)
	return tr
}

func hasLastEvent(r *gt.Response) bool {
	return slices.ContainsFunc(r.Events, func(e gt.Event) bool {
		return e.Data == "[DONE]" || e.Name == "message_stop" || e.Name == "response.completed"
	})
}

func (tr *traffic) add(r *gt.Response) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	tr.responses = append(tr.responses, r)
	if r.Status == http.StatusOK {
		tr.answers++
	}
}

func (tr *traffic) answered() int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return tr.answers
}

// await waits for n more responses with the status 200.
func (tr *traffic) await(t *testing.T, n int) {
	t.Helper()
	n += tr.answered()
	gt.Eventually(t, "more answers", func() bool { return tr.answered() >= n })
}

// stop lets the requests in flight end.
func (tr *traffic) stop() {
	tr.cancel()
	tr.workers.Wait()
}

// checkBilled checks that every answer is in the ledger exactly once, at its
// usage.cost, and that every error is the 503 of an unavailable database.
func checkBilled(t *testing.T, gw *gt.Gateway, responses []*gt.Response) (failures int) {
	t.Helper()
	recorded := entries(t, gw)
	for _, r := range responses {
		a, id := r.Fold(), r.Header.Get("X-Request-Id")
		if a.Error != nil {
			failures++
			if r.Status != http.StatusServiceUnavailable && !r.Streamed() || !strings.Contains(a.Error.Message, "database") {
				t.Errorf("%s failed with the status %d and %+v", id, r.Status, *a.Error)
			}
			continue
		}
		attempts, cost := 1, turnCost
		if a.Usage.Requests("tako_search") > 0 {
			attempts, cost = 3, 2*turnCost+searchCost
		}
		if got := recorded[id]; nanos(a.Usage.Cost) != cost || len(got) != attempts || costOf(got) != cost {
			t.Errorf("%s said that it cost $%v, and has %d entries for $%v; want %d for $%v", id, a.Usage.Cost, len(got), costOf(got), attempts, cost)
		}
	}
	return failures
}

// checkNothingUnbilled checks that the ledger has each turn and call that the simulators served, once.
func checkNothingUnbilled(t *testing.T, gw *gt.Gateway) {
	t.Helper()
	turns, calls := len(gw.Model.Requests()), gw.Tako.Count()
	got, want := costOf(awaitEntries(t, gw, turns+calls)), money.Nanos(turns)*turnCost+money.Nanos(calls)*searchCost
	if got != want {
		t.Errorf("%d turns and %d calls were billed $%v, want $%v", turns, calls, got, want)
	}
}

func wantStatus(t *testing.T, r *gt.Response, status int, words ...string) {
	t.Helper()
	if r.Status != status {
		t.Errorf("status %d, want %d: %.300s", r.Status, status, r.Body)
	}
	for _, word := range words {
		if !strings.Contains(r.Body, word) {
			t.Errorf("the response does not say %q: %.300s", word, r.Body)
		}
	}
}
