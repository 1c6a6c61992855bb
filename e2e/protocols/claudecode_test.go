package protocols

import (
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

var claudeCodeHeader = []string{
	"anthropic-beta: claude-code-20250219,context-management-2025-06-27,advanced-tool-use-2025-11-20,dangerous-tool-use-2026-09-03",
	"User-Agent: claude-cli/2.1.328 (external, cli)", "Accept: application/json",
}

// claudeCode is a request in the shape that Claude Code sends, with more messages after its first two.
func claudeCode(more string) gt.Request {
	return gt.Request{Header: claudeCodeHeader, Fields: `{
		"max_tokens":128000, "thinking":{"type":"adaptive","display":"omitted"}, "output_config":{"effort":"medium"},
		"metadata":{"user_id":"{\"device_id\":\"` + strings.Repeat("d", 130) + `\"}"},
		"context_management":{"edits":[{"type":"clear_thinking_20251015","keep":"all"}]},
		"system":[{"type":"text","text":"x-anthropic-billing-header: cc_version=2.1.328.a1b;"},
			{"type":"text","text":"You are an agent.","cache_control":{"type":"ephemeral"}},{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}],
		"tools":[{"name":"ToolSearch","description":"Loads tools.","input_schema":{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object"}},
			{"name":"WebFetch","description":"Reads a page.","input_schema":{"type":"object"},"defer_loading":true}],
		"messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]},
			{"role":"system","content":[{"type":"text","text":"The folder is empty.","cache_control":{"type":"ephemeral"}}],"output_config":{"effort":"medium"}}` + more + `]}`}
}

func TestClaudeCodesRequestSuitsEveryModel(t *testing.T) {
	eachCase(t, scope{from: messages, to: chat, modes: streams}, everyModel, func(c *caller, model string) {
		r := claudeCode("")
		r.Model = model
		x := c.ask(withTako(r), thinksAndCalls("Search.", "tako_search", query), thinksAndCalls("Load it.", "ToolSearch", "{}"))
		contains(c, "the first message", strings.Join(x.first().Transcript()[1:], "\n"), "The folder is empty.")
		same(c, "calls", calls(x.Calls), []string{"ToolSearch {}"})

		r = claudeCode(`,{"role":"assistant","content":` + x.Get("content").Raw + `},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"` + x.Calls[0].ID + `","content":[{"type":"tool_reference","tool_name":"WebFetch"}]}]}`)
		r.Model = model
		turn := c.ask(withTako(r)).first()
		same(c, "tools", turn.ToolNames(), []string{"ToolSearch", "WebFetch", "tako_search"})
		same(c, "calls in the history", calls(turn.Calls()), []string{"tako_search " + query, "ToolSearch {}"})
		contains(c, "the reference", turn.Results()[1].Text, "WebFetch")
		if turn.Protocol == gt.Messages {
			same(c, "the reference's type", turn.Get("messages|@reverse|0.content.0.content.0.type").Str, "tool_reference")
			same(c, "deferred", turn.Tools[1].Deferred, true)
		}
	})
}

func TestSafeguardsGoToAnthropicAndItsVerdictsComeBack(t *testing.T) {
	const (
		safeguards = `[{"classifier_context":{"cwd":"/home/ann"},"type":"dangerous_tool_use"}]`
		verdicts   = `[{"status":{"tool_uses":{"toolu_1":{"outcome":"not_flagged"}}},"type":"dangerous_tool_use"}]`
		use        = `{"type":"tool_use","id":"toolu_1","name":"read","input":{}}`
		ending     = `"stop_reason":"tool_use","safeguard_results":` + verdicts
	)
	each(t, scope{from: messages, modes: allModes}, func(c *caller) {
		r := gt.Request{Functions: []string{"read"}, Header: claudeCodeHeader, Fields: `{"safeguards":` + safeguards + `}`}
		if c.Provider != gt.Messages {
			x := c.ask(r, sim.Calls("read", "{}"))
			c.named(x, "safeguards")
			lacks(c, "the request", x.first().Body, "/home/ann")
			lacks(c, "the answer", x.Body, "safeguard_results")
			return
		}
		reply := jsonReply(200, `{"type":"message","role":"assistant","content":[`+use+`],`+ending+`,"usage":{"input_tokens":5,"output_tokens":5}}`)
		if c.Mode != gt.Whole {
			reply = sse(`{"type":"message_start","message":{"type":"message","role":"assistant","content":[],"usage":{"input_tokens":5}}}`,
				`{"type":"content_block_start","index":0,"content_block":`+use+`}`, `{"type":"content_block_stop","index":0}`,
				`{"type":"message_delta","delta":{`+ending+`},"usage":{"output_tokens":5}}`, `{"type":"message_stop"}`)
		}
		for _, x := range []exchange{c.ask(r, reply), c.ask(withTako(r), searches, reply)} {
			same(c, "safeguards", x.last().Get("safeguards").Raw, safeguards)
			same(c, "verdicts", x.Get("safeguard_results").Raw, verdicts)
			same(c, "the call's id", x.Calls[0].ID, "toolu_1")
		}
	})
}

func TestATitleRequestWithNoToolsIsServed(t *testing.T) {
	each(t, scope{from: messages}, func(c *caller) {
		r := gt.Request{Fields: `{"tools":[],"output_config":{"format":{"type":"json_schema","schema":` + schema + `}}}`}
		same(c, "tools", c.ask(r).first().ToolNames(), nil)
		same(c, "tools with the header", c.ask(withTako(r)).first().ToolNames(), []string{"tako_search"})
	})
}

// Claude Code prints only the last text block.
func TestAnAnswersTextIsOneBlock(t *testing.T) {
	each(t, scope{from: messages, modes: allModes}, func(c *caller) {
		x := c.ask(withTako(gt.Request{}), searches, sim.Answers(sim.Text("Prices "), sim.Text("rose.")))
		same(c, "the last block", strings.Fields(x.Get("content|@reverse|0.text").Str), []string{"Prices", "rose."})
	})
}
