package gatewaytest

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// Client calls the gateway with one key. Its methods end the test when the
// exchange itself fails; an error status is for the test to judge.
type Client struct {
	URL  string // with no final slash
	Key  string
	HTTP *http.Client

	t       testing.TB
	timeout time.Duration // so that a stuck gateway fails one test and not the whole run
}

func newClient(t testing.TB, n *network) Client {
	c := Client{HTTP: &http.Client{Transport: &http.Transport{DialContext: n.dial, MaxIdleConnsPerHost: 256}}, t: t, timeout: 2 * time.Minute}
	if n.inMemory {
		c.timeout = 24 * time.Hour
	}
	t.Cleanup(c.HTTP.CloseIdleConnections)
	return c
}

// In returns the same client reporting to another test, such as a subtest.
func (c Client) In(t testing.TB) Client { c.t = t; return c }

// WithKey returns a client that sends another key, or none.
func (c Client) WithKey(key string) Client { c.Key = key; return c }

// Ask sends a request that must succeed, and folds its answer.
func (c Client) Ask(r Request) *Answer {
	c.t.Helper()
	return c.Send(r).Answer()
}

// Send sends a request and reads the whole response.
func (c Client) Send(r Request) *Response {
	c.t.Helper()
	return c.Open(r).Rest()
}

// Open sends a request and returns as soon as the headers arrive.
func (c Client) Open(r Request) *Stream {
	c.t.Helper()
	return c.mustOpen(http.MethodPost, Path(r.surface()), r.Body(), r.headers())
}

// Try is [Client.Send] for a request that may be cut off, by ctx or by the
// gateway's end. It is the one to call from other goroutines.
func (c Client) Try(ctx context.Context, r Request) (*Response, error) {
	s, err := c.open(ctx, http.MethodPost, Path(r.surface()), r.Body(), r.headers())
	if err != nil {
		return nil, err
	}
	return s.Response, s.drain()
}

// Post sends body as it is. Each header is "Name: value"; with no value it removes a default one.
func (c Client) Post(path, body string, header ...string) *Response {
	c.t.Helper()
	return c.Do(http.MethodPost, path, body, header...)
}

// Get is [Client.Post] for GET.
func (c Client) Get(path string, header ...string) *Response {
	c.t.Helper()
	return c.Do(http.MethodGet, path, "", header...)
}

// Do is [Client.Post] for any method.
func (c Client) Do(method, path, body string, header ...string) *Response {
	c.t.Helper()
	return c.mustOpen(method, path, body, header).Rest()
}

// Generation returns the data of GET /v1/generation, which must find id.
func (c Client) Generation(id string) gjson.Result {
	c.t.Helper()
	return c.Get("/v1/generation?id=" + id).OK().Get("data")
}

// Usage returns GET /v1/usage.
func (c Client) Usage() gjson.Result {
	c.t.Helper()
	return c.Get("/v1/usage").OK().Get("@this")
}

func (c Client) mustOpen(method, path, body string, header []string) *Stream {
	c.t.Helper()
	s, err := c.open(c.t.Context(), method, path, body, header)
	if err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	return s
}

func (c Client) open(ctx context.Context, method, path, body string, header []string) (*Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, strings.NewReader(body))
	if err != nil {
		cancel()
		return nil, err
	}
	surface := Chat
	for _, p := range Protocols {
		if strings.Contains(req.URL.Path, "/"+string(p)) {
			surface = p
		}
	}
	if surface == Messages {
		req.Header.Set("Anthropic-Version", "2023-06-01")
	}
	if c.Key != "" {
		req.Header.Set("Authorization", "Bearer "+c.Key)
	}
	req.Header.Set("Content-Type", "application/json")
	replaced := map[string]bool{}
	for _, line := range header {
		name, value, _ := strings.Cut(line, ":")
		if !replaced[name] {
			req.Header.Del(name)
		}
		if replaced[name] = true; value != "" {
			req.Header.Add(name, strings.TrimSpace(value))
		}
	}

	s := &Stream{sent: time.Now(), cancel: cancel}
	if s.http, err = c.HTTP.Do(req); err != nil { //nolint:bodyclose // Stream.Close closes it
		cancel()
		return nil, err
	}
	s.Response = &Response{Status: s.http.StatusCode, Header: s.http.Header, surface: surface, t: c.t}
	s.lines = bufio.NewReader(io.TeeReader(s.http.Body, &s.received))
	return s, nil
}
