package modelsim

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const responsesFields = `input background instructions max_output_tokens max_tool_calls parallel_tool_calls
	previous_response_id prompt_cache_key safety_identifier store temperature top_logprobs top_p user
	context_management conversation include metadata moderation prompt prompt_cache_retention service_tier
	stream_options truncation prompt_cache_options reasoning text tool_choice tools client_metadata`

var (
	responsesItems = map[string]string{
		"message":                 "role! content! phase",
		"reasoning":               "summary! content encrypted_content",
		"function_call":           "call_id! name! arguments! namespace",
		"function_call_output":    "call_id! output! name namespace",
		"custom_tool_call":        "call_id! name! input! namespace",
		"custom_tool_call_output": "call_id! output! name",
		"additional_tools":        "role tools!",
		"item_reference":          "",
		"web_search_call":         "action results",

		"tool_search_call": "*", "tool_search_output": "*", "compaction": "*", "compaction_trigger": "*",
		"file_search_call": "*", "computer_call": "*", "computer_call_output": "*", "code_interpreter_call": "*",
		"image_generation_call": "*", "local_shell_call": "*", "local_shell_call_output": "*", "shell_call": "*",
		"shell_call_output": "*", "apply_patch_call": "*", "apply_patch_call_output": "*", "mcp_call": "*",
		"mcp_list_tools": "*", "mcp_approval_request": "*", "mcp_approval_response": "*",
	}
	itemIDPrefixes = map[string]string{
		"message": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc", "web_search_call": "ws",
	}
	responsesInputParts = map[string]string{
		"input_text": "text!", "input_image": "image_url file_id detail", "input_file": "file_data file_id file_url filename detail",
	}
	responsesOutputParts = map[string]string{"output_text": "text! annotations logprobs", "refusal": "refusal!"}
	responsesTools       = map[string]string{
		"function":  "name! description parameters strict defer_loading output_schema",
		"custom":    "name! description format defer_loading",
		"namespace": "name! description tools!",

		"web_search": "*", "web_search_preview": "*", "tool_search": "*", "file_search": "*", "code_interpreter": "*",
		"image_generation": "*", "mcp": "*", "computer": "*", "computer_use_preview": "*", "local_shell": "*",
		"shell": "*", "apply_patch": "*",
	}
	responsesFormats = map[string]string{"text": "", "json_object": "", "json_schema": "name! schema! strict description"}
)

func (r *reader) responses(body gjson.Result, kept *memory) {
	f := r.top(body, responsesFields)
	r.outputLimit(f, "max_output_tokens", 16)
	reasoning := r.optional("reasoning", f["reasoning"], "effort summary context generate_summary mode")
	r.Effort = r.oneOf("reasoning.effort", reasoning["effort"], openAIEfforts)
	r.oneOf("reasoning.summary", reasoning["summary"], "auto concise detailed")
	r.openAISampling(f)
	r.optional("stream_options", f["stream_options"], "include_obfuscation")
	r.bounded("user", f["user"], 64)
	r.bounded("safety_identifier", f["safety_identifier"], 64)
	if text := r.optional("text", f["text"], "format verbosity"); text.has("format") {
		_, format := r.variant("text.format", text["format"], responsesFormats)
		r.Schema = format["schema"].Raw
	}
	r.System = r.str("instructions", f["instructions"])
	r.responsesTools("tools", f["tools"], "")

	if f.has("previous_response_id") {
		r.absent(f, "conversation", "cannot be used with previous_response_id")
	}
	if id := cmp.Or(f.text("previous_response_id"), conversationID(body)); id != "" {
		earlier, ok := kept.recall(id)
		if !ok {
			r.notFound("Previous response or conversation with id '" + id + "' not found.")
		}
		r.Messages = slices.Clone(earlier)
	} else if !f.has("prompt") && len(f["input"].Array()) == 0 {
		r.refuse("input", "One of input, previous_response_id, prompt or conversation must be provided.")
	}
	if f["input"].Type == gjson.String {
		r.add(Message{Role: "user", Text: f.text("input")})
	} else {
		r.each("input", f["input"], func(path string, v gjson.Result) { r.responsesItem(path, v, kept) })
	}
	r.responsesPairing()

	if choice := f["tool_choice"]; choice.IsObject() {
		named := r.object("tool_choice", choice, "type! name namespace mode tools server_label")
		r.Choice = cmp.Or(named.text("name"), named.text("mode"), named.text("type"))
	} else {
		r.Choice = r.oneOf("tool_choice", choice, "auto none required")
	}
	// Codex sends "auto" even with no tools.
	if r.forces() {
		r.choiceAgainstTools()
	}
}

func conversationID(body gjson.Result) string {
	return cmp.Or(body.Get("conversation").Str, body.Get("conversation.id").Str)
}

func (r *reader) notFound(message string) {
	if r.failure == nil {
		r.failure = &failure{status: http.StatusNotFound, message: message}
	}
}

