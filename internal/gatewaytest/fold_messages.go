package gatewaytest

import (
	"encoding/json"
	"strings"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

var messagesStops = map[string]modelsim.Stop{
	"end_turn": modelsim.StopEnd, "tool_use": modelsim.StopCalls, "max_tokens": modelsim.StopLength, "refusal": modelsim.StopFilter,
}

type messagesFolder struct{}

func (messagesFolder) stream(a *Answer, events []Event) object {
	var (
		message, open object
		input         string
		ending, ended bool
	)
	blocks, usage := []object{}, object{}
	for _, e := range events {
		require(!ended && a.Error == nil, "%s follows the end", e.Name)
		require(e.Name == e.Get("type").Str, "event %q holds type %q", e.Name, e.Get("type").Str)
		require(message != nil || e.Name == "message_start" || e.Name == "ping" || e.Name == "error", "%s precedes message_start", e.Name)
		if strings.HasPrefix(e.Name, "content_block_") {
			require(!ending && (open == nil) == (e.Name == "content_block_start"), "%s is out of order", e.Name)
			require(e.Get("index").Exists() && int(e.Get("index").Int()) == len(blocks), "want index %d in %s", len(blocks), e.Data)
		}
		switch e.Name {
		case "message_start":
			require(message == nil && e.Get("message.usage").IsObject(), "message_start is repeated or has no usage")
			message = decodeObject(e.Get("message").Raw)
			overlay(usage, e.Get("message.usage"))
		case "content_block_start":
			require(len(e.Get("content_block.input").Map()) == 0, "a call's input must come as input_json_delta")
			open, input = decodeObject(e.Get("content_block").Raw), ""
		case "content_block_delta":
			input += applyDelta(open, e)
		case "content_block_stop":
			// The input of a call that was cut short is kept as a string.
			if json.Valid([]byte(input)) {
				open["input"] = json.RawMessage(input)
			} else if input != "" {
				open["input"] = input
			}
			blocks, open = append(blocks, open), nil
		case "message_delta":
			require(open == nil && e.Get("usage.output_tokens").Exists(), "message_delta is inside a block or has no output_tokens")
			overlay(message, e.Get("delta"))
			overlay(usage, e.Get("usage"))
			ending = true
		case "message_stop":
			require(ending, "message_stop precedes message_delta")
			ended = true
		case "error":
			a.fail(e.Get("error"))
		default:
			require(e.Name == "ping", "unknown event %s", e.Name)
		}
	}
	require(ended || a.Error != nil, "the stream ends without message_stop")
	if message == nil {
		return object{}
	}
	if open != nil {
		blocks = append(blocks, open)
	}
	message["content"], message["usage"] = blocks, usage
	return message
}

// applyDelta adds a delta to its block, and returns any piece of a call's input.
func applyDelta(block object, e Event) string {
	kind, _ := block["type"].(string)
	switch delta := e.Get("delta.type").Str; {
	case delta == "text_delta" && kind == "text":
		appendText(block, "text", e.Get("delta.text").Str)
	case delta == "citations_delta" && kind == "text":
		appendValue(block, "citations", e.Get("delta.citation"))
	case delta == "thinking_delta" && kind == "thinking":
		appendText(block, "thinking", e.Get("delta.thinking").Str)
	case delta == "signature_delta" && kind == "thinking":
		block["signature"] = e.Get("delta.signature").Str
	default:
		require(delta == "input_json_delta" && strings.HasSuffix(kind, "tool_use"), "%s in a %s block", delta, kind)
	}
	return e.Get("delta.partial_json").Str
}

func (messagesFolder) read(a *Answer) {
	require(a.Error != nil || a.Get("type").Str == "message" && a.Get("role").Str == "assistant" && a.Get("content").IsArray(), "no assistant message")
	awaiting := map[string]int{}
	for _, block := range a.Get("content").Array() {
		switch kind := block.Get("type").Str; {
		case kind == "text":
			a.Text += block.Get("text").Str
		case kind == "thinking":
			a.Reasoning += block.Get("thinking").Str
		case kind == "tool_use":
			require(a.Streamed() || block.Get("input").IsObject(), "a call's input is not an object")
			a.Calls = append(a.Calls, modelsim.ToolCall{ID: block.Get("id").Str, Name: block.Get("name").Str, Arguments: block.Get("input").String()})
		case kind == "server_tool_use":
			awaiting[block.Get("id").Str] = len(a.ServerCalls)
			a.ServerCalls = append(a.ServerCalls, ServerCall{Name: block.Get("name").Str, Input: block.Get("input")})
		case strings.HasSuffix(kind, "_tool_result") && kind != "mcp_tool_result":
			id := block.Get("tool_use_id").Str
			i, ok := awaiting[id]
			require(ok, "%s answers no open server_tool_use", kind)
			delete(awaiting, id)
			a.ServerCalls[i].Result = block.Get("content")
			a.ServerCalls[i].Failed = strings.HasSuffix(block.Get("content.type").Str, "_error")
		}
	}
	a.stopped(a.Get("stop_reason").Str, messagesStops)
	require(len(awaiting) == 0 || a.Error != nil || a.Stop == "pause_turn", "a server_tool_use has no result")

	u := &a.Usage
	u.CacheRead, u.CacheWrite = u.JSON.Get("cache_read_input_tokens").Int(), u.JSON.Get("cache_creation_input_tokens").Int()
	u.Prompt = u.JSON.Get("input_tokens").Int() + u.CacheRead + u.CacheWrite
	u.Output, u.Reasoning = u.JSON.Get("output_tokens").Int(), u.JSON.Get("output_tokens_details.thinking_tokens").Int()
	if content := a.Get("content"); content.Exists() {
		a.history = []json.RawMessage{encode(object{"role": "assistant", "content": json.RawMessage(content.Raw)})}
	}
}
