package servertools

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

const notesConfig = `
mcp:
  notes: {url: "${UPSTREAM}/notes", tools: [find], organizations: [acme], price_per_call: 0.003}
`

type noteQuery struct {
	Topic string `json:"topic"`
}

// withNotes has a real MCP server, one of whose two tools is allowed.
func withNotes() gt.Options {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	for _, name := range []string{"find", "erase"} {
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(_ context.Context, _ *mcp.CallToolRequest, q noteQuery) (*mcp.CallToolResult, any, error) {
			if q.Topic == "missing" {
				return nil, nil, errors.New("no such note")
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "A note on " + q.Topic}}}, nil, nil
		})
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
	return gt.Options{Config: notesConfig, Upstreams: map[string]http.Handler{"notes": handler}}
}

func findNote(topic string) modelsim.Part {
	return modelsim.Call("mcp_notes_find", `{"topic":"`+topic+`"}`)
}

func TestAnMCPServerIsAServerTool(t *testing.T) {
	onSurfaces(t, withNotes(), func(s scene) {
		r := gt.Request{ServerTools: []string{entry("mcp:notes", `{"max_uses":2}`)}, Header: []string{"x-tm-tools: tako:search"}}
		r.Fields = pick(s, "", "", `{"include":["reasoning.encrypted_content"]}`)
		s.Script(turn(findNote("prices"), findNote("missing"), findNote("one too many")), says("Prices rose."))
		a := s.ask(r)
		s.same("the tools offered", s.last().ToolNames(), []string{"tako_search", "mcp_notes_find"})
		results := s.results(3)
		s.same("the results", []string{results[0].Get("content").Str, results[1].Get("error").Str, results[2].Raw},
			[]string{"A note on prices", "no such note", limitReached("mcp_notes")})
		s.counted(a.Response, "tako_search=0, mcp_notes=1")
		s.same("the cost and attempts", []any{a.Usage.Cost, s.toolAttempts(a.Response)}, []any{0.007, []string{"mcp mcp:notes failed 0", "mcp mcp:notes ok 0.003"}})

		s.goOn(r, a)
		if s.Surface != gt.Chat {
			s.same("the result sent back", s.results(3)[0].Raw, results[0].Raw)
		}
		s.goOn(gt.Request{}, a)
		s.same("the conversation with the tool off", s.outline(), withoutSearch)
	}, allModes...)
}

func TestOnlyTheOperatorChoosesMCPServersAndWhoUsesThem(t *testing.T) {
	onSurfaces(t, withNotes(), func(s scene) {
		s.has("the message", s.refused(byHeader("mcp:unlisted"), unsupported, "x-tm-tools"), "mcp:unlisted", "not enabled")
		s.has("the message", s.as(s.NewOrg(gt.Org{Name: "other"})).refused(with("mcp:notes"), unsupported, "tools"), "not enabled")
		s.refused(with(entry("mcp:notes", `{"url":"`+s.Upstream+`/notes"}`)), invalid, "tools[0].parameters.url")
		s.refused(with(`{"type":"mcp:notes","server_url":"`+s.Upstream+`/notes"}`), invalid, "tools[0].server_url")

		s.Script(turn(findNote("prices")), says("Done."))
		s.counted(s.ask(byHeader("MCP:Notes")).Response, "mcp_notes=1")

		s.Script(turn(modelsim.Call("mcp_notes_erase", `{"topic":"prices"}`)))
		a := s.ask(gt.Request{ServerTools: []string{"mcp:notes"}, Choice: "mcp:notes"})
		s.same("the choice, and the attempts at a tool that is not allowed", []any{s.last().Choice, s.toolAttempts(a.Response)}, []any{"mcp_notes_find", []string{}})
	}, gt.Whole)
}

func TestAnMCPServerThatIsDownFailsTheRequestBeforeAnythingRuns(t *testing.T) {
	onSurfaces(t, gt.Options{Config: notesConfig, Upstreams: map[string]http.Handler{"notes": http.NotFoundHandler()}}, func(s scene) {
		resp := s.send(with("mcp:notes"))
		failure := resp.Failure()
		s.same("the status and code", []any{resp.Status, failure.Code}, []any{http.StatusBadGateway, "gateway_error"})
		s.has("the message", failure.Message, "mcp:notes")
		s.lacks("the message", failure.Message, s.Upstream)
		s.untouched()
	})
}
