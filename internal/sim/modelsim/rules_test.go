package modelsim

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const (
	haiku, sonnet, fable = "claude-haiku-4-5", "claude-sonnet-5-5", "claude-fable-5-1"

	chatTool     = `"tools":[{"type":"function","function":{"name":"f"}}]`
	messagesTool = `"tools":[{"name":"f","input_schema":{"type":"object"}}]`
	useBlock     = `{"type":"tool_use","id":"a","name":"f","input":{}}`
	resultBlock  = `{"type":"tool_result","tool_use_id":"a","content":"ok"}`
	textBlock    = `{"type":"text","text":"x"}`
	budget       = `"thinking":{"type":"enabled","budget_tokens":1024}`
)

func messages(list ...string) string { return `"messages":[` + strings.Join(list, ",") + `]` }

func blocks(role string, list ...string) string {
	return `{"role":"` + role + `","content":[` + strings.Join(list, ",") + `]}`
}

func marked(ttl string) string {
	return `{"type":"text","text":"x","cache_control":{"type":"ephemeral","ttl":"` + ttl + `"}}`
}

func chatRound(id, callExtra, messageExtra string) string {
	return messages(user,
		fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":"f","arguments":"{}"}%s}]%s}`, id, callExtra, messageExtra),
		fmt.Sprintf(`{"role":"tool","tool_call_id":%q,"content":"ok"}`, id))
}

