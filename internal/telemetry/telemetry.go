// Package telemetry reports what the gateway does: Prometheus metrics,
// OpenTelemetry spans and the process log. Nothing here is ever given a prompt,
// a query, a result or a key.
package telemetry

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// Kind is the unit of work that a span covers.
type Kind uint8

// A Request holds one or more Turns, and a Call for each server tool run.
const (
	Request Kind = iota
	Turn
	Call
	kinds
)

// Outcome is how a span ended. Tokens and cost are counted from turns and calls
// only, so a request may repeat their totals.
type Outcome struct {
	RequestID  string
	Surface    string // the client's protocol
	Model      string
	Provider   string // or, for a call, the vendor
	Tool       string
	Status     string // "ok", or the kind of failure, from a small fixed set
	HTTPStatus int
	Usage      llm.Usage
	Cost       money.Nanos
}

func (o *Outcome) ok() bool { return o.Status == "ok" }

// Telemetry measures spans. A nil *Telemetry measures nothing.
type Telemetry struct {
	metrics *metrics
	tracing *tracing // nil when off
}

// New starts exporting spans if the standard OTEL_* variables name an endpoint.
// The caller must call Close.
func New(ctx context.Context, version string, logger *slog.Logger) (*Telemetry, error) {
	tracing, err := newTracing(ctx, version, logger)
	if err != nil {
		return nil, err
	}
	return &Telemetry{metrics: newMetrics(version), tracing: tracing}, nil
}

// Close sends the spans that are still waiting.
func (t *Telemetry) Close(ctx context.Context) error {
	if t.tracing == nil {
		return nil
	}
	return t.tracing.provider.Shutdown(ctx)
}

// Span is work in progress. The zero Span measures nothing.
type Span struct {
	metrics *metrics
	trace   trace.Span
	began   time.Time
	kind    Kind
}

// Start begins a span, which the caller must end exactly once. A request
// continues the trace that its incoming headers name; other kinds pass nil.
func (t *Telemetry) Start(ctx context.Context, kind Kind, incoming http.Header) (context.Context, Span) {
	if t == nil {
		return ctx, Span{}
	}
	span := Span{metrics: t.metrics, began: time.Now(), kind: kind}
	t.metrics.inFlight[kind].Inc()
	if t.tracing != nil {
		ctx, span.trace = t.tracing.start(ctx, kind, incoming)
	}
	return ctx, span
}

// End records the outcome. It keeps no reference to the outcome's strings.
func (s Span) End(o Outcome) {
	if s.metrics == nil {
		return
	}
	s.metrics.inFlight[s.kind].Dec()
	s.metrics.record(s.kind, &o, time.Since(s.began))
	if s.trace != nil {
		endTrace(s.trace, s.kind, &o)
	}
}
