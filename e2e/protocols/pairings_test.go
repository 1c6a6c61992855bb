package protocols

import (
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

const (
	pdf      = "JVBERi0xLjQK"
	pdfURL   = "data:application/pdf;base64," + pdf
	schema   = `{"additionalProperties":false,"properties":{"rate":{"type":"number"}},"required":["rate"],"type":"object"}`
	oddText  = "Zürich \"quoted\" \\ back\n\ttab <b>&</b> 日本語 😀 \u2028 data: [DONE]"
	question = "user: " + gt.Question
)

// scene is a scenario's client. If it searches, the model calls a server tool once before each scripted turn.
type scene struct {
	*caller
	searching bool
}

func (s scene) script(r gt.Request, turn sim.Step) (gt.Request, []sim.Step) {
	if !s.searching {
		return r, []sim.Step{turn}
	}
	r.ServerTools = []string{"tako:search"}
	return r, []sim.Step{searches.Using(sim.Usage{Input: 1000, Output: 200}), turn}
}

func (s scene) ask(r gt.Request, turn sim.Step) exchange {
	s.Helper()
	r, steps := s.script(r, turn)
	x := s.caller.ask(r, steps...)
	same(s, "turns", len(x.turns), len(steps))
	same(s, "protocol", x.last().Protocol, s.Provider)
	same(s, "model", x.Model, gt.ModelOn(s.Provider))
	same(s, "x-tm-provider", x.Meta("x-tm-provider"), string(s.Provider))
	if s.searching {
		same(s, "x-tm-server-tools", x.Meta("x-tm-server-tools"), "tako_search=1")
	}
	return x
}

func stopsWith(reason sim.Stop) func(scene) {
	return func(s scene) {
		x := s.ask(gt.Request{}, sim.Says("Prices").Stopping(reason))
		same(s, "stop", x.Stop, reason)
		same(s, "text", x.Text, "Prices")
	}
}

var scenarios = map[string]func(scene){
	"text": func(s scene) {
		x := s.ask(gt.Request{User: oddText}, sim.Says(oddText))
		same(s, "prompt", x.first().Transcript(), []string{"user: " + oddText})
		same(s, "text", x.Text, oddText)
		same(s, "stop", x.Stop, sim.StopEnd)
		same(s, "dropped", x.Dropped(), nil)
	},
	"empty answer": func(s scene) {
		x := s.ask(gt.Request{}, sim.Answers())
		same(s, "text", x.Text, "")
		same(s, "stop", x.Stop, sim.StopEnd)
	},
	"system prompt": func(s scene) {
		for _, turn := range s.ask(gt.Request{System: "Be brief."}, done).turns {
			same(s, "prompt", turn.Transcript()[:2], []string{"system: Be brief.", question})
		}
	},
	"second question": func(s scene) {
		x := s.ask(s.then(gt.Request{}, s.ask(gt.Request{}, sim.Says("It rose.")), "And in 2025?"), done)
		lines := x.first().Transcript()
		same(s, "start", lines[0], question)
		same(s, "end", lines[len(lines)-2:], []string{"assistant: It rose.", "user: And in 2025?"})
	},
	"images": func(s scene) {
		x := s.ask(gt.Request{Fields: s.conversation(spelled{
			`{"role":"user","content":[{"type":"text","text":"Compare."},{"type":"image_url","image_url":{"url":"` + pngURL + `"}},
				{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}`,
			`{"role":"user","content":[{"type":"text","text":"Compare."},{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + png + `"}},
				{"type":"image","source":{"type":"url","url":"https://example.com/a.png"}}]}`,
			`{"role":"user","content":[{"type":"input_text","text":"Compare."},{"type":"input_image","image_url":"` + pngURL + `"},
				{"type":"input_image","image_url":"https://example.com/a.png"}]}`,
		})}, done)
		same(s, "images", x.last().Images(), []string{pngURL, "https://example.com/a.png"})
		same(s, "text", x.last().Messages[0].Text, "Compare.")
		same(s, "dropped", x.Dropped(), nil)
	},
	"document": func(s scene) {
		x := s.ask(gt.Request{Fields: s.conversation(spelled{
			`{"role":"user","content":[{"type":"file","file":{"filename":"cpi.pdf","file_data":"` + pdfURL + `"}}]}`,
			`{"role":"user","content":[{"type":"document","title":"cpi.pdf","source":{"type":"base64","media_type":"application/pdf","data":"` + pdf + `"}}]}`,
			`{"role":"user","content":[{"type":"input_file","filename":"cpi.pdf","file_data":"` + pdfURL + `"}]}`,
		})}, done)
		same(s, "documents", x.last().Messages[0].Documents, []string{pdfURL})
		contains(s, "the request", x.last().Body, "cpi.pdf")
		same(s, "dropped", x.Dropped(), nil)
	},
	"own tools and their results": func(s scene) {
		r := gt.Request{Functions: []string{"read", "list"}}
		x := s.ask(r, sim.Answers(sim.Text("Looking."), sim.Call("read", `{"path":"a \"b\".txt"}`).ID("call_1"), sim.Call("list", `{}`).ID("call_2")))
		same(s, "tools", x.last().ToolNames()[:2], r.Functions)
		same(s, "description", x.last().Tools[0].Description, "The client's read.")
		same(s, "stop", x.Stop, sim.StopCalls)
		want := []sim.ToolCall{{ID: "call_1", Name: "read", Arguments: `{"path":"a \"b\".txt"}`}, {ID: "call_2", Name: "list", Arguments: `{}`}}
		same(s, "calls", x.Calls, want)

		history := s.ask(s.then(r, x, oddText, "a, b"), done).first().Messages
		turn, replies := history[len(history)-2], history[len(history)-1]
		same(s, "the turn's text", turn.Text, "Looking.")
		same(s, "the turn's calls", turn.Calls, want)
		same(s, "results", replies.Results, []sim.ToolResult{{CallID: "call_1", Text: oddText}, {CallID: "call_2", Text: "a, b"}})
	},
	"tool choice": func(s scene) {
		for _, choice := range []string{"auto", "required", "read"} {
			x := s.ask(gt.Request{Functions: []string{"read"}, Choice: choice}, sim.Calls("read", "{}"))
			same(s, "tool_choice", x.first().Choice, choice)
		}
	},
	"one call at a time": func(s scene) {
		serial := spelled{`{"parallel_tool_calls":false}`, `{"tool_choice":{"type":"auto","disable_parallel_tool_use":true}}`, `{"parallel_tool_calls":false}`}
		for _, turn := range s.ask(gt.Request{Functions: []string{"read"}, Fields: serial.in(s.Surface)}, done).turns {
			contains(s, "the request", turn.Body, spelled{`"parallel_tool_calls":false`, `"disable_parallel_tool_use":true`, `"parallel_tool_calls":false`}.in(s.Provider))
		}
	},
	"structured output": func(s scene) {
		x := s.ask(gt.Request{Fields: spelled{
			`{"response_format":{"type":"json_schema","json_schema":{"name":"cpi","strict":true,"schema":` + schema + `}}}`,
			`{"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}}`,
			`{"text":{"format":{"type":"json_schema","name":"cpi","strict":true,"schema":` + schema + `}}}`,
		}.in(s.Surface)}, sim.Says(`{"rate":2.4}`))
		for _, turn := range x.turns {
			same(s, "schema", turn.Schema, schema)
		}
		same(s, "text", x.Text, `{"rate":2.4}`)
	},
	"reasoning through a second request": func(s scene) {
		r := gt.Request{Functions: []string{"read"}, Fields: s.thinking()}
		if s.Provider == gt.Chat {
			r.Model = deepSeek
		}
		r, steps := s.script(r, sim.Answers(sim.Reasoning("The file may say."), sim.Call("read", "{}")))
		if s.searching {
			steps[0] = sim.Answers(sim.Reasoning("Search first."), sim.Call("tako_search", query))
		}
		x := s.caller.ask(r, steps...)
		contains(s, "the reasoning", x.Reasoning, "The file may say.")

		// The simulator refuses a signature that it did not make.
		thoughts := s.caller.ask(s.then(r, x, "2.4")).first().Thoughts()
		i := slices.IndexFunc(thoughts, func(th sim.Thought) bool { return strings.HasSuffix(th.Text, "The file may say.") })
		if i < 0 || s.Provider != gt.Chat && thoughts[i].Opaque == "" {
			s.Errorf("the model got back %+v, want its reasoning with its signature", thoughts)
		}
	},
	"cut by the output limit": stopsWith(sim.StopLength),
	"cut by a filter":         stopsWith(sim.StopFilter),
	"usage and cost": func(s scene) {
		u := sim.Usage{Input: 1000, CacheRead: 20_000, CacheWrite: 4000, CacheWrite1h: 500, Output: 300, Reasoning: 100}
		x := s.ask(gt.Request{Fields: s.askingForUsage()}, done.Using(u))

		micros := 1000 + 2000 + 5000 + 1000 + 1500
		if s.Provider == gt.Chat {
			micros -= 375 // chat does not say how long a write lives
		}
		want := gt.Usage{Prompt: 25_500, CacheRead: 20_000, CacheWrite: 4500, Output: 300, Reasoning: 100}
		if s.searching {
			micros, want.Output = micros+2000+7000, 500
			if s.Surface == gt.Messages {
				want.Prompt += 1000 // this surface adds up its turns
			}
		}
		want.Cost, want.JSON = float64(micros)/1e6, x.Usage.JSON
		same(s, "usage", x.Usage, want)
		same(s, "total_cost", s.client.Generation(x.ID).Get("total_cost").Num, want.Cost)
	},
	"provider's error": func(s scene) {
		r, steps := s.script(gt.Request{}, sim.Fails(429, "Slow down, please.").WithHeader("Retry-After", "7"))
		x := s.fail(r, steps...)
		same(s, "message", x.Error.Message, "Slow down, please.")
		if s.searching && s.Mode != gt.Whole {
			same(s, "x-tm-server-tools", x.Meta("x-tm-server-tools"), "tako_search=1")
			return
		}
		same(s, "status", x.Status, 429)
		same(s, "type", x.Error.Type, "rate_limit_error")
		same(s, "Retry-After", x.Header.Get("Retry-After"), "7")
		same(s, "a retry is discouraged", x.Header.Get("X-Should-Retry") == "false", s.searching)
	},
}

func TestEveryPairing(t *testing.T) {
	eachCase(t, scope{}, scenarios, func(c *caller, play func(scene)) { play(scene{c, false}) })
}

func TestEveryPairingWithAServerTool(t *testing.T) {
	eachCase(t, scope{modes: allModes}, scenarios, func(c *caller, play func(scene)) { play(scene{c, true}) })
}
