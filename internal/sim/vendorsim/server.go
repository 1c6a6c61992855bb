// Package vendorsim simulates the search vendors over HTTP, for tests, benchmarks
// and the demo. Each simulator refuses what its vendor's documentation says the
// real service refuses, and shares no code with the gateway's clients.
package vendorsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"hash/fnv"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Options configure a simulator.
type Options struct {
	Key    string        // the key that it accepts; if empty, any key
	Record bool          // keep every call, for [Server.Calls]
	Delay  time.Duration // how long each unscripted reply takes
}

// Reply is a scripted answer. With no Status and no Body it is the simulated
// data; with a Status alone, the vendor's error of that status.
type Reply struct {
	Status int
	Body   string
	Header http.Header
	Delay  time.Duration
	Wait   <-chan struct{} // if not nil, the reply waits for it
	Hang   bool            // never answer
	Drop   bool            // close the connection instead of answering
}

// Call is a request that a simulator received.
type Call struct {
	Method, Path string
	Query        url.Values
	Header       http.Header
	Body         string
	Refused      string // what was wrong with it, if anything
}

// Server is one simulated vendor. It may be mounted under [http.StripPrefix].
type Server struct {
	options         Options
	mux             *http.ServeMux
	count, inFlight atomic.Int64

	mu     sync.Mutex
	script []Reply
	calls  []Call
}

func newServer(options Options) *Server { return &Server{options: options, mux: http.NewServeMux()} }

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Script queues replies for the next valid calls. After them, simulated data resumes.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, replies...)
}

// Calls gives the calls so far, refused ones too, if [Options.Record] is set.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Count is the number of calls so far.
func (s *Server) Count() int { return int(s.count.Load()) }

// InFlight is the number of calls that are neither answered nor abandoned.
func (s *Server) InFlight() int { return int(s.inFlight.Load()) }

// dialect is how an API takes its key and words its errors.
type dialect struct {
	key     func(http.Header) string // nil if it needs none
	invalid int                      // the status of a request that is not valid
	failure func(status int, message string) any
}

// answerer checks a call and gives the simulated reply.
type answerer func(r *http.Request, body []byte) (any, error)

// statusError is a refusal with a status of its own.
type statusError struct {
	status  int
	message string
}

func (e statusError) Error() string { return e.message }

// redirect is a reply that sends the caller elsewhere.
type redirect string

func (s *Server) handle(pattern string, d dialect, answer answerer) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.count.Add(1)
		s.inFlight.Add(1)
		defer s.inFlight.Add(-1)
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		var data any
		if err == nil {
			err = s.authenticate(d, r.Header)
		}
		if err == nil {
			data, err = answer(r, body)
		}
		reply := s.receive(r, body, err)
		if err != nil {
			own, _ := errors.AsType[statusError](err)
			status := cmp.Or(own.status, d.invalid)
			writeJSON(w, status, d.failure(status, err.Error()))
			return
		}
		if !reply.wait(r) {
			return
		}
		maps.Copy(w.Header(), reply.Header)
		target, redirects := data.(redirect)
		switch status := cmp.Or(reply.Status, http.StatusOK); {
		case reply.Drop:
			panic(http.ErrAbortHandler)
		case reply.Body != "":
			w.Header().Set("Content-Type", cmp.Or(reply.Header.Get("Content-Type"), "application/json"))
			w.WriteHeader(status)
			_, _ = io.WriteString(w, reply.Body)
		case status != http.StatusOK:
			writeJSON(w, status, d.failure(status, http.StatusText(status)))
		case redirects:
			http.Redirect(w, r, string(target), http.StatusFound)
		default:
			writeJSON(w, status, data)
		}
	})
}

func (s *Server) authenticate(d dialect, header http.Header) error {
	if d.key == nil {
		return nil
	}
	if key := d.key(header); key == "" || key != cmp.Or(s.options.Key, key) {
		return statusError{http.StatusUnauthorized, "The API key is missing or wrong."}
	}
	return nil
}

// receive records a call and, unless it is refused, takes the next scripted reply.
func (s *Server) receive(r *http.Request, body []byte, refusal error) Reply {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.Record {
		call := Call{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: string(body)}
		if refusal != nil {
			call.Refused = refusal.Error()
		}
		s.calls = append(s.calls, call)
	}
	if refusal != nil || len(s.script) == 0 {
		return Reply{Delay: s.options.Delay}
	}
	reply := s.script[0]
	s.script = s.script[1:]
	return reply
}

// wait reports whether the caller is still there when the reply is due.
func (reply Reply) wait(r *http.Request) bool {
	gone := r.Context().Done()
	if reply.Hang || reply.Wait != nil {
		select {
		case <-reply.Wait:
		case <-gone:
			return false
		}
	}
	if reply.Delay > 0 {
		select {
		case <-time.After(reply.Delay):
		case <-gone:
			return false
		}
	}
	return true
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

// object is a JSON object in a reply.
type object = map[string]any

// posted makes an answerer of a function of a JSON body. If strict, a field that
// T lacks is refused, at any depth.
func posted[T any](strict bool, answer func(*http.Request, T) (any, error)) answerer {
	return func(r *http.Request, body []byte) (any, error) {
		if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			return nil, errors.New("the content type must be application/json")
		}
		var request T
		decoder := json.NewDecoder(bytes.NewReader(body))
		if strict {
			decoder.DisallowUnknownFields()
		}
		if err := decoder.Decode(&request); err != nil {
			return nil, err
		}
		return answer(r, request)
	}
}

func keyIn(name string) func(http.Header) string {
	return func(header http.Header) string { return header.Get(name) }
}

func bearer(header http.Header) string {
	if key, ok := strings.CutPrefix(header.Get("Authorization"), "Bearer "); ok {
		return key
	}
	return ""
}

// seed makes simulated data the same each time for the same text.
func seed(text string) uint64 {
	hash := fnv.New64a()
	_, _ = io.WriteString(hash, text)
	return hash.Sum64()
}
