package modelsim

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
)

const chatFields = `messages! frequency_penalty logprobs max_completion_tokens max_tokens n presence_penalty
	prompt_cache_key safety_identifier seed store temperature top_logprobs top_p parallel_tool_calls user audio
	logit_bias metadata modalities moderation prompt_cache_retention reasoning_effort service_tier stop
	stream_options verbosity function_call functions prediction prompt_cache_options response_format tool_choice
	tools web_search_options`

var (
	vendorChatFields = map[vendor]string{
		anthropic: "thinking top_k cache_control", gemini: "extra_body", deepSeek: "thinking", kimi: "thinking",
		glm: "thinking tool_stream do_sample", otherVendor: "thinking top_k chat_template_kwargs",
	}
	chatRoles = map[string]string{
		"system": "content! name", "developer": "content! name", "user": "content! name",
		"assistant": "content name tool_calls refusal audio annotations", "tool": "content! tool_call_id! name",
	}
	chatParts = map[string]string{
		"text": "text! cache_control", "refusal": "refusal!", "image_url": "image_url! cache_control",
		"input_audio": "input_audio!", "file": "file! cache_control",
	}
	chatTools   = map[string]string{"function": "function! cache_control", "custom": "custom!"}
	chatCalls   = map[string]string{"function": "id! function! index extra_content", "custom": "id! custom! index"}
	chatFormats = map[string]string{"text": "", "json_object": "", "json_schema": "json_schema!"}
	kimiCallID  = regexp.MustCompile(`^functions\.[^:]+:\d+$`)
)

func (r *reader) chat(body gjson.Result) {
	known := chatFields + " " + vendorChatFields[r.model.vendor]
	if r.model.routed {
		known += " provider reasoning usage top_k cache_control"
	}
	f := r.top(body, known)
	r.Thinking = f["thinking"].Get("type").Str
	r.Effort = cmp.Or(r.oneOf("reasoning_effort", f["reasoning_effort"], openAIEfforts), f["reasoning"].Get("effort").Str)
	r.outputLimit(f, "max_tokens", 1)
	r.outputLimit(f, "max_completion_tokens", 1)
	r.openAISampling(f)
	if len(f["stop"].Array()) > 4 {
		r.refuse("stop", "array too long: at most 4 strings")
	}
	if !r.Stream {
		r.absent(f, "stream_options", "only allowed when 'stream' is enabled.")
	}
	if f.has("response_format") {
		_, format := r.variant("response_format", f["response_format"], chatFormats)
		r.Schema = r.optional("response_format.json_schema", format["json_schema"], "name! schema strict description")["schema"].Raw
	}

	r.chatTools(f)
	if len(f["messages"].Array()) == 0 {
		r.refuse("messages", "empty array")
	}
	r.chatMessages(f["messages"])
	r.cacheMarker("", f)
	r.pairing("messages")
	r.choiceAgainstTools()
	if !r.model.routed {
		r.chatVendorRules(f)
	}
}

func (r *reader) chatTools(f fields) {
	if n := len(f["tools"].Array()); f.has("tools") && n == 0 || r.model.vendor == openAI && n > 128 {
		r.refuse("tools", "Expected an array of 1 to 128 tools")
	}
	if !f.has("tools") {
		r.absent(f, "parallel_tool_calls", "only allowed when 'tools' are specified.")
	}
	r.each("tools", f["tools"], func(path string, v gjson.Result) {
		kind, tool := r.variant(path, v, chatTools)
		r.cacheMarker(path, tool)
		if kind == "custom" && r.model.vendor != openAI {
			r.refuse(path+".type", "Only function tools are supported")
		}
		path = r.at(path, kind)
		def := r.object(path, tool[kind], "name! description parameters strict format")
		r.offer(path, Tool{
			Type: kind, Name: r.identifier(path+".name", def["name"], 64), Description: def.text("description"),
			Schema: r.schema(path+".parameters", def["parameters"]),
		})
	})
	if choice := f["tool_choice"]; choice.IsObject() {
		kind, named := r.variant("tool_choice", choice, map[string]string{"function": "function!", "custom": "custom!", "allowed_tools": "allowed_tools!"})
		r.Choice = cmp.Or(named[kind].Get("name").Str, named[kind].Get("mode").Str)
	} else {
		r.Choice = r.oneOf("tool_choice", choice, "auto none required")
	}
}

func (r *reader) chatMessages(list gjson.Result) {
	previous := ""
	r.each("messages", list, func(path string, v gjson.Result) {
		role := v.Get("role").Str
		known, ok := chatRoles[role]
		if !ok || role == "developer" && r.model.vendor != openAI && !r.model.routed {
			r.refuse(path+".role", "Invalid value: '%s'", role)
		}
		if role == "assistant" && (r.model.vendor != openAI || r.model.routed) {
			known += " reasoning_content reasoning reasoning_details extra_content"
		}
		f := r.object(path, v, "role "+known)
		m := r.chatContent(path+".content", f["content"], role)
		switch role {
		case "developer":
			m.Role = "system"
		case "tool":
			if previous != "tool" && previous != "assistant" {
				r.refuse(path, "messages with role 'tool' must be a response to a preceding message with 'tool_calls'.")
			}
			m = Message{Role: "user", Results: []ToolResult{{CallID: f.text("tool_call_id"), Text: m.Text}}}
		case "assistant":
			if n := len(r.Messages); n > 0 && len(r.Messages[n-1].Calls) > 0 {
				r.refuse(path, "An assistant message with 'tool_calls' must be followed by tool messages.")
			}
			r.chatAssistant(path, f, &m)
		}
		r.add(m)
		previous = role
	})
	r.thoughtSignatures(list.Array())
}

