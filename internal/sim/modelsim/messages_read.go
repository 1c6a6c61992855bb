package modelsim

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const messagesFields = `messages! inference_geo container speed cache_control diagnostics metadata output_config
	service_tier stop_sequences system thinking tool_choice tools temperature top_p top_k context_management
	mcp_servers output_format safeguards compaction fallbacks`

var (
	// betaFields maps a field to the start of the beta name that admits it.
	betaFields = [][2]string{
		{"context_management", "context-management-"}, {"safeguards", "dangerous-tool-use"}, {"mcp_servers", "mcp-client-"},
		{"output_format", "structured-outputs-"}, {"compaction", "compact-"}, {"fallbacks", "server-side-fallback-"},
		{"thinking.block_binding", "thinking-binding-controls-2026-08-01"},
	}
	messagesBlocks = map[string]string{
		"text":              "text! citations cache_control",
		"image":             "source! cache_control",
		"document":          "source! title context citations cache_control",
		"search_result":     "source! title! content! citations cache_control",
		"thinking":          "thinking! signature!",
		"redacted_thinking": "data!",
		"tool_use":          "id! name! input! caller cache_control",
		"tool_result":       "tool_use_id! content is_error cache_control",
		"server_tool_use":   "id! name! input! caller cache_control",
		"tool_reference":    "tool_name! cache_control",

		"web_search_tool_result": "tool_use_id! content! caller cache_control",
		"web_fetch_tool_result":  "tool_use_id! content! caller cache_control",

		"code_execution_tool_result": "*", "bash_code_execution_tool_result": "*", "tool_search_tool_result": "*",
		"text_editor_code_execution_tool_result": "*", "container_upload": "*", "mcp_tool_use": "*",
		"mcp_tool_result": "*", "compaction": "*", "tool_addition": "*", "tool_removal": "*",
	}
	blockRoles = map[string]string{
		"image": "user", "document": "user", "tool_result": "user", "tool_reference": "tool_result",
		"thinking": "assistant", "redacted_thinking": "assistant", "tool_use": "assistant", "server_tool_use": "assistant",
	}
	messagesSources = map[string]string{
		"base64": "media_type! data!", "url": "url!", "file": "file_id!", "text": "media_type! data!", "content": "content!",
	}
	messagesChoices = map[string]string{
		"auto": "disable_parallel_tool_use", "any": "disable_parallel_tool_use", "tool": "name! disable_parallel_tool_use", "none": "",
	}
	messagesThinking = map[string]string{
		"enabled": "budget_tokens! display block_binding", "adaptive": "display block_binding",
		"between_tools": "display block_binding", "disabled": "",
	}
	anthropicTool = regexp.MustCompile(`^(web_search|web_fetch|code_execution|bash|text_editor|computer|memory|advisor|tool_search_tool_\w+)_\d{8}$|^mcp_toolset$`)
)

// messagesReader adds the state that spans the blocks of a conversation.
type messagesReader struct {
	*reader
	callIDs     map[string]bool
	serverCalls []string // the provider's own calls that await their result block
	opensWith   []string // for each message of the view, the type of its first block
}

