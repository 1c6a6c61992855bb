// Package modelsim simulates a model provider that speaks chat completions,
// Anthropic Messages and OpenAI Responses. It refuses what the real services
// are known to refuse, by protocol and by model name. Tests script its answers;
// with no script it plays the demo model.
//
// It shares no code with the gateway, so that it is an independent check on it.
package modelsim

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

// Options configure a [Server].
type Options struct {
	APIKey    string        // the only key accepted; when empty, none is needed
	Record    bool          // keep every request, for [Server.Requests]
	WordDelay time.Duration // the pause after each streamed word
}

// Server is the simulated provider. Its base URL ends in /v1.
type Server struct {
	options Options
	mux     *http.ServeMux
	kept    memory
	serial  atomic.Int64
	active  atomic.Int64
	lenient atomic.Bool

	mu       sync.Mutex
	script   []Step
	fallback func(*Request) Step
	requests []*Request
	arrived  chan struct{} // closed and replaced when a request is recorded
}

const (
	maxBody = 32 << 20
	idMark  = "sim" // tells the ids that were issued here from invented ones
)

// New returns a simulator with no script.
func New(options Options) *Server {
	s := &Server{
		options: options, mux: http.NewServeMux(), kept: memory{byID: map[string][]Message{}},
		fallback: Demo, arrived: make(chan struct{}),
	}
	s.route("POST /v1/chat/completions", Chat, (*reader).chat, s.answer)
	s.route("POST /v1/messages", Messages, func(r *reader, body gjson.Result) { r.messages(body, false) }, s.answer)
	s.route("POST /v1/messages/count_tokens", Messages, func(r *reader, body gjson.Result) { r.messages(body, true) }, countTokens)
	s.route("POST /v1/responses", Responses, func(r *reader, body gjson.Result) { r.responses(body, &s.kept) }, s.answer)
	s.route("POST /v1/conversations", Responses, func(r *reader, body gjson.Result) {
		items := r.object("", body, "items metadata")["items"]
		r.each("items", items, func(path string, v gjson.Result) { r.responsesItem(path, v, &s.kept) })
	}, s.createConversation)
	s.mux.HandleFunc("GET /v1/models", s.listModels)
	return s
}

// ServeHTTP serves the three APIs.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Script queues one step for each coming turn. A refused request takes none.
func (s *Server) Script(steps ...Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, steps...)
}

// Handle makes answer reply whenever the script is empty, in place of [Demo].
// It may be called for several requests at once.
func (s *Server) Handle(answer func(*Request) Step) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fallback = answer
}

// Lenient stops the simulator from refusing any JSON body, so that a test can
// send fields, blocks or signatures that it does not know. Keys are still checked.
func (s *Server) Lenient() { s.lenient.Store(true) }

// Active counts the requests being served now.
func (s *Server) Active() int { return int(s.active.Load()) }

// Requests returns what was recorded, refused requests too, oldest first.
func (s *Server) Requests() []*Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await returns the recorded request with the given index, waiting for it to
// arrive. It returns nil if ctx ends first.
func (s *Server) Await(ctx context.Context, index int) *Request {
	for {
		s.mu.Lock()
		requests, arrived := s.requests, s.arrived
		s.mu.Unlock()
		if index < len(requests) {
			return requests[index]
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *Server) route(pattern string, p Protocol, read func(*reader, gjson.Result), serve func(context.Context, http.ResponseWriter, *Request)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, hr *http.Request) {
		s.active.Add(1)
		r := &Request{Protocol: p, Path: hr.URL.RequestURI(), Header: hr.Header.Clone(), ended: make(chan struct{})}
		defer func() {
			s.active.Add(-1)
			close(r.ended)
		}()
		var err error
		if r.Body, err = io.ReadAll(io.LimitReader(hr.Body, maxBody+1)); err != nil {
			return
		}
		refusal := cmp.Or(s.authenticate(p, hr.Header), s.read(r, read))
		if refusal != nil {
			r.Refusal = refusal.message
		}
		s.record(r)
		if refusal != nil {
			writeJSON(w, refusal.status, refusal.envelope(p))
			return
		}
		serve(hr.Context(), w, r)
	})
}

