package durability

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	trace "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
)

// collector receives spans. Messages that are joined decode as one.
type collector struct{ received gt.Output }

// collectSpans restarts a process so that it exports to a new collector.
func collectSpans(t *testing.T, p *gt.Process) *collector {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/v1/traces" {
			_, _ = c.received.Write(body)
		}
	}))
	t.Cleanup(server.Close)
	restartWith(p, "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL, "OTEL_BSP_SCHEDULE_DELAY=20")
	return c
}

func (c *collector) spans(t *testing.T) (all []*trace.Span) {
	t.Helper()
	var data trace.TracesData
	must(t, proto.Unmarshal([]byte(c.received.String()), &data))
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			all = append(all, scope.Spans...)
		}
	}
	return all
}

func attribute(span *trace.Span, key string) string {
	for _, a := range span.Attributes {
		if a.Key == key && a.Value.GetStringValue() != "" {
			return a.Value.GetStringValue()
		} else if a.Key == key {
			return fmt.Sprint(a.Value.GetIntValue())
		}
	}
	return ""
}

func TestSpansForRequestTurnAndCall(t *testing.T) {
	t.Parallel()
	const traceID, callerID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	p := gt.StartProcess(t)
	c := collectSpans(t, p)
	p.Script(searches, says)
	r := p.Send(gt.Request{ServerTools: search.ServerTools, Header: []string{"traceparent: 00-" + traceID + "-" + callerID + "-01"}}).OK()
	gt.Eventually(t, "four spans", func() bool { return len(c.spans(t)) >= 4 })

	spans := c.spans(t) // in the order in which they ended
	request := spans[3]
	turn := map[string]string{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "chat", "gen_ai.request.model": "open-model",
		"gen_ai.usage.input_tokens": "1000", "gen_ai.usage.output_tokens": "200",
	}
	for i, want := range []map[string]string{
		turn,
		{"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "tako:search"},
		turn,
		{"gen_ai.request.model": "chat-model", "toolgate.request.id": r.Header.Get("X-Request-Id"), "http.response.status_code": "200"},
	} {
		span, parent := spans[i], hex.EncodeToString(request.SpanId)
		if span == request {
			parent = callerID
		}
		if hex.EncodeToString(span.TraceId) != traceID || hex.EncodeToString(span.ParentSpanId) != parent {
			t.Errorf("%s is in the trace %x under %x, want %s under %s", span.Name, span.TraceId, span.ParentSpanId, traceID, parent)
		}
		for key, value := range want {
			if got := attribute(span, key); got != value {
				t.Errorf("%s has %s = %q, want %q", span.Name, key, got, value)
			}
		}
	}
}

// metric adds up a metric's series.
func metric(t *testing.T, c gt.Client, name string) (sum float64) {
	t.Helper()
	page := c.Get("/metrics", "Accept-Encoding: identity").OK().Body // a compressor would add a megabyte to the heap
	lines := regexp.MustCompile(`(?m)^`+name+`(?:\{.*\})? (\S+)$`).FindAllStringSubmatch(page, -1)
	if lines == nil {
		t.Fatalf("there is no metric %s", name)
	}
	for _, line := range lines {
		value, err := strconv.ParseFloat(line[1], 64)
		must(t, err)
		sum += value
	}
	return sum
}

func TestMetricsAgreeWithTheLedger(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t, gt.Options{Config: withAdmin})
	gw.Model.Handle(searchOnce)
	for i := range 6 {
		gw.Ask(mixed(i))
	}
	operator := gw.WithKey(adminToken)
	if cost, spent := nanos(metric(t, operator, "toolgate_cost_usd_total")), standing(t, gw).MonthSpend; cost != spent {
		t.Errorf("the metrics count $%v, and the ledger $%v", cost, spent)
	}
	for name, want := range map[string]float64{"toolgate_turns_total": 9, "toolgate_calls_total": 3, "toolgate_tokens_total": 9 * 1200} {
		if got := metric(t, operator, name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestMetricsAndProfilesAreNotPublic(t *testing.T) {
	t.Parallel()
	for _, config := range []string{"", withAdmin} {
		gw := gt.Start(t, gt.Options{Config: config})
		for _, c := range []gt.Client{gw.Client, gw.WithKey(""), gw.WithKey(adminToken[1:]), gw.WithKey(" ")} {
			for _, path := range []string{"/metrics", "//metrics", "/v1/metrics", "/debug/pprof/", "/debug/pprof/goroutine?debug=1", "/debug/vars"} {
				if body := c.Get(path).Body; strings.Contains(body, "goroutine") || strings.Contains(body, "memstats") {
					t.Errorf("%s is served to the key %q", path, c.Key)
				}
			}
		}
	}
}

func TestEachRequestHasALogLineWithItsID(t *testing.T) {
	t.Parallel()
	p := gt.StartProcess(t)
	for _, r := range []*gt.Response{p.Send(search), p.Send(gt.Request{Model: "none"}), p.WithKey("").Send(search)} {
		id := r.Header.Get("X-Request-Id")
		gt.Eventually(t, "the line of "+id, func() bool { return strings.Contains(p.Log.String(), id) })
		line := regexp.MustCompile(`.*` + id + `.*`).FindString(p.Log.String())
		if !gjson.Valid(line) || gjson.Get(line, "request_id").Str != id || gjson.Get(line, "status").Int() != int64(r.Status) {
			t.Errorf("a request with the status %d was logged as %s", r.Status, line)
		}
	}
}
