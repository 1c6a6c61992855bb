package durability

import (
	"context"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

// rig is the binary in front of simulators that keep no record, so that they can take any load.
type rig struct {
	*gt.Process
	t        *testing.T
	private  gt.Client
	upstream *httptest.Server
}

func startRig(t *testing.T, database string, model func(*modelsim.Request) modelsim.Step, tako http.Handler) *rig {
	provider, mux := modelsim.New(modelsim.Options{}), http.NewServeMux()
	provider.Handle(model)
	mux.Handle("/v1/", provider)
	mux.Handle("/tako/", http.StripPrefix("/tako", tako))
	r := &rig{t: t, upstream: httptest.NewServer(mux)}
	t.Cleanup(r.upstream.Close)
	r.Process = gt.StartProcess(t, gt.Options{Database: database, Org: rich, Config: strings.ReplaceAll(`
metrics: {listen: "127.0.0.1:0"}
log_level: error
request_log: {max_mb: 16}
providers: {chat: {base_url: "URL/v1"}, messages: {base_url: "URL/v1"}, responses: {base_url: "URL/v1"}}
vendors: {tako: {base_url: "URL/tako", api_key: key, calls_per_minute: 1000000}}`, "URL", r.upstream.URL)})
	r.private = privateListener(t, r.Process)
	return r
}

type footprint struct{ goroutines, heapMB float64 }

// measure collects the garbage twice first, which also empties the pools.
func (r *rig) measure() footprint {
	for range 2 {
		r.private.Get("/debug/pprof/heap?gc=1&debug=1").OK()
	}
	return footprint{metric(r.t, r.private, "go_goroutines"), metric(r.t, r.private, "go_memstats_heap_alloc_bytes") / (1 << 20)}
}

// checkBackTo closes the idle connections, and waits for the gateway to be as it was.
func (r *rig) checkBackTo(baseline footprint, spareMB float64) {
	t := r.t
	t.Helper()
	const spareGoroutines = 8 // the database's pools, and this test's own connection
	r.HTTP.CloseIdleConnections()
	r.upstream.CloseClientConnections()
	now := r.measure()
	for end := time.Now().Add(30 * time.Second); now.goroutines > baseline.goroutines+spareGoroutines || now.heapMB > baseline.heapMB+spareMB; now = r.measure() {
		if time.Sleep(100 * time.Millisecond); time.Now().After(end) {
			t.Fatalf("the gateway went from %+v to %+v:\n%.5000s", baseline, now, r.private.Get("/debug/pprof/goroutine?debug=1").Body)
		}
	}
	t.Logf("from %+v to %+v", baseline, now)
	for _, kind := range []string{"requests", "turns", "calls"} {
		if n := metric(t, r.private, "toolgate_"+kind+"_in_flight"); n != 0 {
			t.Errorf("%v %s are still in flight", n, kind)
		}
	}
	r.CheckLedger()
	verify(t, r.Process)
}

func TestThousandsOfOpenStreams(t *testing.T) {
	streams := sized(5000, 300)
	finish := make(chan struct{})
	r := startRig(t, storetest.SQLite(t), func(*modelsim.Request) modelsim.Step {
		return modelsim.Answers(modelsim.Text("Prices "), modelsim.Gate(finish), modelsim.Text("rose.")).Using(turnUsage)
	}, http.NotFoundHandler())
	baseline := r.measure()

	// A tenth will hang up.
	leaving, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	var opened, finished atomic.Int64
	var clients sync.WaitGroup
	opening := make(chan struct{}, 64)
	for i := range streams {
		ctx := t.Context()
		if i%10 == 0 {
			ctx = leaving
		}
		opening <- struct{}{}
		clients.Go(func() {
			body, ok := r.stream(ctx, mixed(18+i%9), func() {
				<-opening
				opened.Add(1)
			})
			if ok && strings.Contains(body, `"cost":0.002`) {
				finished.Add(1)
			}
		})
	}
	gt.Eventually(t, "every stream to open", func() bool { return opened.Load() == int64(streams) })
	if n := metric(t, r.private, "toolgate_requests_in_flight"); n != float64(streams) {
		t.Errorf("%v requests are in flight, want %d", n, streams)
	}
	t.Logf("with %d streams open: %+v", streams, r.measure())
	r.Get("/readyz").OK()

	stayed := streams - streams/10
	hangUp()
	gt.Eventually(t, "the hang-ups", func() bool { return metric(t, r.private, "toolgate_requests_in_flight") <= float64(stayed) })
	close(finish)
	clients.Wait()
	if finished.Load() != int64(stayed) {
		t.Errorf("%d streams finished, want %d", finished.Load(), stayed)
	}
	// Go keeps for reuse the descriptors of a stream's goroutines.
	r.checkBackTo(baseline, 2+float64(streams)*4/1024)
	awaitEntries(t, r.Gateway, streams)
}

// stream sends a live request, calls opened at its headers or its failure, and reads it to the end.
func (r *rig) stream(ctx context.Context, request gt.Request, opened func()) (body string, ok bool) {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, r.URL+gt.Path(request.Surface), strings.NewReader(request.Body()))
	req.Header = http.Header{"X-Api-Key": {r.Key}, "X-Tm-Stream": {"live"}}
	resp, err := r.HTTP.Do(req)
	if opened(); err != nil {
		return "", false
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	return string(text), err == nil
}

// faultyModel fails one turn in about eight, in every way that it can.
func faultyModel() func(*modelsim.Request) modelsim.Step {
	some := modelsim.Text("Prices ")
	faults := []modelsim.Step{
		modelsim.Fails(http.StatusTooManyRequests, "Slow down."), modelsim.Fails(http.StatusInternalServerError, "Sorry."),
		modelsim.Fails(http.StatusUnauthorized, "Bad key."), modelsim.Overflows(300_000, 200_000),
		modelsim.Answers(some, modelsim.Cut()), modelsim.Answers(some, modelsim.Close()),
		modelsim.Answers(some, modelsim.Error(529, "Overloaded.")), modelsim.Answers(modelsim.Call("tako_search", `{"que`), modelsim.Cut()),
		modelsim.Raw(http.StatusOK, "application/json", `{"choices":`), modelsim.Raw(http.StatusOK, "text/event-stream", "data: {\n\n"),
	}
	var turns atomic.Int64
	return func(r *modelsim.Request) modelsim.Step {
		if r.System == hangsUp {
			return modelsim.Answers(some, modelsim.Hang())
		}
		if n := int(turns.Add(1) % 79); n < len(faults) {
			return faults[n]
		}
		return searchOnce(r)
	}
}

// hangsUp is the system prompt of a client that will not wait.
const hangsUp = "Take your time."

// faultyVendor fails three calls in thirteen.
func faultyVendor() http.Handler {
	sound := vendorsim.Tako(vendorsim.Options{})
	var calls atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch calls.Add(1) % 13 {
		case 0:
			w.WriteHeader(http.StatusInternalServerError)
		case 1:
			_, _ = w.Write([]byte(`{"cards":`))
		case 2:
			panic(http.ErrAbortHandler)
		default:
			sound.ServeHTTP(w, r)
		}
	})
}