func TestRules(t *testing.T) {
	const chatCall = `{"role":"assistant","tool_calls":[{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}]}`
	long := strings.Repeat("a", 65)
	sim := start(t)
	for _, tt := range []struct {
		protocol              Protocol
		model, fields, reason string
	}{
		{Chat, "llama", `"safeguards":[]`, "safeguards: Extra inputs"},
		{Chat, "llama", `"max_tokens":5`, ""},
		{Chat, "gpt-6-luna", `"max_tokens":5`, "max_completion_tokens"},
		{Chat, "gpt-4o", `"max_tokens":32000`, "maximum allowed"},
		{Chat, "gpt-6-luna", `"temperature":0.2`, "temperature"},
		{Chat, "gpt-6-luna", chatTool, "/v1/responses"},
		{Chat, "gpt-6-luna", chatTool + `,"reasoning_effort":"none"`, ""},
		{Chat, "gpt-5.4", chatTool, ""},
		{Chat, "gpt-5.4", chatTool + `,"reasoning_effort":"low"`, "/v1/responses"},
		{Chat, "llama", `"tool_choice":"none"`, "only allowed when"},
		{Chat, "llama", chatTool + `,"tool_choice":{"type":"function","function":{"name":"g"}}`, "not found"},
		{Chat, "llama", `"tools":[{"type":"tako:search"}]`, "Input tag"},
		{Chat, "llama", `"tools":[{"type":"function","function":{"name":"` + long + `"}}]`, "64 characters"},
		{Chat, "llama", `"stream_options":{"include_usage":true}`, "only allowed when"},
		{Chat, "llama", `"stop":["a","b","c","d","e"]`, "at most 4"},
		{Chat, "llama", chatRound("a", "", ""), ""},
		{Chat, "gpt-4o", chatRound(long[:41], "", ""), "40 characters"},
		{Chat, "llama", messages(user, chatCall), "without results"},
		{Chat, "llama", messages(user, chatCall, user, `{"role":"tool","tool_call_id":"a","content":"ok"}`), "preceding message"},
		{Chat, "llama", messages(user, chatCall, `{"role":"tool","tool_call_id":"a","content":[{"type":"image_url","image_url":{"url":"https://example.com/a.png"}}]}`), "role 'user'"},
		{Chat, "deepseek-v4", chatRound("a", "", ""), "reasoning_content"},
		{Chat, "deepseek-v4", chatRound("a", "", `,"reasoning_content":""`), ""},
		{Chat, "deepseek-v4", chatTool + `,"tool_choice":"required"`, "Thinking mode"},
		{Chat, "kimi-k3", chatRound("a", "", ""), "reasoning_content"},
		{Chat, "kimi-k3", chatTool + `,"tool_choice":"required"`, ""},
		{Chat, "kimi-k2.6", chatTool + `,"tool_choice":"required"`, "incompatible"},
		{Chat, "gemini-3-pro", chatRound("a", "", ""), "thought_signature"},
		{Chat, "gemini-3-pro", chatRound("a", `,"extra_content":{"google":{"thought_signature":"`+skipThoughtSignature+`"}}`, ""), ""},
		{Chat, "glm-5.3", chatTool + `,"tool_choice":"none"`, "must be auto"},

		{Messages, haiku, `"max_tokens":null`, "max_tokens: Field required"},
		{Messages, haiku, `"max_tokens":64001`, "maximum allowed"},
		{Messages, sonnet, `"max_tokens":128000`, ""},
		{Messages, haiku, `"provider":{}`, "provider: Extra inputs"},
		{Messages, haiku, `"context_management":{}`, "context_management: Extra inputs"},
		{Messages, haiku, messages(blocks("user", `{"type":"text","text":" "}`)), "non-whitespace"},
		{Messages, haiku, messages(user, blocks("assistant", `{"type":"tako_search_tool_result"}`), user), "Input tag"},
		{Messages, haiku, messages(user, blocks("assistant", `{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{}}`), user), "corresponding result"},
		{Messages, haiku, messages(user, blocks("assistant", useBlock), blocks("user", resultBlock, textBlock)), ""},
		{Messages, haiku, messages(user, blocks("assistant", useBlock), blocks("user", textBlock, resultBlock)), "must come before"},
		{Messages, haiku, messages(user, blocks("assistant", useBlock), user), "without results"},
		{Messages, haiku, messages(blocks("user", resultBlock)), "unexpected tool result"},
		{Messages, haiku, messages(user, blocks("assistant", strings.Replace(useBlock, `"a"`, `"f:0"`, 1))), "should match pattern"},
		{Messages, haiku, messages(blocks("user", marked("1h"), marked("5m"), marked("5m"), marked("5m"))), ""},
		{Messages, haiku, messages(blocks("user", marked("1h"), marked("5m"), marked("5m"), marked("5m"))) + `,"cache_control":{"type":"ephemeral"}`, "maximum of 4"},
		{Messages, haiku, messages(blocks("user", marked("1h"))) + `,"system":[` + marked("5m") + `]`, "must not come after"},
		{Messages, haiku, messages(user, blocks("assistant", `{"type":"thinking","thinking":"x","signature":"made up"}`, textBlock), user), "Invalid `signature`"},
		{Messages, haiku, messages(user, blocks("assistant", useBlock), blocks("user", resultBlock)) + "," + budget, "must start with a thinking block"},
		{Messages, haiku, messagesTool + `,"tool_choice":{"type":"any"}`, ""},
		{Messages, haiku, messagesTool + `,"tool_choice":{"type":"any"},` + budget, "forces tool use"},
		{Messages, sonnet, messagesTool + `,"tool_choice":{"type":"tool","name":"f"}`, "forced tool use"},
		{Messages, sonnet, budget, "not supported"},
		{Messages, sonnet, `"thinking":{"type":"disabled"}`, "not supported"},
		{Messages, "claude-opus-5", `"thinking":{"type":"disabled"},"output_config":{"effort":"high"}`, ""},
		{Messages, "claude-opus-5", `"thinking":{"type":"disabled"},"output_config":{"effort":"max"}`, "not supported"},
		{Messages, haiku + "-20251001", `"temperature":0.5`, ""},
		{Messages, "claude-opus-4-7", `"temperature":0.5`, "not supported"},
		{Messages, haiku, messages(user, blocks("assistant", textBlock)), ""},
		{Messages, sonnet, messages(user, blocks("assistant", textBlock)), "prefill"},
		{Messages, haiku, messages(user, blocks("system", textBlock)), "Unexpected role"},
		{Messages, "demo", messages(user, blocks("system", textBlock)), ""},

		{Responses, "gpt-6-luna", `"max_tokens":100`, "Extra inputs"},
		{Responses, "gpt-6-luna", `"max_output_tokens":1`, "from 16"},
		{Responses, "gpt-6-luna", `"input":[{"type":"tako_search_call"}]`, "Invalid value"},
		{Responses, "gpt-6-luna", `"input":[{"type":"web_search_call","id":"ws_1"}]`, "not found"},
		{Responses, "gpt-6-luna", `"input":[{"type":"reasoning","id":"rs_1","summary":[]}],"store":false`, "not persisted"},
		{Responses, "gpt-6-luna", `"input":[{"type":"reasoning","summary":[],"encrypted_content":"tm1.x"}]`, "could not be verified"},
		{Responses, "gpt-6-luna", `"input":[{"type":"function_call","call_id":"a","name":"f","arguments":"{}"}]`, "No tool output"},
		{Responses, "gpt-6-luna", `"input":[{"type":"function_call_output","call_id":"a","output":""}]`, "No tool call"},
		{Responses, "gpt-6-luna", `"input":[{"type":"function_call_output","call_id":"` + long + `","output":""}]`, "64 characters"},
		{Responses, "gpt-6-luna", `"input":[` + blocks("assistant", `{"type":"input_text","text":"x"}`) + `]`, "Input tag"},
		{Responses, "gpt-6-luna", `"tool_choice":"required"`, "only allowed when"},
		{Responses, "gpt-6-luna", `"previous_response_id":"resp_1"`, "not found"},
	} {
		sim.expect(tt.protocol, request(tt.protocol, tt.model, tt.fields), tt.reason)
	}
}

