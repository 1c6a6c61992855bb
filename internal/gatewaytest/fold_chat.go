package gatewaytest

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

var chatStops = map[string]modelsim.Stop{
	"stop": modelsim.StopEnd, "tool_calls": modelsim.StopCalls, "length": modelsim.StopLength, "content_filter": modelsim.StopFilter,
}

type chatFolder struct{}

func (chatFolder) stream(a *Answer, events []Event) object {
	whole, message := object{}, &chatMessage{fields: object{}}
	reason, done := "", false
	for _, e := range events {
		require(!done, "an event follows [DONE]")
		require(e.Name == "", "a chat event is named %s", e.Name)
		if done = e.Data == "[DONE]"; done {
			continue
		}
		if failure := e.Get("error"); failure.IsObject() {
			a.fail(failure)
			continue
		}
		require(a.Error == nil, "a chunk follows the error")
		require(e.Get("object").Str == "chat.completion.chunk" && e.Get("choices").IsArray(), "not a chunk: %s", e.Data)
		require(e.Get("id").Raw == events[0].Get("id").Raw, "the id changes between chunks")
		overlay(whole, e.Get("@this"))
		if choice := e.Get("choices.#(index==0)"); choice.Exists() {
			require(reason == "", "a delta follows the finish reason")
			message.add(choice.Get("delta"))
			reason = choice.Get("finish_reason").Str
		}
	}
	require(done || a.Error != nil, "the stream ends without [DONE]")
	whole["object"] = "chat.completion"
	whole["choices"] = []object{{"index": 0, "message": message.fields, "finish_reason": reason}}
	return whole
}

// chatMessage adds up deltas.
type chatMessage struct {
	fields         object
	calls, details []object
}

func (m *chatMessage) add(delta gjson.Result) {
	for key, value := range delta.ForEach {
		switch field := key.Str; {
		case value.Type == gjson.Null:
		case field == "tool_calls":
			for _, call := range value.Array() {
				m.addCall(call)
			}
			m.fields[field] = m.calls
		case field == "reasoning_details":
			for _, detail := range value.Array() {
				m.addDetail(detail)
			}
			m.fields[field] = m.details
		case value.Type == gjson.String && field != "role":
			appendText(m.fields, field, value.Str)
		default:
			m.fields[field] = json.RawMessage(value.Raw)
		}
	}
}

func (m *chatMessage) addCall(piece gjson.Result) {
	i := int(piece.Get("index").Int())
	require(piece.Get("index").Exists() && i <= len(m.calls), "a call's index is missing or skips one: %s", piece.Raw)
	if i == len(m.calls) {
		call := decodeObject(piece.Raw)
		delete(call, "index")
		require(piece.Get(piece.Get("type").Str+".name").Str != "", "a call starts without its type and name: %s", piece.Raw)
		m.calls = append(m.calls, call)
		return
	}
	require(piece.Get("function.name").Str == "", "a call's name is sent twice")
	if function, ok := m.calls[i]["function"].(object); ok {
		appendText(function, "arguments", piece.Get("function.arguments").Str)
	} else if custom, ok := m.calls[i]["custom"].(object); ok {
		appendText(custom, "input", piece.Get("custom.input").Str)
	}
	if extra := piece.Get("extra_content"); extra.Exists() {
		m.calls[i]["extra_content"] = json.RawMessage(extra.Raw)
	}
}

// addDetail joins the pieces of reasoning_details that share an index and a type.
func (m *chatMessage) addDetail(piece gjson.Result) {
	detail := decodeObject(piece.Raw)
	n := len(m.details)
	if n == 0 || detail["index"] == nil || m.details[n-1]["index"] != detail["index"] || m.details[n-1]["type"] != detail["type"] {
		m.details = append(m.details, detail)
		return
	}
	for _, field := range []string{"text", "summary", "signature"} {
		if more := piece.Get(field).Str; more != "" {
			appendText(m.details[n-1], field, more)
		}
	}
}

func (chatFolder) read(a *Answer) {
	message := a.Get("choices.0.message")
	require(a.Error != nil || a.Get("object").Str == "chat.completion" && message.Get("role").Str == "assistant", "no assistant message")
	a.Text = message.Get("content").Str
	a.Reasoning = cmp.Or(message.Get("reasoning_content").Str, message.Get("reasoning").Str)
	for _, call := range message.Get("tool_calls").Array() {
		kind := call.Get("type").Str
		a.Calls = append(a.Calls, modelsim.ToolCall{
			ID: call.Get("id").Str, Name: call.Get(kind + ".name").Str, Custom: kind == "custom",
			Arguments: call.Get("function.arguments").Str + call.Get("custom.input").Str,
		})
	}
	a.cards(message.Get("tako.cards"))
	a.stopped(a.Get("choices.0.finish_reason").Str, chatStops)
	a.openAIUsage("prompt_tokens", "completion_tokens")
	a.history = []json.RawMessage{json.RawMessage(message.Raw)}
}
