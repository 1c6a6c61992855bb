package gatewaytest

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Response is all that the gateway sent.
type Response struct {
	Status          int
	Header, Trailer http.Header
	Body            string
	Events          []Event // of a stream, comments included
	Took            time.Duration

	surface Protocol
	t       testing.TB
}

// Event is a server-sent event or a comment.
type Event struct {
	Name, Data, Comment string
	At                  time.Duration // since the request was sent
}

// Get reads a gjson path from the event's data.
func (e Event) Get(path string) gjson.Result { return gjson.Get(e.Data, path) }

// Get reads a gjson path from the body.
func (r *Response) Get(path string) gjson.Result { return gjson.Get(r.Body, path) }

// Meta returns a trailer, or else the header of that name.
func (r *Response) Meta(name string) string { return cmp.Or(r.Trailer.Get(name), r.Header.Get(name)) }

// Dropped lists the names in x-tm-dropped-params.
func (r *Response) Dropped() []string {
	return strings.FieldsFunc(r.Meta("x-tm-dropped-params"), func(c rune) bool { return c == ',' || c == ' ' })
}

// Streamed reports whether the body is an event stream.
func (r *Response) Streamed() bool {
	return strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream")
}

// OK ends the test unless the status is 200.
func (r *Response) OK() *Response {
	r.t.Helper()
	if r.Status != http.StatusOK {
		r.t.Fatalf("status %d, want 200: %s", r.Status, r.Body)
	}
	return r
}

// Fold reads the body, whole or streamed, answer or error, into one view. It
// ends the test if the body breaks a rule that the surface's clients rely on.
func (r *Response) Fold() *Answer {
	r.t.Helper()
	a, err := fold(r)
	if err != nil {
		r.t.Fatalf("malformed %s response: %v\n%s", r.surface, err, r.Body)
	}
	return a
}

// Answer is [Response.Fold] for a response that must be a success.
func (r *Response) Answer() *Answer {
	r.t.Helper()
	a := r.Fold()
	if a.Error != nil {
		r.t.Fatalf("got an error, want an answer: status %d, %+v", r.Status, *a.Error)
	}
	return a
}

// Failure is [Response.Fold] for a response that must be an error, by its
// status or inside its stream.
func (r *Response) Failure() Failure {
	r.t.Helper()
	a := r.Fold()
	if a.Error == nil {
		r.t.Fatalf("got an answer, want an error: %s", r.Body)
	}
	return *a.Error
}
