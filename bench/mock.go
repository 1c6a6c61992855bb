package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// Every turn reports this usage, at these prices in dollars per million tokens.
const (
	promptTokens, outputTokens = 1000, 200
	inputPrice, outputPrice    = 1, 5
)

// mock is the provider and the search vendor. It replays bytes that the
// simulators wrote once, so that it costs next to nothing.
type mock struct {
	server *httptest.Server
	plan   atomic.Pointer[plan]

	searchOnce  sync.Once
	searchReply *httptest.ResponseRecorder
}

// plan is how the mock answers during one run.
type plan struct {
	*workload
	turns   []canned // a turn for each search, then the answer
	callIDs [][]byte
	hold    <-chan struct{} // if set, streams wait for it after their first word
}

// canned is one turn, in both forms.
type canned struct {
	whole       []byte
	events      [][]byte
	first, last int // the events that hold the first word and the last
}

func startMock(address string, secure bool) (*mock, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	m := &mock{}
	m.server = &httptest.Server{Listener: listener, Config: &http.Server{Handler: m, ErrorLog: log.New(io.Discard, "", 0)}, EnableHTTP2: true}
	if secure {
		m.server.StartTLS()
	} else {
		m.server.Start()
	}
	return m, nil
}

// expect prepares the mock for w.
func (m *mock) expect(w *workload, hold <-chan struct{}) {
	p := &plan{workload: w, hold: hold}
	var steps []modelsim.Step
	for i := range w.searches {
		id := fmt.Sprint("call_search_", i)
		p.callIDs = append(p.callIDs, []byte(id))
		steps = append(steps, modelsim.Answers(modelsim.Call("tako_search", `{"query":"US consumer price inflation"}`).ID(id)))
	}
	for _, step := range append(steps, modelsim.Says(w.answer)) {
		p.turns = append(p.turns, can(w.provider, step))
	}
	m.plan.Store(p)
}

func can(p protocol, step modelsim.Step) canned {
	sim := modelsim.New(modelsim.Options{})
	sim.Lenient()
	sim.Handle(func(*modelsim.Request) modelsim.Step {
		return step.Using(modelsim.Usage{Input: promptTokens, Output: outputTokens})
	})
	record := func(stream bool) []byte {
		body := fmt.Sprintf(`{"model":"bench","store":false,"stream":%t,"stream_options":{"include_usage":true}}`, stream)
		r, w := httptest.NewRequest(http.MethodPost, paths[p], strings.NewReader(body)), httptest.NewRecorder()
		r.Header = http.Header{"Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
		sim.ServeHTTP(w, r)
		return w.Body.Bytes()
	}
	stream := record(true)
	eventWith := func(word string) int {
		before, _, _ := bytes.Cut(stream, []byte(word))
		return bytes.Count(before, []byte("\n\n"))
	}
	return canned{record(false), bytes.SplitAfter(stream, []byte("\n\n")), eventWith(firstWord), eventWith(lastWord)}
}

var requestBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.TLS != nil && r.ProtoMajor != 2 {
		http.Error(w, "the mock wants HTTP/2 over TLS", http.StatusHTTPVersionNotSupported)
		return
	}
	if strings.HasPrefix(r.URL.Path, "/api/") {
		m.searchOnce.Do(func() {
			m.searchReply = httptest.NewRecorder()
			vendorsim.Tako(vendorsim.Options{}).ServeHTTP(m.searchReply, r)
		})
		writeWhole(w, m.searchReply.Code, m.searchReply.Body.Bytes())
		return
	}
	p := m.plan.Load()
	if p == nil {
		http.NotFound(w, r)
		return
	}
	switch turn, stream, err := p.choose(r); {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case stream:
		p.stream(w, r, turn)
	default:
		writeWhole(w, http.StatusOK, turn.whole)
	}
}

// choose finds the turn that a request has reached by the calls that it holds.
func (p *plan) choose(r *http.Request) (turn canned, stream bool, err error) {
	buffer := requestBuffers.Get().(*bytes.Buffer)
	defer requestBuffers.Put(buffer)
	buffer.Reset()
	if _, err := buffer.ReadFrom(r.Body); err != nil {
		return turn, false, err
	}
	body := buffer.Bytes()
	if r.URL.Path != paths[p.provider] || len(body) < len(p.body)/2 {
		return turn, false, fmt.Errorf("the mock did not expect %d bytes at %s", len(body), r.URL.Path)
	}
	made := 0
	for made < len(p.callIDs) && bytes.Contains(body, p.callIDs[made]) {
		made++
	}
	// The field is at one end or the other in practice, so look there first.
	const near = 512
	for _, part := range [][]byte{body[max(0, len(body)-near):], body[:min(near, len(body))], body} {
		if _, value, found := bytes.Cut(part, []byte(`stream":`)); found {
			return p.turns[made], bytes.HasPrefix(bytes.TrimSpace(value), []byte("true")), nil
		}
	}
	return p.turns[made], false, nil
}

func writeWhole(w http.ResponseWriter, status int, body []byte) {
	w.Header()["Content-Type"] = []string{"application/json"}
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	w.WriteHeader(status)
	_, _ = w.Write(body)
}

// stream flushes only before it waits, so a burst leaves in a few packets.
func (p *plan) stream(w http.ResponseWriter, r *http.Request, turn canned) {
	w.Header()["Content-Type"] = []string{"text/event-stream"}
	for i, event := range turn.events {
		if _, err := w.Write(event); err != nil {
			return
		}
		switch {
		case p.hold != nil && i == turn.first:
			w.(http.Flusher).Flush()
			select {
			case <-p.hold:
			case <-r.Context().Done():
			}
		case p.pace > 0 && i >= turn.first && i < turn.last:
			w.(http.Flusher).Flush()
			time.Sleep(p.pace)
		}
	}
}
