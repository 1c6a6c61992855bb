package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/telemetry"
	"github.com/toolgate/toolgate/internal/wire"
)

// stall is how long a client may take to send or receive one piece of a body.
const (
	stall = 30 * time.Second
	piece = 256 << 10
	grace = time.Second // added to a write's deadline, so that it need not be moved for every token
)

var (
	jsonType = []string{"application/json"}
	yes, no  = []string{"true"}, []string{"false"}
)

// exchange is one HTTP request and its response.
type exchange struct {
	*Server
	w    http.ResponseWriter
	r    *http.Request
	conn *http.ResponseController
	ctx  context.Context

	path    string
	id      string
	started time.Time
	codec   wire.Codec
	span    telemetry.Span
	tab     meter.Tab
	session provider.Session

	body     []byte
	bodyRead bool
	writeBy  time.Time
	status   int
	err      *llm.Error
}

func (s *Server) newExchange(w http.ResponseWriter, r *http.Request, path string, surface llm.Protocol) *exchange {
	x := &exchange{Server: s, w: w, r: r, conn: http.NewResponseController(w), path: path, started: time.Now(), codec: provider.Codec(surface)}
	x.tab = meter.Tab{Ledger: s.Ledger, Telemetry: s.Telemetry, ID: ledger.NewID(), Surface: surface}
	x.session = provider.Session{Client: &s.client, Tab: &x.tab, Header: r.Header}
	x.id = x.tab.ID.String()
	x.ctx, x.span = s.Telemetry.Start(r.Context(), telemetry.Request, r.Header)
	w.Header()["X-Request-Id"] = []string{x.id}
	if surface == llm.Messages {
		w.Header()["Request-Id"] = w.Header()["X-Request-Id"]
	}
	if s.Simulated {
		w.Header()["X-Tm-Simulated"] = yes
	}
	return x
}

// close reports the request in telemetry and in one line of the log, which holds nothing that the client wrote.
func (x *exchange) close() {
	bill, usage := x.tab.Total()
	outcome := telemetry.Outcome{
		RequestID: x.id, Surface: string(x.tab.Surface), Model: x.tab.Model, Provider: x.session.Provider,
		Status: string(ledger.OK), HTTPStatus: x.status, Usage: usage, Cost: bill.Cost,
	}
	if x.err != nil {
		outcome.Status = string(ledger.Failed)
	}
	x.span.End(outcome)

	level, now := slog.LevelInfo, time.Now()
	if x.err != nil && x.err.Status >= http.StatusInternalServerError {
		level = slog.LevelWarn
	}
	if !x.Logger.Enabled(x.ctx, level) {
		return
	}
	// The logger's own methods would walk the stack for a source line that is never printed.
	line := slog.NewRecord(now, level, "request", 0)
	var room [10]slog.Attr
	attrs := append(room[:0], slog.String("request_id", x.id), slog.Int("status", x.status),
		slog.Int64("duration_ms", now.Sub(x.started).Milliseconds()))
	if caller := x.tab.Caller; caller != nil {
		attrs = append(attrs, slog.String("account", caller.Account.Name))
	}
	if _, known := endpoints[x.path]; known {
		attrs = append(attrs, slog.String("endpoint", x.path))
	}
	if x.tab.Model != "" {
		attrs = append(attrs, slog.String("model", x.tab.Model), slog.String("provider", x.session.Provider), slog.String("cost", bill.Cost.String()))
	}
	if x.err != nil {
		attrs = append(attrs, slog.String("code", x.err.Code))
	}
	// Any other message may be a provider's, and quote the request.
	if x.err != nil && x.err.Code == llm.CodeGateway {
		attrs = append(attrs, slog.String("error", errors.Join(errors.New(x.err.Message), x.err.Cause).Error()))
	}
	line.AddAttrs(attrs...)
	_ = x.Logger.Handler().Handle(x.ctx, line)
}

// write sends bytes to the client, and gives up on one that stops reading.
func (x *exchange) write(body []byte) error {
	for part := range slices.Chunk(body, piece) {
		if time.Until(x.writeBy) < stall {
			x.setWriteDeadline(time.Now().Add(stall + grace))
		}
		if _, err := x.w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

func (x *exchange) setWriteDeadline(deadline time.Time) {
	x.writeBy = deadline
	_ = x.conn.SetWriteDeadline(deadline)
}

// send writes a whole JSON response.
func (x *exchange) send(status int, body []byte) {
	header := x.w.Header()
	header["Content-Type"], header["Content-Length"] = jsonType, []string{strconv.Itoa(len(body))}
	x.status = status
	x.w.WriteHeader(status)
	_ = x.write(body)
}

func (x *exchange) sendValue(value any) *llm.Error {
	body, err := json.Marshal(value)
	if err != nil {
		return &llm.Error{Status: http.StatusInternalServerError, Code: llm.CodeGateway, Message: "The response could not be written.", Cause: err}
	}
	x.send(http.StatusOK, body)
	return nil
}

// fail writes an error response.
func (x *exchange) fail(err *llm.Error) {
	x.err = err
	header := x.w.Header()
	header["X-Tm-Error-Code"] = []string{err.Code}
	if !err.Retryable {
		header["X-Should-Retry"] = no
	}
	if err.RetryAfter != "" {
		header["Retry-After"] = []string{err.RetryAfter}
	}
	if !x.bodyRead && x.r.ContentLength != 0 {
		// Otherwise the server would wait for the body before it sent the refusal.
		header["Connection"] = []string{"close"}
		_ = x.conn.SetReadDeadline(time.Now().Add(time.Second))
	}
	b := rawjson.NewBuffer(len(err.Message) + 192)
	x.codec.AppendError(b, err, x.id)
	x.send(err.Status, b.B)
}