func TestHeadersAreChecked(t *testing.T) {
	sim := start(t)
	sim.expect(Chat, request(Chat, "m", ""), "invalid_api_key", "Authorization", "Bearer other")
	sim.expect(Messages, request(Messages, "m", ""), "authentication_error", "X-Api-Key", "other")
	sim.expect(Messages, request(Messages, "m", ""), "anthropic-version", "Anthropic-Version", "")
}

func TestThinkingIsBoundToItsPrefix(t *testing.T) {
	sim := start(t, Answers(Reasoning("Hm."), Redacted(), Call("f", "{}").ID("a")))
	turn := gjson.Get(sim.expect(Messages, request(Messages, fable, messagesTool), ""), "content").Raw
	replay := messages(user, `{"role":"assistant","content":`+turn+`}`, blocks("user", resultBlock))
	const drop = `,"thinking":{"type":"adaptive","block_binding":{"prefix_mismatch_behavior":"drop_block"}}`

	sim.expect(Messages, request(Messages, fable, replay+","+messagesTool), "")
	sim.expect(Messages, request(Messages, fable, strings.Replace(replay, "Hm.", "Ha.", 1)+","+messagesTool), "Invalid `signature`")
	sim.expect(Messages, request(Messages, fable, replay), "different conversation")
	sim.expect(Messages, request(Messages, sonnet, replay), "")
	sim.expect(Messages, request(Messages, fable, replay+drop), "block_binding: Extra inputs")
	sim.expect(Messages, request(Messages, fable, replay+drop), "", "Anthropic-Beta", "thinking-binding-controls-2026-08-01")
}

func TestCodingAgentsAreAccepted(t *testing.T) {
	sim := start(t, Answers(Call("Bash", "{}").ID("toolu_1")))
	reply := sim.expect(Messages, `{"model":"claude-sonnet-5-5","max_tokens":128000,"metadata":{"user_id":"{}"},
		"thinking":{"type":"adaptive","display":"omitted"},"output_config":{"effort":"medium"},
		"context_management":{"edits":[]},"safeguards":[{"type":"dangerous_tool_use"}],
		"tools":[{"name":"f","input_schema":{"type":"object"}},{"name":"Bash","input_schema":{"type":"object"},"defer_loading":true}],`+
		messages(user, `{"role":"system","content":"More.","output_config":{"effort":"medium"}}`, blocks("assistant", useBlock),
			blocks("user", `{"type":"tool_result","tool_use_id":"a","content":[{"type":"tool_reference","tool_name":"Bash"}]}`))+`}`,
		"", "Anthropic-Beta", "context-management-2025-06-27,dangerous-tool-use-2026-09-03")
	if !strings.Contains(gjson.Get(reply, "safeguard_results").Raw, "toolu_1") {
		t.Errorf("no verdict for the call: %s", reply)
	}

	sim.expect(Responses, `{"model":"gpt-6-luna","store":false,"tool_choice":"auto","parallel_tool_calls":false,"client_metadata":{},
		"reasoning":{"effort":"medium","context":"all_turns"},"text":{"verbosity":"low"},"include":["reasoning.encrypted_content"],"input":[
		{"type":"additional_tools","id":"at_1","role":"developer","tools":[{"type":"namespace","name":"functions","description":"","tools":[
			{"type":"custom","name":"exec","format":{"type":"grammar"}},{"type":"function","name":"wait","strict":false}]}]},
		{"type":"message","id":"msg_1","role":"user","content":[{"type":"input_text","text":"Hi"}]},
		{"type":"custom_tool_call","id":"ctc_1","status":"completed","call_id":"a","name":"exec","input":"ls"},
		{"type":"custom_tool_call_output","id":"ctco_1","call_id":"a","output":[{"type":"input_text","text":"ok"}]}]}`, "")
	if got := sim.Requests()[1].Tools[0]; got != (Tool{Type: "custom", Name: "exec", Namespace: "functions"}) {
		t.Errorf("first tool: %+v", got)
	}
}
