package durability

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// dial opens a connection to the gateway, and sends text as it is.
func dial(t *testing.T, c gt.Client, text string) net.Conn {
	t.Helper()
	conn, err := c.HTTP.Transport.(*http.Transport).DialContext(t.Context(), "tcp", strings.TrimPrefix(c.URL, "http://"))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(20*time.Minute)))
	_, err = io.WriteString(conn, text)
	must(t, err)
	return conn
}

// head is the start of a request, up to its body.
func head(target, key string, headers ...string) string {
	return target + " HTTP/1.1\r\nHost: toolgate\r\nAuthorization: Bearer " + key + "\r\n" + strings.Join(headers, "\r\n") + "\r\n\r\n"
}

func readResponse(t *testing.T, conn net.Conn) *gt.Response {
	t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	return &gt.Response{Status: resp.StatusCode, Header: resp.Header, Body: string(body)}
}

func TestTheLimitOnABody(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t, gt.Options{Config: "limits: {request_body_mb: 1}"})
	body := gt.Request{}.Body()
	gw.Post(gt.Path(gt.Chat), body+strings.Repeat(" ", 1<<20-len(body))).OK()
	wantStatus(t, readResponse(t, dial(t, gw.Client, head("POST /v1/responses", gw.Key, "Content-Length: 1048577"))), http.StatusRequestEntityTooLarge, "1 MB")

	// With no length given, the refusal comes at the first byte too many.
	unannounced := head("POST /v1/messages", gw.Key, "Transfer-Encoding: chunked") + "100001\r\n" + strings.Repeat(" ", 1<<20+1) + "\r\n"
	wantStatus(t, readResponse(t, dial(t, gw.Client, unannounced)), http.StatusRequestEntityTooLarge, "1 MB")
	wantStatus(t, gw.Post(gt.Path(gt.Chat), "small until it is unpacked", "Content-Encoding: gzip"), http.StatusUnsupportedMediaType)
	gw.Turns(1)
}

func TestTheLimitOnNesting(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t)
	gw.Model.Lenient()
	nested := func(r gt.Request, open, end string, depth int) *gt.Response {
		body := strings.TrimSuffix(r.Body(), "}") + `,"deep":` + strings.Repeat(open, depth) + "1" + strings.Repeat(end, depth) + "}"
		return gw.Post(gt.Path(r.Surface), body)
	}
	for i := range 9 {
		nested(mixed(i), "[", "]", 4000).OK()
		wantStatus(t, nested(mixed(i), `{"a":`, "}", 4200), http.StatusBadRequest, "nesting", "4096")
	}
	wantStatus(t, nested(mixed(0), "[", "", 2_000_000), http.StatusBadRequest, "nesting")
}

func TestTheLimitOnHeaders(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t)
	gw.Get("/v1/key", "X-Padding: "+strings.Repeat("a", 60<<10)).OK()
	wantStatus(t, gw.Get("/v1/key", "X-Padding: "+strings.Repeat("a", 80<<10)), http.StatusRequestHeaderFieldsTooLarge)
}

func TestTheLimitOnCallsInOneTurn(t *testing.T) {
	t.Parallel()
	turn := func(calls int) (step modelsim.Step) {
		for i := range calls {
			step.Parts = append(step.Parts, modelsim.Call("tako_search", fmt.Sprintf(`{"query":"series %d"}`, i)))
		}
		return step
	}
	gt.EachSurface(t, func(t *testing.T, p gt.Pairing) {
		t.Parallel()
		gw := gt.Start(t)
		r := p.Request(gt.Request{ServerTools: []string{`{"type":"tako:search","parameters":{"max_uses":2}}`}})
		gw.Script(turn(129), turn(128), says)
		if failure := gw.Send(r).Failure(); !strings.Contains(failure.Message, "128") || gw.Tako.Count() != 0 {
			t.Errorf("129 calls made %d searches, and gave %+v", gw.Tako.Count(), failure)
		}
		if gw.Ask(r); gw.Tako.Count() != 2 {
			t.Errorf("128 calls made %d searches, want max_uses", gw.Tako.Count())
		}
	})
}

// flood is a server whose reply goes on until it is cut off, or reaches a gigabyte.
type flood struct {
	status                     int
	contentType, start, repeat string
	sent                       atomic.Int64
}

func (f *flood) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", f.contentType)
	w.WriteHeader(f.status)
	block := []byte(strings.Repeat(f.repeat, 1+(64<<10)/len(f.repeat)))
	for n, err := io.WriteString(w, f.start); err == nil && f.sent.Add(int64(n)) < 1<<30; {
		n, err = w.Write(block)
	}
}

// check allows for what the sockets between the two can hold.
func (f *flood) check(t *testing.T, limitMB int64) {
	t.Helper()
	if sent := f.sent.Load() >> 20; sent > limitMB+24 {
		t.Errorf("%d MB were taken, with a limit of %d MB", sent, limitMB)
	}
}

func TestTheLimitsOnAProvidersReply(t *testing.T) {
	t.Parallel()
	const json, events = "application/json", "text/event-stream"
	for name, tt := range map[string]struct {
		flood   *flood
		limitMB int64
		says    string
	}{
		"whole":     {&flood{status: 200, contentType: json, start: `{"id":"`, repeat: "a"}, 32, "too large"},
		"one event": {&flood{status: 200, contentType: events, start: `data: {"id":"`, repeat: "a"}, 32, "too large"},
		"a stream":  {&flood{status: 200, contentType: events, repeat: ": " + essay + "\n\n"}, 256, "too large"},
		"an error":  {&flood{status: 500, contentType: json, start: `{"error":"`, repeat: "a"}, 0, "500"},
	} {
		t.Run(name, func(t *testing.T) {
			p := gt.StartProcess(t, gt.Options{Upstreams: map[string]http.Handler{"model": tt.flood}, Org: gt.Org{NoRequestLog: true}})
			r := p.Send(gt.Request{Surface: gt.Messages, Model: "chat-model", Stream: tt.flood.contentType == events})
			if failure := r.Failure(); !strings.Contains(failure.Message, tt.says) || len(r.Body) > 8<<10 {
				t.Errorf("the client got %d bytes: %.300s", len(r.Body), failure.Message)
			}
			tt.flood.check(t, tt.limitMB)
		})
	}
}

func TestTheLimitOnAVendorsReply(t *testing.T) {
	t.Parallel()
	vendor := &flood{status: 200, contentType: "application/json", start: `{"cards":[],"padding":"`, repeat: "a"}
	gw := gt.Start(t, gt.Options{Upstreams: map[string]http.Handler{"tako": vendor}})
	gw.Script(searches, says)
	cost := nanos(gw.Ask(search).Usage.Cost)
	if result := gw.Turn(1).Results()[0].Text; result != `{"error":"tako_search failed"}` || cost != 2*turnCost {
		t.Errorf("the model saw %.100s, and the request cost $%v", result, cost)
	}
	vendor.check(t, 8)
}
