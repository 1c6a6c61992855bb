package gatewaytest

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// Protocol is a surface of the gateway, or what a provider speaks.
type Protocol = modelsim.Protocol

// The three protocols.
const (
	Chat      = modelsim.Chat
	Messages  = modelsim.Messages
	Responses = modelsim.Responses
)

// Protocols lists all three.
var Protocols = []Protocol{Chat, Messages, Responses}

// Path is a surface's endpoint.
func Path(surface Protocol) string {
	if surface == Chat {
		return "/v1/chat/completions"
	}
	return "/v1/" + string(surface)
}

// ModelOn names the default configuration's model whose provider speaks only p.
func ModelOn(p Protocol) string { return string(p) + "-model" }

// Request is a request that can be written for any surface. The zero value
// asks the chat model a question, on chat.
type Request struct {
	Surface     Protocol
	Model       string   // by default ModelOn(Surface)
	Stream      bool     // sets stream
	Live        bool     // sets stream, and x-tm-stream: live
	System      string   // the system prompt, if any
	User        string   // the first user message; by default Question
	Functions   []string // the client's own tools, each taking any object
	ServerTools []string // after Functions: a type such as "tako:search", or a whole entry as JSON
	Choice      string   // "auto", "none", "required", a server tool's type or a function's name
	Fields      string   // a JSON object whose fields are added or replace others; null removes one
	Header      []string // each "Name: value"

	history []any
}

// Question is what a [Request] asks by default.
const Question = "How did US inflation change in 2026?"

type object = map[string]any

func (r Request) surface() Protocol { return cmp.Or(r.Surface, Chat) }

// Then continues the conversation as a client would: it sends the answer back
// as it was received, then one result for each of the answer's calls. A further
// string becomes a user message.
func (r Request) Then(a *Answer, replies ...string) Request {
	history := slices.Clone(r.history)
	for _, raw := range a.history {
		history = append(history, raw)
	}
	var blocks []object
	for i, reply := range replies {
		isResult := i < len(a.Calls)
		switch surface := r.surface(); {
		case surface == Messages && isResult:
			blocks = append(blocks, object{"type": "tool_result", "tool_use_id": a.Calls[i].ID, "content": reply})
		case surface == Messages:
			blocks = append(blocks, object{"type": "text", "text": reply})
		case !isResult:
			history = append(history, object{"role": "user", "content": reply})
		case surface == Chat:
			history = append(history, object{"role": "tool", "tool_call_id": a.Calls[i].ID, "content": reply})
		case a.Calls[i].Custom:
			history = append(history, object{"type": "custom_tool_call_output", "call_id": a.Calls[i].ID, "output": reply})
		default:
			history = append(history, object{"type": "function_call_output", "call_id": a.Calls[i].ID, "output": reply})
		}
	}
	if blocks != nil {
		history = append(history, object{"role": "user", "content": blocks})
	}
	r.history = history
	return r
}

// Body is the request's JSON. It panics if Fields or a server tool's entry is not JSON.
func (r Request) Body() string {
	body := object{"model": cmp.Or(r.Model, ModelOn(r.surface()))}
	conversation := append([]any{object{"role": "user", "content": cmp.Or(r.User, Question)}}, r.history...)
	switch r.surface() {
	case Messages:
		body["messages"], body["max_tokens"] = conversation, 4096
		if r.System != "" {
			body["system"] = r.System
		}
	case Responses:
		body["input"] = conversation
		if r.System != "" {
			body["instructions"] = r.System
		}
	default:
		if r.System != "" {
			conversation = slices.Insert(conversation, 0, any(object{"role": "system", "content": r.System}))
		}
		body["messages"] = conversation
	}
	if r.Stream || r.Live {
		body["stream"] = true
	}
	if tools := r.tools(); tools != nil {
		body["tools"] = tools
	}
	if r.Choice != "" {
		body["tool_choice"] = r.choice()
	}
	for name, value := range decodeObject(cmp.Or(r.Fields, "{}")) {
		if body[name] = value; value == nil {
			delete(body, name)
		}
	}
	return string(encode(body))
}

func (r Request) headers() []string {
	if r.Live {
		return append([]string{"x-tm-stream: live"}, r.Header...)
	}
	return r.Header
}

func (r Request) tools() []any {
	var tools []any
	for _, name := range r.Functions {
		definition, schema := object{"name": name, "description": "The client's " + name + "."}, "parameters"
		if r.surface() == Messages {
			schema = "input_schema"
		}
		definition[schema] = object{"type": "object", "properties": object{}}
		tools = append(tools, r.function(definition))
	}
	for _, entry := range r.ServerTools {
		if strings.HasPrefix(entry, "{") {
			tools = append(tools, json.RawMessage(entry))
		} else {
			tools = append(tools, object{"type": entry})
		}
	}
	return tools
}

// function wraps a definition or a choice in the surface's way.
func (r Request) function(inner object) object {
	switch r.surface() {
	case Chat:
		return object{"type": "function", "function": inner}
	case Responses:
		inner["type"] = "function"
	}
	return inner
}

func (r Request) choice() any {
	mode := slices.Contains([]string{"auto", "none", "required"}, r.Choice)
	switch {
	case strings.Contains(r.Choice, ":"):
		return object{"type": r.Choice}
	case r.surface() == Messages && mode:
		return object{"type": strings.Replace(r.Choice, "required", "any", 1)}
	case r.surface() == Messages:
		return object{"type": "tool", "name": r.Choice}
	case mode:
		return r.Choice
	}
	return r.function(object{"name": r.Choice})
}

func encode(v any) json.RawMessage {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func decodeObject(text string) object {
	var o object
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&o); err != nil {
		panic("gatewaytest: not a JSON object: " + text)
	}
	return o
}
