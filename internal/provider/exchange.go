package provider

import (
	"context"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/sse"
)

// logPiece is how much of a reply gathers before it goes to the request log.
const logPiece = 8 << 10

// forwarded are the client's headers that every turn carries.
var forwarded = []string{
	"Anthropic-Beta", "X-Tm-Auto-Cache", "X-Session-Id", "X-Session-Affinity", "X-Claude-Code-Session-Id", "User-Agent",
}

var jsonType = []string{"application/json"}

var errSilent = &llm.Error{Status: http.StatusGatewayTimeout, Code: llm.CodeGateway, Retryable: true,
	Message: "The provider went silent, so the request was ended."}

// exchange is one HTTP request to a provider. It reads as the reply's body.
type exchange struct {
	*Session
	*call
	ctx     context.Context
	cancel  context.CancelCauseFunc
	silence *time.Timer
	entry   *ledger.Entry

	reply io.ReadCloser
	read  int64
	kept  []byte // of the reply, for the request log
}

func (s *Session) newExchange(ctx context.Context, c *call, entry *ledger.Entry) *exchange {
	x := &exchange{Session: s, call: c, entry: entry}
	x.ctx, x.cancel = context.WithCancelCause(ctx)
	x.silence = time.AfterFunc(s.Silence, func() { x.cancel(errSilent) })
	return x
}

func (x *exchange) close() {
	x.silence.Stop()
	if x.reply != nil {
		x.reply.Close()
	}
	x.cancel(nil)
	x.releaseBody()
	x.Tab.Keep(x.entry, requestlog.Response, x.kept)
}

func (x *exchange) releaseBody() {
	if !x.body.release() {
		x.StillSending = true
	}
}

// send posts the call's body to path, and waits for the reply's headers.
func (x *exchange) send(path string, native bool) (*http.Response, *llm.Error) {
	req, err := x.newRequest(httptrace.WithClientTrace(x.ctx, &httptrace.ClientTrace{WroteRequest: x.body.wrote}), path)
	if err != nil {
		return nil, x.unreachable(err)
	}
	req.Body, req.GetBody, req.ContentLength = x.body.open(), x.body.again, int64(x.body.pieces.Len())
	x.setHeaders(req.Header, native)

	resp, err := x.Transport.RoundTrip(req) //nolint:bodyclose // closed with the exchange
	if err != nil {
		return nil, x.unreachable(err)
	}
	x.reply, x.entry.HTTPStatus = resp.Body, resp.StatusCode
	return resp, nil
}

func (x *exchange) newRequest(ctx context.Context, path string) (*http.Request, error) {
	endpoint := [...]string{x.route.Provider.BaseURL, path}
	blank, known := x.blanks.Load(endpoint)
	if !known {
		var err error
		if blank, err = http.NewRequestWithContext(context.Background(), http.MethodPost, endpoint[0]+path, nil); err != nil {
			return nil, err
		}
		x.blanks.Store(endpoint, blank)
	}
	req := blank.(*http.Request).WithContext(ctx)
	req.Header = http.Header{}
	return req, nil
}

func (x *exchange) setHeaders(out http.Header, native bool) {
	out["Content-Type"] = jsonType
	for _, name := range forwarded {
		if values := x.Header[name]; values != nil {
			out[name] = values
		}
	}
	if betas := strings.Join(out["Anthropic-Beta"], ","); x.beta != "" && !strings.Contains(betas, x.beta) {
		out["Anthropic-Beta"] = []string{strings.TrimPrefix(betas+","+x.beta, ",")}
	}
	x.codec.Headers(out, x.Header, x.route.Provider.APIKey, native)
	for name, value := range x.route.Provider.Headers {
		out.Set(name, value)
	}
}

// Read reads the reply, within the limits on its silence and its size.
func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.reply.Read(p)
	if x.read += int64(n); x.read > maxStream {
		return 0, errTooLarge
	}
	if n > 0 {
		x.silence.Reset(x.Silence)
		x.Receiver.Heard()
	}
	if x.Tab.Log != nil {
		if x.kept = append(x.kept, p[:n]...); len(x.kept) >= logPiece {
			x.Tab.Keep(x.entry, requestlog.Response, x.kept)
			x.kept = x.kept[:0]
		}
	}
	return n, err
}

// Buffered gives how much of the reply has arrived unread, if the transport can tell.
func (x *exchange) Buffered() int {
	if reply, ok := x.reply.(sse.Buffered); ok {
		return reply.Buffered()
	}
	return 0
}

// drain reads the end of a finished stream, so that its connection can be used again.
func (x *exchange) drain() {
	const patience, most = 100 * time.Millisecond, 64 << 10
	x.silence.Reset(patience)
	_, _ = io.CopyN(io.Discard, x.reply, most)
}