func TestMixedRequestsWithFaultsLeaveNothingBehind(t *testing.T) {
	storetest.Each(t, func(t *testing.T, database string) {
		requests := sized(100_000, 2000)
		if store.IsPostgres(database) {
			requests /= 5
		}
		r := startRig(t, database, faultyModel(), faultyVendor())
		baseline := r.measure()

		var next atomic.Int64
		var mu sync.Mutex
		told := map[string]money.Nanos{} // each answer's usage.cost
		var workers sync.WaitGroup
		for range 32 {
			workers.Go(func() {
				for i := int(next.Add(1)); i <= requests && !t.Failed(); i = int(next.Add(1)) {
					if id, cost := r.sendMixed(i); id != "" {
						mu.Lock()
						told[id] = cost
						mu.Unlock()
					}
				}
			})
		}
		workers.Wait()
		r.checkBackTo(baseline, 5)

		recorded := entries(t, r.Gateway)
		for id, cost := range told {
			if got := costOf(recorded[id]); got != cost {
				t.Fatalf("%s said that it cost $%v, and the ledger has $%v", id, cost, got)
			}
		}
		if share := float64(len(told)) / float64(requests); share < 0.6 || share > 0.9 {
			t.Errorf("%d of %d requests were answered, want about three quarters", len(told), requests)
		}
		counted, spent := metric(t, r.private, "toolgate_cost_usd_total"), standing(t, r.Gateway).MonthSpend
		if math.Abs(counted-spent.Dollars()) > 1e-6 {
			t.Errorf("the gateway charged $%v, and the ledger has $%v", counted, spent)
		}
	})
}

// sendMixed sends the request numbered i, and gives its id and cost if it is answered.
func (r *rig) sendMixed(i int) (id string, cost money.Nanos) {
	ctx, request, client := r.t.Context(), mixed(i), r.Client
	switch i % 53 {
	case 0:
		client.Key = "wrong"
	case 1:
		request.Fields = `{"messages":7,"input":7,"tools":7}`
	case 2, 3:
		var hangUp context.CancelFunc
		ctx, hangUp = context.WithTimeout(ctx, time.Duration(i%40)*time.Millisecond)
		defer hangUp()
		request.System = hangsUp
	}
	resp, err := client.Try(ctx, request)
	if err != nil && request.System != hangsUp {
		r.t.Errorf("request %d: %v", i, err)
	}
	if err == nil {
		if a := resp.Fold(); a.Error == nil {
			return resp.Header.Get("X-Request-Id"), nanos(a.Usage.Cost)
		}
	}
	return "", 0
}