func (r *reader) messages(body gjson.Result, counting bool) {
	limit := " max_tokens!"
	if counting {
		limit = ""
	}
	f := r.top(body, messagesFields+limit)
	if counting {
		r.absent(f, "stream temperature top_p top_k metadata stop_sequences", "Extra inputs are not permitted")
	}
	betas := strings.Join(r.Header.Values("Anthropic-Beta"), ",")
	for _, b := range betaFields {
		if body.Get(b[0]).Exists() && !strings.Contains(betas, b[1]) {
			r.refuse(b[0], "Extra inputs are not permitted")
		}
	}
	r.outputLimit(f, "max_tokens", 1)
	r.optional("metadata", f["metadata"], "user_id")
	r.oneOf("service_tier", f["service_tier"], "auto standard_only")
	r.each("stop_sequences", f["stop_sequences"], func(path string, v gjson.Result) {
		if strings.TrimSpace(v.Str) == "" {
			r.refuse(path, "each stop sequence must contain non-whitespace")
		}
	})
	config := r.optional("output_config", f["output_config"], "effort format task_budget")
	r.Effort = r.oneOf("output_config.effort", config["effort"], "low medium high xhigh max")
	r.Schema = r.optional("output_config.format", config["format"], "type! schema!")["schema"].Raw

	m := &messagesReader{reader: r, callIDs: map[string]bool{}}
	m.tools(f)
	if f["system"].Type == gjson.String {
		r.System = f.text("system")
	} else {
		r.System = m.content("system", f["system"], "system").Text
	}
	m.conversation(f["messages"])
	r.cacheMarker("", f)
	r.pairing("messages")
	r.choiceAgainstTools()
	m.thinking(f)
	m.sampling(f)
}

func (r *messagesReader) tools(f fields) {
	r.each("tools", f["tools"], func(path string, v gjson.Result) {
		kind := v.Get("type").Str
		known := "type name! description input_schema! cache_control defer_loading strict input_examples allowed_callers eager_input_streaming"
		switch {
		case anthropicTool.MatchString(kind):
			known = "*"
		case kind == "" || kind == "custom":
			kind = "function"
		default:
			r.refuse(path, "Input tag '%s' does not match any of the expected tags", kind)
		}
		tool := r.object(path, v, known)
		r.cacheMarker(path, tool)
		if kind == "function" {
			r.identifier(path+".name", tool["name"], 128)
			r.oneOf(path+".input_schema.type", tool["input_schema"].Get("type"), "object")
			r.optional(path+".input_schema", tool["input_schema"], "type! *")
		}
		if tool["defer_loading"].Bool() && tool.has("cache_control") {
			r.refuse(path, "Tools with defer_loading cannot use cache_control")
		}
		r.offer(path, Tool{
			Type: kind, Name: tool.text("name"), Description: tool.text("description"),
			Schema: tool["input_schema"].Raw, Deferred: tool["defer_loading"].Bool(),
		})
	})
	if len(r.Tools) > 0 && !slices.ContainsFunc(r.Tools, func(t Tool) bool { return !t.Deferred }) {
		r.refuse("tools", "At least one tool must have defer_loading=false")
	}
	if f.has("tool_choice") {
		kind, choice := r.variant("tool_choice", f["tool_choice"], messagesChoices)
		r.Choice = cmp.Or(choice.text("name"), strings.Replace(kind, "any", "required", 1))
	}
}

func (r *messagesReader) conversation(list gjson.Result) {
	remaining := len(list.Array())
	if remaining == 0 || remaining > 100_000 {
		r.refuse("messages", "from 1 to 100000 messages are required")
	}
	r.each("messages", list, func(path string, v gjson.Result) {
		remaining--
		role := r.oneOf(path+".role", v.Get("role"), "user assistant system")
		known := "role! content!"
		if role == "system" {
			known += " output_config clear_at"
			if !r.model.takesSystemMessages() || len(r.Messages) == 0 {
				r.refuse(path, `Unexpected role "system". The Messages API accepts a top-level system parameter.`)
			}
		}
		content := r.object(path, v, known)["content"]
		prefill := role == "assistant" && remaining == 0
		empty := content.IsArray() && len(content.Array()) == 0 || content.Type == gjson.String && strings.TrimSpace(content.Str) == ""
		if empty && !prefill {
			r.refuse(path, "all messages must have non-empty content except for the optional final assistant message")
		}
		m := Message{Role: role, Text: content.Str}
		if content.Type != gjson.String {
			m = r.content(path+".content", content, role)
		}
		if n := len(r.Messages); n > 0 && len(m.Results) > 0 && r.Messages[n-1].Role == role && r.Messages[n-1].Text != "" {
			r.refuse(path, "`tool_result` blocks must come before any text")
		}
		// A turn that the provider paused goes back as the last message.
		paused := content.Get(`#(type=="server_tool_use")`).Exists()
		if prefill && !paused && r.model.from(anthropic, 406) {
			r.refuse(path, "This model does not support assistant message prefill. The conversation must end with a user message.")
		}
		if len(r.serverCalls) > 0 && !prefill {
			r.refuse(path, "server tool use with id %s was found without a corresponding result block", r.serverCalls[0])
		}
		if r.add(m); len(r.opensWith) < len(r.Messages) {
			r.opensWith = append(r.opensWith, content.Get("0.type").Str)
		}
	})
}

