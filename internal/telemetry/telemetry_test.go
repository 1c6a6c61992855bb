package telemetry

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

func start(t testing.TB, endpoint string) *Telemetry {
	t.Helper()
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
	telemetry, err := New(t.Context(), "1.2.3", slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return telemetry
}

func searchRequest(t *Telemetry, incoming http.Header) {
	usage := llm.Usage{Input: 10, CacheRead: 5, Output: 3}
	ctx, request := t.Start(context.Background(), Request, incoming)
	_, turn := t.Start(ctx, Turn, nil)
	turn.End(Outcome{Provider: "p", Model: "m", Status: "ok", Usage: usage, Cost: money.Dollar / 4})
	_, call := t.Start(ctx, Call, nil)
	call.End(Outcome{Provider: "tako", Tool: "tako:search", Status: "timeout"})
	request.End(Outcome{Surface: "chat", Provider: "p", Model: "m", Status: "ok", HTTPStatus: 200, Usage: usage, Cost: money.Dollar / 4})
}

func scrape(t *Telemetry) string {
	recorder := httptest.NewRecorder()
	t.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}

func TestMetrics(t *testing.T) {
	telemetry := start(t, "")
	searchRequest(telemetry, nil)
	searchRequest(telemetry, nil)
	searchRequest(nil, nil)
	telemetry.Start(t.Context(), Request, nil)
	telemetry.Count("things", "Things.", func() int64 { return 7 })
	got := scrape(telemetry)
	for _, want := range []string{
		`toolgate_requests_total{code="200",status="ok",surface="chat"} 2`,
		`toolgate_turns_total{model="m",provider="p",status="ok"} 2`,
		`toolgate_calls_total{status="timeout",tool="tako:search",vendor="tako"} 2`,
		`toolgate_tokens_total{class="cache_read",model="m",provider="p"} 10`,
		`toolgate_cost_usd_total{model="m",provider="p"} 0.5`,
		`toolgate_turn_duration_seconds_count{model="m",provider="p"} 2`,
		`toolgate_requests_in_flight 1`, `toolgate_turns_in_flight 0`, `toolgate_things_total 7`,
		`toolgate_build_info{version="1.2.3"} 1`, `# TYPE go_goroutines gauge`,
	} {
		if !strings.Contains(got, want+"\n") {
			t.Errorf("the metrics lack %s", want)
		}
	}
}

func TestClientsCannotMultiplySeries(t *testing.T) {
	telemetry := start(t, "")
	for i := range 2 * maxModels {
		for model, status := range map[string]string{"refused": "failed", "answered\xff": "ok"} {
			_, turn := telemetry.Start(t.Context(), Turn, nil)
			turn.End(Outcome{Provider: "p", Model: fmt.Sprint(model, i), Status: status})
		}
	}
	got := scrape(telemetry)
	if n := strings.Count(got, "\ntoolgate_turns_total{"); n != maxModels+2 || len(telemetry.metrics.series) != n || strings.Contains(got, "refused") {
		t.Errorf("%d series, want %d and none for a refused name", n, maxModels+2)
	}
}

func TestSpansReachTheCollector(t *testing.T) {
	var mu sync.Mutex
	spans := map[string]*otlp.Span{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var export collector.ExportTraceServiceRequest
		body, _ := io.ReadAll(r.Body)
		if err := proto.Unmarshal(body, &export); err != nil || r.URL.Path != "/v1/traces" {
			t.Errorf("export to %s: %v", r.URL.Path, err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		for _, span := range export.ResourceSpans[0].ScopeSpans[0].Spans {
			spans[span.Name] = span
		}
	}))
	defer server.Close()

	const traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	telemetry := start(t, server.URL)
	searchRequest(telemetry, http.Header{"Traceparent": {"00-" + traceID + "-" + parentID + "-01"}})
	if err := telemetry.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	mu.Lock()
	defer mu.Unlock()
	request, turn, call := spans["invoke_agent"], spans["chat m"], spans["execute_tool tako:search"]
	if request == nil || turn == nil || call == nil {
		t.Fatalf("spans are %v", spans)
	}
	if hex.EncodeToString(request.TraceId) != traceID || hex.EncodeToString(request.ParentSpanId) != parentID {
		t.Errorf("the request does not continue the client's trace: %v", request)
	}
	if !bytes.Equal(turn.ParentSpanId, request.SpanId) || !bytes.Equal(call.ParentSpanId, request.SpanId) {
		t.Error("the turn and the call are not inside the request")
	}
	var input int64
	for _, attribute := range turn.Attributes {
		if attribute.Key == "gen_ai.usage.input_tokens" {
			input = attribute.Value.GetIntValue()
		}
	}
	if input != 15 || turn.Status.GetCode() != otlp.Status_STATUS_CODE_UNSET || call.Status.GetCode() != otlp.Status_STATUS_CODE_ERROR {
		t.Errorf("turn %v\ncall %v", turn, call)
	}
}

// slowReader takes nothing until it is opened.
type slowReader struct {
	open chan struct{}
	mu   sync.Mutex
	text strings.Builder
}

func (r *slowReader) Write(p []byte) (int, error) {
	<-r.open
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.Write(p)
}

func (r *slowReader) read() string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.text.String()
}

func TestLogIsPromptAndNeverBlocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &slowReader{open: make(chan struct{})}
		log := NewLog(out, slog.LevelInfo, false)
		log.Debug("hidden")
		log.Info("first")
		time.Sleep(flushDelay)
		synctest.Wait()
		for range 6 {
			log.Info(strings.Repeat("x", maxPending/4))
		}
		close(out.open)
		if got := out.read(); !strings.Contains(got, `"msg":"first"`) || strings.Contains(got, "hidden") {
			t.Errorf("after the delay the log is %.200s", got)
		}
		log.Flush()
		if got := out.read(); strings.Count(got, "\n") != 6 || !strings.HasSuffix(got, `"lines":2}`+"\n") {
			t.Errorf("the log has %d lines and ends %s", strings.Count(got, "\n"), got[len(got)-100:])
		}
		time.Sleep(flushDelay)
	})
}

func BenchmarkPlainRequest(b *testing.B) {
	telemetry := start(b, "")
	outcome := Outcome{Surface: "chat", Provider: "p", Model: "m", Status: "ok", HTTPStatus: 200, Usage: llm.Usage{Input: 9, Output: 9}, Cost: 9}
	for b.Loop() {
		ctx, request := telemetry.Start(context.Background(), Request, nil)
		_, turn := telemetry.Start(ctx, Turn, nil)
		turn.End(outcome)
		request.End(outcome)
	}
}