func (s *Server) authenticate(p Protocol, h http.Header) *failure {
	key := strings.TrimPrefix(h.Get("Authorization"), "Bearer ")
	if p == Messages {
		key = cmp.Or(h.Get("X-Api-Key"), key)
	}
	if s.options.APIKey != "" && key != s.options.APIKey {
		// OpenAI quotes part of the key, which a gateway must not pass on.
		return &failure{status: http.StatusUnauthorized, message: fmt.Sprintf("Incorrect API key provided: %.8s***.", key)}
	}
	if v := h.Get("Anthropic-Version"); p == Messages && v != "2023-06-01" && v != "2026-10-21" {
		return &failure{status: http.StatusBadRequest, message: "anthropic-version: header is missing or not a valid version"}
	}
	return nil
}

func (s *Server) read(r *Request, read func(*reader, gjson.Result)) *failure {
	switch {
	case len(r.Body) > maxBody:
		return &failure{status: http.StatusRequestEntityTooLarge, message: "Request exceeds the maximum size"}
	case !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"):
		return &failure{status: http.StatusBadRequest, message: "Content-Type must be application/json"}
	case !json.Valid(r.Body) || !utf8.Valid(r.Body):
		return &failure{status: http.StatusBadRequest, message: "The request body is not valid JSON"}
	}
	body := gjson.ParseBytes(r.Body)
	rd := &reader{Request: r, model: modelNamed(body.Get("model").Str), longMarkerAllowed: true}
	read(rd, body)
	if s.lenient.Load() {
		return nil
	}
	return rd.failure
}

func (s *Server) record(r *Request) {
	if !s.options.Record {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, r)
	close(s.arrived)
	s.arrived = make(chan struct{})
}

func (s *Server) nextStep(r *Request) Step {
	s.mu.Lock()
	if len(s.script) == 0 {
		answer := s.fallback
		s.mu.Unlock()
		return answer(r)
	}
	defer s.mu.Unlock()
	step := s.script[0]
	s.script = s.script[1:]
	return step
}

func (s *Server) answer(ctx context.Context, w http.ResponseWriter, r *Request) {
	step := s.nextStep(r)
	if step.silent {
		<-ctx.Done()
	}
	if !sleep(ctx, step.Delay) {
		r.canceled = true
		return
	}
	for name, values := range step.Header {
		w.Header()[http.CanonicalHeaderKey(name)] = values
	}
	switch {
	case step.failure != nil:
		writeJSON(w, step.failure.status, step.failure.envelope(r.Protocol))
	case step.raw != nil:
		w.Header().Set("Content-Type", step.raw.contentType)
		w.WriteHeader(step.raw.status)
		_, _ = io.WriteString(w, step.raw.body)
	default:
		s.newTurn(w, r, step).play(ctx)
	}
}

func countTokens(_ context.Context, w http.ResponseWriter, r *Request) {
	writeJSON(w, http.StatusOK, object{"input_tokens": promptTokens(r)})
}

func (s *Server) createConversation(_ context.Context, w http.ResponseWriter, r *Request) {
	id := s.newID("conv")
	s.kept.keep(id, r.Messages)
	writeJSON(w, http.StatusOK, object{"id": id, "object": "conversation", "created_at": time.Now().Unix(), "metadata": object{}})
}

func (s *Server) listModels(w http.ResponseWriter, r *http.Request) {
	p := Chat
	if r.Header.Get("X-Api-Key") != "" {
		p = Messages
	}
	if refusal := s.authenticate(p, r.Header); refusal != nil {
		writeJSON(w, refusal.status, refusal.envelope(p))
		return
	}
	writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": "demo", "object": "model", "type": "model"}}})
}

func (s *Server) newID(prefix string) string {
	return fmt.Sprintf("%s_%s%012d", prefix, idMark, s.serial.Add(1))
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(marshal(body))
}

func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // the simulator builds only values that have a JSON form
	}
	return data
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
