package modelsim

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestChatStreamHasUsageOnlyWhenAsked(t *testing.T) {
	if reply := start(t).expect(Chat, request(Chat, "m", `"stream":true`), ""); strings.Contains(reply, "usage") {
		t.Errorf("got %s", reply)
	}
}

func TestGateHangAndCut(t *testing.T) {
	for p, path := range paths {
		open := make(chan struct{})
		sim := start(t, Answers(Text("before"), Gate(open), Text("after"), Hang()), Answers(Text("half"), Cut()))
		body := request(p, "m", `"stream":true`)
		resp := sim.open(path, body)
		lines := bufio.NewScanner(resp.Body)
		until := func(text string) {
			for !strings.Contains(lines.Text(), text) {
				if !lines.Scan() {
					t.Fatalf("%s: the stream ended before %q", p, text)
				}
			}
		}
		until("before")
		open <- struct{}{}
		until("after")
		resp.Body.Close()
		if !sim.Await(t.Context(), 0).Canceled() {
			t.Errorf("%s: hanging up was not noticed", p)
		}

		resp = sim.open(path, body)
		if got, err := io.ReadAll(resp.Body); err == nil || !strings.Contains(string(got), "half") {
			t.Errorf("%s: a cut stream gave %s, %v", p, got, err)
		}
		resp.Body.Close()
	}
}

func TestStoredResponsesAndConversations(t *testing.T) {
	sim := start(t)
	sim.Handle(func(*Request) Step { return Says("Yes.") })
	ask := func(fields, reason string) string {
		return gjson.Get(sim.expect(Responses, request(Responses, "m", fields), reason), "id").Raw
	}
	_, created := sim.post("/v1/conversations", "{}")
	conversation := `"conversation":` + gjson.Get(created, "id").Raw
	ask(conversation, "")

	for _, earlier := range []string{conversation, `"previous_response_id":` + ask("", "")} {
		ask(earlier, "")
		got := sim.Requests()[len(sim.Requests())-1].Transcript()
		if want := []string{"user: Hi", "assistant: Yes.", "user: Hi"}; !slices.Equal(got, want) {
			t.Errorf("with %s the model saw %q", earlier, got)
		}
	}
	ask(`"previous_response_id":`+ask(`"store":false`, ""), "not found")
}

func TestDemoChoosesItsTool(t *testing.T) {
	all := []Tool{{Type: "function", Name: "Bash"}}
	for _, d := range demoTools {
		all = append(all, Tool{Type: "function", Name: d.name})
	}
	for _, tt := range []struct {
		question, choice string
		tools            []Tool
		name, argument   string
	}{
		{"How did inflation change?", "", all, "tako_search", `"query":"How did inflation change?"`},
		{"Summarize https://example.com/a.", "", all, "parallel_extract", `["https://example.com/a"]`},
		{"Coffee near Lisbon", "", all, "parallel_place_search", `"location":"Lisbon"`},
		{"Photos of owls", "", all, "parallel_image_search", `"search_queries":["Photos of owls"]`},
		{"Will it rain?", "", all, "parallel_decisions", `"noul"`},
		{"Latest news", "", all, "parallel_search", `"objective"`},
		{"Latest news", "web_search", all, "web_search", `"query"`},
		{"Latest news", "none", all, "", ""},
		{"Delete it all", "", all[:1], "", ""},
	} {
		call := Demo(&Request{Messages: []Message{{Role: "user", Text: tt.question}}, Tools: tt.tools, Choice: tt.choice}).Parts[0].call
		if call.Name != tt.name || !strings.Contains(call.Arguments, tt.argument) {
			t.Errorf("%q: called %+v, want %s with %s", tt.question, call, tt.name, tt.argument)
		}
	}
}

func TestDemoAnswersFromResults(t *testing.T) {
	result := `{"cards":[{"title":"CPI [US]","description":"It rose.","webpage_url":"https://example.com/c","source_names":["BLS"],"coverage_end":"2026-09"}]}`
	text := Demo(&Request{Tools: []Tool{{Type: "function", Name: "tako_search"}}, Messages: []Message{
		{Role: "user", Text: "CPI?"}, {Role: "assistant"}, {Role: "user", Results: []ToolResult{{Text: result}}},
	}}).Parts[0].text
	for _, want := range []string{"It rose.", `| [CPI \[US\]](https://example.com/c) | BLS | 2026-09 |`, "simulated"} {
		if !strings.Contains(text, want) {
			t.Errorf("the answer lacks %q:\n%s", want, text)
		}
	}
}
