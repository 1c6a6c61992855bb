package modelsim

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

var paths = map[Protocol]string{Chat: "/v1/chat/completions", Messages: "/v1/messages", Responses: "/v1/responses"}

type fixture struct {
	*Server
	t   *testing.T
	url string
}

func start(t *testing.T, steps ...Step) fixture {
	sim := New(Options{APIKey: "key", Record: true})
	sim.Script(steps...)
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)
	return fixture{sim, t, server.URL}
}

// open takes headers as pairs of name and value.
func (f fixture) open(path, body string, header ...string) *http.Response {
	f.t.Helper()
	req, _ := http.NewRequestWithContext(f.t.Context(), http.MethodPost, f.url+path, strings.NewReader(body))
	req.Header = http.Header{"Authorization": {"Bearer key"}, "Content-Type": {"application/json"}, "Anthropic-Version": {"2023-06-01"}}
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		f.t.Fatal(err)
	}
	return resp
}

func (f fixture) post(path, body string, header ...string) (int, string) {
	f.t.Helper()
	resp := f.open(path, body, header...)
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		f.t.Fatal(err)
	}
	return resp.StatusCode, string(data)
}

// expect wants a refusal that mentions reason, or an answer if reason is empty.
func (f fixture) expect(p Protocol, body, reason string, header ...string) string {
	f.t.Helper()
	status, reply := f.post(paths[p], body, header...)
	if (status == http.StatusOK) != (reason == "") || !strings.Contains(reply, reason) {
		f.t.Errorf("status %d, want refusal %q\nsent: %s\ngot: %.400s", status, reason, body, reply)
	}
	return reply
}

// request adds fields to the smallest valid request, replacing those it repeats.
func request(p Protocol, model, fields string) string {
	defaults := map[Protocol][]string{
		Chat:      {`"messages":[` + user + `]`},
		Messages:  {`"messages":[` + user + `]`, `"max_tokens":2000`},
		Responses: {`"input":"Hi"`},
	}
	all := []string{`"model":"` + model + `"`}
	for _, field := range defaults[p] {
		if name, _, _ := strings.Cut(field, ":"); !strings.HasPrefix(fields, name) {
			all = append(all, field)
		}
	}
	return "{" + strings.TrimSuffix(strings.Join(append(all, fields), ","), ",") + "}"
}

const user = `{"role":"user","content":"Hi"}`
