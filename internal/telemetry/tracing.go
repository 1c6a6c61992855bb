package telemetry

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

type tracing struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
}

// newTracing gives nil unless the environment asks for spans. The SDK reads the
// rest of the standard variables itself.
func newTracing(ctx context.Context, version string, logger *slog.Logger) (*tracing, error) {
	exporter := os.Getenv("OTEL_TRACES_EXPORTER")
	endpoint := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"))
	if exporter == "none" || exporter+endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	protocol := cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), os.Getenv("OTEL_EXPORTER_OTLP_PROTOCOL"))
	if protocol == "grpc" || cmp.Or(exporter, "otlp") != "otlp" {
		logger.Warn("spans are sent as OTLP over HTTP only: name the collector's HTTP endpoint, usually port 4318")
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("cannot export spans", "error", err) }))

	client, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, fmt.Errorf("the OTEL_EXPORTER_OTLP variables: %w", err)
	}
	service, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "toolgate"), attribute.String("service.version", version)),
		resource.WithTelemetrySDK(),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(client), sdk.WithResource(service))
	return &tracing{provider: provider, tracer: provider.Tracer("github.com/toolgate/toolgate")}, nil
}

// operations are the GenAI conventions' names for our kinds of span. To them, a
// request that runs turns and tools on the client's behalf is an agent.
var operations = [kinds]struct {
	name string
	kind trace.SpanKind
}{
	Request: {"invoke_agent", trace.SpanKindServer},
	Turn:    {"chat", trace.SpanKindClient},
	Call:    {"execute_tool", trace.SpanKindInternal},
}

func (t *tracing) start(ctx context.Context, kind Kind, incoming http.Header) (context.Context, trace.Span) {
	if incoming != nil {
		ctx = propagation.TraceContext{}.Extract(ctx, propagation.HeaderCarrier(incoming))
	}
	return t.tracer.Start(ctx, operations[kind].name, trace.WithSpanKind(operations[kind].kind))
}

func endTrace(span trace.Span, kind Kind, o *Outcome) {
	defer span.End()
	if !span.IsRecording() {
		return
	}
	text := func(key, value string) {
		if value != "" {
			span.SetAttributes(attribute.String(key, own(value)))
		}
	}
	operation := operations[kind].name
	text("gen_ai.operation.name", operation)
	text("gen_ai.provider.name", o.Provider)
	text("toolgate.request.id", o.RequestID)
	text("toolgate.surface", o.Surface)
	span.SetAttributes(attribute.Float64("toolgate.cost_usd", o.Cost.Dollars()))
	if o.HTTPStatus != 0 {
		span.SetAttributes(attribute.Int("http.response.status_code", o.HTTPStatus))
	}
	if !o.ok() {
		text("error.type", o.Status)
		span.SetStatus(codes.Error, "")
	}
	switch kind {
	case Request:
		text("gen_ai.request.model", o.Model)
	case Turn:
		span.SetName(operation + " " + own(o.Model))
		text("gen_ai.request.model", o.Model)
		span.SetAttributes(
			attribute.Int64("gen_ai.usage.input_tokens", o.Usage.Prompt()),
			attribute.Int64("gen_ai.usage.output_tokens", o.Usage.Output),
			attribute.Int64("gen_ai.usage.cache_read.input_tokens", o.Usage.CacheRead),
			attribute.Int64("gen_ai.usage.cache_creation.input_tokens", o.Usage.CacheWrites()),
			attribute.Int64("gen_ai.usage.reasoning.output_tokens", o.Usage.Reasoning))
	case Call:
		span.SetName(operation + " " + own(o.Tool))
		text("gen_ai.tool.name", o.Tool)
		text("gen_ai.tool.type", "extension")
	}
}