func (r *reader) chatContent(path string, v gjson.Result, role string) Message {
	m := Message{Role: role, Text: v.Str}
	if v.Type == gjson.String {
		return m
	}
	if v.IsArray() && len(v.Array()) == 0 {
		r.refuse(path, "empty array")
	}
	r.each(path, v, func(path string, v gjson.Result) {
		kind, part := r.variant(path, v, chatParts)
		r.cacheMarker(path, part)
		if kind != "text" && kind != "refusal" && role != "user" {
			r.refuse(path+".type", "'%s' is only allowed in messages with role 'user'", kind)
		}
		switch kind {
		case "text", "refusal":
			m.Text = joinLines(m.Text, r.str(r.at(path, kind), part[kind]))
		case "image_url":
			image := r.object(path+".image_url", part[kind], "url! detail")
			m.Images = append(m.Images, r.imageURL(path+".image_url.url", image["url"]))
		case "file":
			file := r.object(path+".file", part[kind], "file_data file_id filename")
			m.Documents = append(m.Documents, cmp.Or(file.text("file_data"), file.text("file_id")))
		}
	})
	return m
}

func (r *reader) chatAssistant(path string, f fields, m *Message) {
	if f.has("tool_calls") && len(f["tool_calls"].Array()) == 0 {
		r.refuse(path+".tool_calls", "empty array")
	}
	if !f.has("content") && !f.has("tool_calls") && !f.has("refusal") {
		r.refuse(path+".content", "expected a string, got null")
	}
	r.each(path+".tool_calls", f["tool_calls"], func(path string, v gjson.Result) {
		kind, call := r.variant(path, v, chatCalls)
		input := map[string]string{"function": "arguments", "custom": "input"}[kind]
		def := r.object(r.at(path, kind), call[kind], "name! "+input+"!")
		limit := 256
		if r.model.vendor == openAI {
			limit = 40
		}
		if call.has("extra_content") && r.model.vendor != gemini {
			r.refuse(path+".extra_content", "Extra inputs are not permitted")
		}
		if r.model.vendor == kimi && r.model.version < 300 && !r.model.routed && !kimiCallID.MatchString(call.text("id")) {
			r.refuse(path+".id", "expected the form functions.NAME:N")
		}
		m.Calls = append(m.Calls, ToolCall{
			ID: r.bounded(path+".id", call["id"], limit), Name: r.identifier(r.at(path, kind)+".name", def["name"], 64),
			Arguments: r.str(r.at(path, kind)+"."+input, def[input]), Custom: kind == "custom",
		})
		if signature := call["extra_content"].Get("google.thought_signature").Str; signature != "" {
			m.Reasoning = append(m.Reasoning, Thought{Opaque: signature})
		}
	})
	if text := cmp.Or(f.text("reasoning_content"), f.text("reasoning")); text != "" && !f.has("reasoning_details") {
		m.Reasoning = append(m.Reasoning, Thought{Text: text})
	}
	r.each(path+".reasoning_details", f["reasoning_details"], func(path string, v gjson.Result) {
		thought := Thought{v.Get("text").Str, cmp.Or(v.Get("signature").Str, v.Get("data").Str)}
		signed := thought.Text
		if v.Get("data").Exists() {
			signed = redactedText
		}
		if !genuineThinking(signed, thought.Opaque) && r.model.vendor == anthropic {
			r.refuse(path, "Invalid `signature` in `thinking` block")
		}
		m.Reasoning = append(m.Reasoning, thought)
	})
	if len(m.Calls) > 0 && r.thinksByDefault() && !f.has("reasoning_content") {
		r.refuse(path, "The `reasoning_content` in the thinking mode must be passed back to the API.")
	}
}

func (r *reader) thinksByDefault() bool {
	return (r.model.vendor == deepSeek || r.model.from(kimi, 205)) && r.Thinking != "disabled" && !r.model.routed
}

// thoughtSignatures wants Gemini's signature on the first call of each step
// since the user last spoke.
func (r *reader) thoughtSignatures(messages []gjson.Result) {
	if !r.model.from(gemini, 300) || r.model.routed {
		return
	}
	for i, m := range slices.Backward(messages) {
		if m.Get("role").Str == "user" {
			return
		}
		call := m.Get("tool_calls.0")
		signature := call.Get("extra_content.google.thought_signature").Str
		if call.Exists() && signature != skipThoughtSignature && signature != signCall(call.Get("function.name").Str) {
			r.refuse(fmt.Sprintf("messages[%d].tool_calls[0]", i), "Function call is missing a valid thought_signature.")
		}
	}
}

func (r *reader) chatVendorRules(f fields) {
	switch m := r.model; {
	case m.from(openAI, 500):
		r.absent(f, "max_tokens", "Unsupported parameter with this model. Use 'max_completion_tokens' instead.")
		reasons := r.Effort != "none" && (m.version >= 506 || m.version >= 504 && r.Effort != "")
		if reasons && len(r.Tools) > 0 {
			r.refuse("reasoning_effort", "Function tools with reasoning_effort are not supported for %s in /v1/chat/completions. Use /v1/responses or set reasoning_effort to 'none'.", r.Model)
		}
	case m.vendor == glm && r.Choice != "" && r.Choice != "auto":
		r.refuse("tool_choice", "Tool choice must be auto")
	case m.vendor == deepSeek && r.thinksByDefault() && r.forces():
		r.refuse("tool_choice", "Thinking mode does not support this tool_choice")
	case m.from(kimi, 205):
		r.absent(f, "temperature top_p", "this value is fixed for this model")
		if r.thinksByDefault() && r.forcesName() || r.Choice == "required" && m.version < 300 {
			r.refuse("tool_choice", "this tool_choice is incompatible with this model")
		}
	}
}
