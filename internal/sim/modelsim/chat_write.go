package modelsim

import (
	"maps"
	"time"
)

var chatReasons = map[Stop]string{StopEnd: "stop", StopCalls: "tool_calls", StopLength: "length", StopFilter: "content_filter"}

type chatEncoder struct {
	*turn
	head            object
	includeUsage    bool
	text, reasoning string
	details, calls  []object
}

func (e *chatEncoder) with(kind string, rest object) object {
	maps.Copy(rest, e.head)
	rest["object"] = kind
	return rest
}

func (e *chatEncoder) chunk(delta object, reason any) {
	chunk := e.with("chat.completion.chunk", object{"choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}}})
	if e.includeUsage {
		chunk["usage"] = nil
	}
	e.send("", chunk)
}

func (e *chatEncoder) begin() {
	e.head = object{"id": e.server.newID("chatcmpl"), "created": time.Now().Unix(), "model": e.request.Model}
	if e.usage.Tier != "" {
		e.head["service_tier"] = e.usage.Tier
	}
	e.includeUsage = e.request.Get("stream_options.include_usage").Bool() || e.model.routed
	e.chunk(object{"role": "assistant", "content": ""}, nil)
}

// reasoningField is empty for the models that keep their reasoning to themselves.
func (e *chatEncoder) reasoningField() string {
	switch {
	case e.model.routed:
		return "reasoning"
	case e.model.vendor == openAI, e.model.vendor == gemini:
		return ""
	}
	return "reasoning_content"
}

func (e *chatEncoder) call(c ToolCall, input string) object {
	call := object{"id": c.ID, "type": "function", "function": object{"name": c.Name, "arguments": input}}
	if c.Custom {
		call = object{"id": c.ID, "type": "custom", "custom": object{"name": c.Name, "input": input}}
	}
	if e.model.vendor == gemini && !e.model.routed && len(e.calls) == 0 {
		call["extra_content"] = object{"google": object{"thought_signature": signCall(c.Name)}}
	}
	return call
}

func (e *chatEncoder) callChunk(call object) {
	call["index"] = len(e.calls)
	e.chunk(object{"tool_calls": []object{call}}, nil)
}

func (e *chatEncoder) open(p Part) {
	if p.kind == partCall {
		e.callChunk(e.call(p.call, ""))
	}
}

func (e *chatEncoder) delta(p Part, piece string) {
	switch {
	case p.kind == partText:
		e.chunk(object{"content": piece}, nil)
	case p.kind == partCall && p.call.Custom:
		e.callChunk(object{"custom": object{"input": piece}})
	case p.kind == partCall:
		e.callChunk(object{"function": object{"arguments": piece}})
	case e.model.routed:
		e.chunk(object{"reasoning": piece, "reasoning_details": []object{e.detail("reasoning.text", object{"text": piece})}}, nil)
	case e.reasoningField() != "":
		e.chunk(object{e.reasoningField(): piece}, nil)
	}
}

// detail is an entry of OpenRouter's reasoning_details. In a stream, pieces
// with the same index belong together.
func (e *chatEncoder) detail(kind string, detail object) object {
	detail["type"], detail["format"], detail["index"] = kind, "anthropic-claude-v1", len(e.details)
	return detail
}

func (e *chatEncoder) close(p Part, all string) {
	switch p.kind {
	case partText:
		e.text += all
	case partCall:
		e.calls = append(e.calls, e.call(p.call, all))
	case partReasoning, partRedacted:
		e.reasoning += all
		if !e.model.routed {
			return
		}
		detail := e.detail("reasoning.text", object{"signature": signThinking(all, digest())})
		if p.kind == partRedacted {
			detail = e.detail("reasoning.encrypted", object{"data": signThinking(redactedText, digest())})
		}
		e.chunk(object{"reasoning_details": []object{detail}}, nil)
		if p.kind == partReasoning {
			detail["text"] = all
		}
		e.details = append(e.details, detail)
	}
}

func (e *chatEncoder) fail(f *failure) { e.send("", f.envelope(Chat)) }

func (e *chatEncoder) finish() object {
	u := e.usage
	usage := object{
		"prompt_tokens": u.prompt(), "completion_tokens": u.Output, "total_tokens": u.prompt() + u.Output,
		"prompt_tokens_details":     object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWrite1h},
		"completion_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
	reason := e.reason(chatReasons)
	e.chunk(object{}, reason)
	if e.includeUsage {
		e.send("", e.with("chat.completion.chunk", object{"choices": []object{}, "usage": usage}))
	}
	if e.request.Stream {
		e.write([]byte("data: [DONE]\n\n"))
	}

	message := object{"role": "assistant", "content": nullable(e.text), "refusal": nil}
	if field := e.reasoningField(); field != "" && e.reasoning != "" {
		message[field] = e.reasoning
	}
	if e.details != nil {
		message["reasoning_details"] = e.details
	}
	if e.calls != nil {
		message["tool_calls"] = e.calls
	}
	return e.with("chat.completion", object{
		"choices": []object{{"index": 0, "message": message, "finish_reason": reason, "logprobs": nil}}, "usage": usage,
	})
}