func (r *reader) responsesTools(path string, list gjson.Result, namespace string) {
	r.each(path, list, func(path string, v gjson.Result) {
		kind, tool := r.variant(path, v, responsesTools)
		name := kind
		if tool.has("name") {
			name = r.identifier(path+".name", tool["name"], 64)
		}
		if kind == "namespace" {
			r.responsesTools(path+".tools", tool["tools"], name)
			return
		}
		if tool["strict"].Bool() && tool["parameters"].Get("additionalProperties").Type != gjson.False {
			r.refuse(path+".parameters", "'additionalProperties' is required to be supplied and to be false.")
		}
		r.offer(path, Tool{
			Type: kind, Name: name, Namespace: namespace, Description: tool.text("description"),
			Schema: r.schema(path+".parameters", tool["parameters"]), Deferred: tool["defer_loading"].Bool(),
		})
	})
}

func (r *reader) responsesItem(path string, v gjson.Result, kept *memory) {
	kind := cmp.Or(v.Get("type").Str, "message")
	known, ok := responsesItems[kind]
	if !ok {
		r.refuse(path+".type", "Invalid value: '%s'", kind)
		return
	}
	item := r.object(path, v, "type id status internal_chat_message_metadata_passthrough "+known)
	id := r.bounded(path+".id", item["id"], 64)
	if prefix := itemIDPrefixes[kind]; id != "" && !strings.HasPrefix(id, prefix) {
		r.refuse(path+".id", "Invalid value '%s'. Expected an ID that begins with '%s'.", id, prefix)
	}
	mustBeStored := func() {
		if _, ok := kept.recall(id); !ok {
			r.notFound("Item with id '" + id + "' not found. Items are not persisted when `store` is set to false.")
		}
	}
	switch kind {
	case "message":
		role := r.oneOf(path+".role", item["role"], "user assistant system developer")
		r.add(r.responsesContent(path+".content", item["content"], strings.Replace(role, "developer", "system", 1)))
	case "reasoning":
		thought := Thought{Opaque: item.text("encrypted_content")}
		r.each(path+".summary", item["summary"], func(path string, v gjson.Result) {
			_, part := r.variant(path, v, map[string]string{"summary_text": "text!"})
			thought.Text = joinLines(thought.Text, part.text("text"))
		})
		if thought.Opaque == "" {
			mustBeStored()
		} else if !genuineReasoning(thought.Opaque) {
			r.refuse(path, "The encrypted content could not be verified.")
		}
		r.add(Message{Role: "assistant", Reasoning: []Thought{thought}})
	case "function_call", "custom_tool_call":
		r.add(Message{Role: "assistant", Calls: []ToolCall{{
			ID: r.bounded(path+".call_id", item["call_id"], 64), Name: r.identifier(path+".name", item["name"], 64),
			Namespace: item.text("namespace"), Custom: kind == "custom_tool_call",
			Arguments: r.str(path+".arguments", item["arguments"]) + r.str(path+".input", item["input"]),
		}}})
	case "function_call_output", "custom_tool_call_output":
		output := r.responsesContent(path+".output", item["output"], "user")
		r.add(Message{Role: "user", Documents: output.Documents, Results: []ToolResult{{
			CallID: r.bounded(path+".call_id", item["call_id"], 64), Text: output.Text, Images: output.Images,
		}}})
	case "additional_tools", "tool_search_output":
		r.responsesTools(path+".tools", item["tools"], "")
	case "item_reference":
		mustBeStored()
	case "web_search_call":
		if !strings.HasPrefix(id, "ws_"+idMark) {
			r.notFound("Item with id '" + id + "' not found.")
		}
	}
}

func (r *reader) responsesContent(path string, v gjson.Result, role string) Message {
	m := Message{Role: role, Text: v.Str}
	if v.Type == gjson.String {
		return m
	}
	shapes := responsesInputParts
	if role == "assistant" {
		shapes = responsesOutputParts
	}
	r.each(path, v, func(path string, v gjson.Result) {
		switch kind, part := r.variant(path, v, shapes); {
		case kind == "input_image" && part.has("file_id"):
			m.Images = append(m.Images, part.text("file_id"))
		case kind == "input_image":
			m.Images = append(m.Images, r.imageURL(path+".image_url", part["image_url"]))
		case kind == "input_file":
			if part.has("file_data") && !part.has("filename") {
				r.refuse(path+".filename", "Field required")
			}
			m.Documents = append(m.Documents, cmp.Or(part.text("file_data"), part.text("file_url"), part.text("file_id")))
		default:
			m.Text = joinLines(m.Text, r.str(path+".text", part["text"])+part.text("refusal"))
		}
	})
	return m
}

// responsesPairing is looser than pairing: other items may come between a call
// and its output.
func (r *reader) responsesPairing() {
	var open []string
	for _, m := range r.Messages {
		for _, result := range m.Results {
			if i := slices.Index(open, result.CallID); i >= 0 {
				open = slices.Delete(open, i, i+1)
			} else {
				r.refuse("input", "No tool call found for function call output with call_id %s.", result.CallID)
			}
		}
		for _, call := range m.Calls {
			open = append(open, call.ID)
		}
	}
	if len(open) > 0 {
		r.refuse("input", "No tool output found for function call %s.", open[0])
	}
}