// content reads the blocks of a message, of the system prompt or of a tool result.
func (r *messagesReader) content(path string, list gjson.Result, owner string) Message {
	m := Message{Role: owner}
	r.each(path, list, func(path string, v gjson.Result) {
		kind, block := r.variant(path, v, messagesBlocks)
		if role := blockRoles[kind]; role != "" && role != owner && (role != "user" || owner != "tool_result") {
			r.refuse(path, "`%s` blocks are not allowed here", kind)
		}
		r.block(path, kind, block, &m)
		r.cacheMarker(path, block)
	})
	return m
}

func (r *messagesReader) block(path, kind string, block fields, m *Message) {
	switch kind {
	case "text":
		if strings.TrimSpace(r.str(path+".text", block["text"])) == "" {
			r.refuse(path, "text content blocks must contain non-whitespace text")
		}
		r.each(path+".citations", block["citations"], func(path string, v gjson.Result) {
			if index := v.Get("encrypted_index"); index.Exists() && index.Str != digest("source", v.Get("url").Str) {
				r.refuse(path, "Invalid `encrypted_index` in citation")
			}
		})
		m.Text = joinLines(m.Text, block.text("text"))
	case "image":
		m.Images = append(m.Images, r.source(path, block, "image/jpeg image/png image/gif image/webp"))
	case "document":
		m.Documents = append(m.Documents, r.source(path, block, "application/pdf text/plain"))
	case "thinking", "redacted_thinking":
		thought := Thought{block.text("thinking"), cmp.Or(block.text("signature"), block.text("data"))}
		signed := thought.Text
		if kind == "redacted_thinking" {
			signed = redactedText
		}
		if !genuineThinking(signed, thought.Opaque) {
			r.refuse(path, "Invalid `signature` in `%s` block", kind)
		}
		m.Reasoning = append(m.Reasoning, thought)
	case "tool_use":
		id := r.identifier(path+".id", block["id"], math.MaxInt)
		if r.callIDs[id] {
			r.refuse(path, "`tool_use` ids must be unique")
		}
		r.callIDs[id] = true
		r.optional(path+".input", block["input"], "*")
		m.Calls = append(m.Calls, ToolCall{ID: id, Name: r.bounded(path+".name", block["name"], 200), Arguments: block["input"].Raw})
	case "tool_result":
		if m.Text != "" || len(m.Images) > 0 {
			r.refuse(path, "`tool_result` blocks must come before any other content")
		}
		inner := Message{Text: block.text("content")}
		if block["content"].Type != gjson.String {
			inner = r.content(path+".content", block["content"], kind)
		}
		m.Documents = append(m.Documents, inner.Documents...)
		m.Results = append(m.Results, ToolResult{block.text("tool_use_id"), inner.Text, inner.Images, block["is_error"].Bool()})
	case "tool_reference":
		if !r.offers(block.text("tool_name")) {
			r.refuse(path, "Tool reference '%s' not found in available tools", block.text("tool_name"))
		}
		m.Text = joinLines(m.Text, block.text("tool_name"))
	default:
		r.serverBlock(path, kind, block)
	}
}

