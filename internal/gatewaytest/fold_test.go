package gatewaytest

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

func directClient(t *testing.T, h http.Handler) Client {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	c := newClient(t, &network{})
	c.URL = server.URL
	return c
}

// The simulator and the fold are written apart, so each checks the other.
func TestFoldReadsTheSimulator(t *testing.T) {
	EachSurface(t, func(t *testing.T, p Pairing) {
		sim := modelsim.New(modelsim.Options{Record: true})
		sim.Script(modelsim.Answers(
			modelsim.Reasoning("Look it up."), modelsim.Redacted(), modelsim.Text("One moment, "), modelsim.Pause(0), modelsim.Text("señor."),
			modelsim.Call("read", `{"path":"a/long/path/to/a/file"}`).ID("one"), modelsim.Call("read", `{}`).ID("two"),
		).Using(modelsim.Usage{Input: 1, CacheRead: 20, CacheWrite: 300, CacheWrite1h: 4000, Output: 9, Reasoning: 5}), modelsim.Says("Done."))
		c := directClient(t, sim)
		r := p.Request(Request{System: "Be brief.", User: "Hi", Functions: []string{"read"}, Choice: "read"})
		if p == (Pairing{Chat, Chat, Streamed}) {
			r.Fields = `{"stream_options": {"include_usage": true}}`
		}

		a := c.Ask(r)
		if a.Text != "One moment, señor." || a.Reasoning != "Look it up." || a.Stop != modelsim.StopCalls {
			t.Errorf("text %q, reasoning %q, stop %q", a.Text, a.Reasoning, a.Stop)
		}
		if u := a.Usage; [5]int64{u.Prompt, u.CacheRead, u.CacheWrite, u.Output, u.Reasoning} != [5]int64{4321, 20, 4300, 9, 5} {
			t.Errorf("usage %s", u.JSON)
		}

		c.Ask(r.Then(a, "A", "B", "Thanks"))
		second := sim.Requests()[1]
		want := []string{
			"system: Be brief.", "user: Hi", "assistant: One moment, señor.", `call: read {"path":"a/long/path/to/a/file"}`,
			"call: read {}", "result: A", "result: B", "user: Thanks",
		}
		if got := second.Transcript(); !slices.Equal(got, want) || second.Choice != "read" || second.Thoughts()[0].Text != "Look it up." {
			t.Errorf("the model saw %q, choice %q, thoughts %v", got, second.Choice, second.Thoughts())
		}
	})
}

func TestFoldReadsErrors(t *testing.T) {
	EachSurface(t, func(t *testing.T, p Pairing) {
		sim := modelsim.New(modelsim.Options{})
		sim.Script(modelsim.Fails(429, "Slow down."), modelsim.Answers(modelsim.Text("So far"), modelsim.Error(500, "Broke.")))
		c := directClient(t, sim)
		if got := c.Send(p.Request(Request{})).Failure(); got.Message != "Slow down." {
			t.Errorf("got %+v", got)
		}
		if got := c.Send(p.Request(Request{})).Failure(); got.Message != "Broke." {
			t.Errorf("got %+v", got)
		}
	}, Streamed)
}

func TestFoldRefusesAStreamWithAnEventMissing(t *testing.T) {
	needed := map[Protocol][]string{
		Chat:      {`"role"`, `"name":"read"`, `"finish_reason":"tool_calls"`, "[DONE]"},
		Messages:  {"message_start", "content_block_start", "content_block_stop", "message_delta", "message_stop"},
		Responses: {"response.created", "output_item.added", "content_part.added", "output_text.delta", "content_part.done", "arguments.delta", "output_item.done", "response.completed"},
	}
	EachSurface(t, func(t *testing.T, p Pairing) {
		sim := modelsim.New(modelsim.Options{})
		sim.Script(modelsim.Answers(modelsim.Text("Two words"), modelsim.Call("read", `{"path":"a"}`)))
		events := strings.SplitAfter(directClient(t, sim).Send(p.Request(Request{})).Body, "\n\n")
		for _, mark := range needed[p.Surface] {
			i := slices.IndexFunc(events, func(e string) bool { return strings.Contains(e, mark) })
			c := directClient(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", "text/event-stream")
				_, _ = io.WriteString(w, strings.Join(slices.Concat(events[:i], events[i+1:]), ""))
			}))
			if _, err := fold(c.Send(p.Request(Request{}))); err == nil {
				t.Errorf("a stream without %s was accepted", mark)
			}
		}
	}, Streamed)
}