func (r *messagesReader) serverBlock(path, kind string, block fields) {
	switch {
	case kind == "server_tool_use":
		r.oneOf(path+".name", block["name"], "web_search web_fetch code_execution bash_code_execution text_editor_code_execution tool_search_tool_regex tool_search_tool_bm25")
		if !strings.HasPrefix(block.text("id"), "srvtoolu_") {
			r.refuse(path+".id", "String should match pattern '^srvtoolu_[a-zA-Z0-9_]+$'")
		}
		r.serverCalls = append(r.serverCalls, block.text("id"))
	case strings.HasSuffix(kind, "_tool_result") && kind != "mcp_tool_result":
		i := slices.Index(r.serverCalls, block.text("tool_use_id"))
		if i < 0 {
			r.refuse(path, "`%s` must follow its `server_tool_use` block", kind)
			return
		}
		r.serverCalls = slices.Delete(r.serverCalls, i, i+1)
		for _, result := range block["content"].Array() {
			if result.Get("type").Str == "web_search_result" && result.Get("encrypted_content").Str != digest("source", result.Get("url").Str) {
				r.refuse(path, "Invalid `encrypted_content` in `search_result` block")
			}
		}
	}
}

func (r *messagesReader) source(path string, block fields, mediaTypes string) string {
	kind, source := r.variant(path+".source", block["source"], messagesSources)
	r.oneOf(path+".source.media_type", source["media_type"], mediaTypes)
	if kind == "base64" {
		return "data:" + source.text("media_type") + ";base64," + source.text("data")
	}
	if strings.HasPrefix(source.text("url"), "data:") {
		r.refuse(path+".source.url", "Only HTTPS URLs are supported.")
	}
	return cmp.Or(source.text("url"), source.text("file_id"), source.text("data"))
}

func (r *messagesReader) thinking(f fields) {
	var setting fields
	if f.has("thinking") {
		r.Thinking, setting = r.variant("thinking", f["thinking"], messagesThinking)
		if !r.model.takesThinking(r.Thinking, r.Effort) {
			r.refuse("thinking.type", "%q is not supported for %s with these settings", r.Thinking, r.Model)
		}
	}
	if r.Thinking == "enabled" {
		r.between("thinking.budget_tokens", setting["budget_tokens"], 1024, math.MaxInt32)
		if r.MaxTokens > 0 && setting["budget_tokens"].Int() >= r.MaxTokens {
			r.refuse("max_tokens", "must be greater than `thinking.budget_tokens`")
		}
		if r.forces() {
			r.refuse("tool_choice", "Thinking may not be enabled when tool_choice forces tool use.")
		}
		for i := r.turnStart() + 1; i < len(r.Messages); i++ {
			if r.Messages[i].Role == "assistant" {
				if !strings.HasSuffix(r.opensWith[i], "thinking") {
					r.refuse("messages", "When `thinking` is enabled, a final `assistant` turn must start with a thinking block.")
				}
				break
			}
		}
	}
	if r.model.bindsThinking() && setting["block_binding"].Get("prefix_mismatch_behavior").Str != "drop_block" {
		for i, prefix := range prefixes(r.Request)[:len(r.Messages)] {
			for _, thought := range r.Messages[i].Reasoning {
				if !strings.HasSuffix(thought.Opaque, prefix) {
					r.refuse("messages", "Invalid `signature` in `thinking` block. The block is bound to a different conversation.")
				}
			}
		}
	}
}

func (r *messagesReader) sampling(f fields) {
	r.between("temperature", f["temperature"], 0, 1)
	r.between("top_p", f["top_p"], 0, 1)
	switch {
	case r.model.from(anthropic, 407), r.Header.Get("Anthropic-Version") == "2026-10-21":
		r.absent(f, "temperature top_p top_k", "is not supported for this model or API version.")
	case r.Thinking == "enabled" || r.Thinking == "adaptive":
		r.between("temperature", f["temperature"], 1, 1)
		r.between("top_p", f["top_p"], 0.95, 1)
		r.absent(f, "top_k", "must be unset when thinking is enabled.")
	case r.model.from(anthropic, 401) && f.has("temperature"):
		r.absent(f, "top_p", "`temperature` and `top_p` cannot both be specified for this model.")
	}
}
