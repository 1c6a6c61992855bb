package messages

import (
	"net/http"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

const (
	apiVersion  = "2023-06-01"
	bindingBeta = "thinking-binding-controls-2026-08-01"
)

// Path is the Messages endpoint.
func (Codec) Path() string { return "/messages" }

// Headers adds the key and the version that the body was written for.
func (Codec) Headers(out, client http.Header, key string, native bool) {
	if key != "" {
		out["X-Api-Key"] = []string{key}
	}
	out["Anthropic-Version"] = []string{apiVersion}
	if version := client["Anthropic-Version"]; native && version != nil {
		out["Anthropic-Version"] = version
	}
}

// CanSkipConversation is false, since Decode has read it.
func (Codec) CanSkipConversation(*llm.Request, *llm.Quirks) bool { return false }

// Encode writes a Messages request.
func (Codec) Encode(req *llm.Request, target *wire.Target) rawjson.Pieces {
	fields := wire.Start(req, llm.Messages, target)
	native := req.Protocol == llm.Messages
	if req.MaxTokens != fields.Get("max_tokens").Int() {
		fields.Set("max_tokens", rawjson.Number(req.MaxTokens))
	}
	if !wire.Intact(req, llm.Messages) {
		setConversation(&fields, req.Messages)
	}
	wire.SetTools(&fields, req, llm.Messages, appendTool)
	fields.Set("tool_choice", choice(req))
	if !native {
		translateSettings(&fields, req, target)
	}
	setThinking(&fields, req, target)
	return wire.Finish(req, llm.Messages, fields, target.Buffer)
}

func setConversation(fields *rawjson.Object, messages []llm.Message) {
	switch {
	case len(messages) == 0 || !messages[0].Outer:
		fields.Delete("system")
	case messages[0].Intact():
		messages = messages[1:]
	default:
		system := messages[0].Parts
		fields.SetFunc("system", func(b *rawjson.Buffer) { appendBlocks(b, system) })
		messages = messages[1:]
	}
	fields.SetFunc("messages", func(b *rawjson.Buffer) {
		b.Raw("[")
		for i := range messages {
			appendMessage(b.Next(), &messages[i])
		}
		b.Raw("]")
	})
}

var roles = [...]string{llm.User: "user", llm.Assistant: "assistant", llm.System: "system"}

func appendMessage(b *rawjson.Buffer, m *llm.Message) {
	if m.Intact() {
		b.JSON(m.Raw)
		return
	}
	others := m.Raw.Object()
	others.Delete("role")
	others.Delete("content")
	appendBlocks(b.Raw(`{"role":`).String(roles[m.Role]).Key("content"), m.Parts)
	b.Members(others).Raw("}")
}

func appendTool(b *rawjson.Buffer, tool *llm.Tool) {
	typed := *tool
	if !typed.Schema.IsEmpty() && typed.Schema.Get("type") == "" {
		typed.Schema = typed.Schema.With("type", `"object"`)
	}
	wire.AppendFunction(b.Raw("{"), &typed, "input_schema")
	if tool.Strict.IsTrue() {
		b.Raw(`,"strict":true`)
	}
	b.Optional("cache_control", tool.Cache).Raw("}")
}

func choice(req *llm.Request) rawjson.Value {
	c, serial := req.Choice, req.Parallel == "false" && len(req.Tools) > 0
	if c.Raw != "" || c.Mode == "" && !serial {
		return c.Raw
	}
	b := rawjson.NewBuffer(96)
	switch c.Mode {
	case llm.None:
		return `{"type":"none"}`
	case llm.Required:
		b.Raw(`{"type":"any"`)
	case llm.Named:
		b.Raw(`{"type":"tool","name":`).String(c.Name)
	default:
		b.Raw(`{"type":"auto"`)
	}
	if serial {
		b.Raw(`,"disable_parallel_tool_use":true`)
	}
	return b.Raw("}").Value()
}

func translateSettings(fields *rawjson.Object, req *llm.Request, target *wire.Target) {
	var stop []rawjson.Value
	for i, sequence := range req.Stop {
		switch {
		case !sequence.Text().IsBlank():
			stop = append(stop, sequence)
		case len(req.Stop) == 1:
			target.Dropped.Add(req.Paths.Stop)
		default:
			target.Dropped.Add(wire.Element(req.Paths.Stop, i))
		}
	}
	fields.Set("stop_sequences", wire.List(stop))
	if req.User.IsString() {
		fields.Set("metadata", `{"user_id":`+req.User+`}`)
	}
	if req.Format.Schema.Given() {
		fields.Set("output_config", `{"format":{"type":"json_schema","schema":`+req.Format.Schema+`}}`)
	} else if req.Format.JSON {
		target.Dropped.Add(req.Paths.Format)
	}
	for _, setting := range []struct {
		path  string
		value rawjson.Value
	}{
		{"service_tier", req.ServiceTier}, {"prompt_cache_key", req.CacheKey},
		{req.Paths.Verbosity, req.Verbosity}, {req.Paths.FormatDescription, req.Format.Description},
	} {
		if setting.value.Given() {
			target.Dropped.Add(setting.path)
		}
	}
	if req.Temperature.Float() > 1 {
		fields.Set("temperature", "1")
	}
	if req.Temperature.Given() && req.TopP.Given() && target.Quirks.Claude {
		fields.Delete("top_p")
		target.Dropped.Add("top_p")
	}
}

// setThinking writes the thinking and effort that the request has been fitted
// to. A client's own setting stays as it is while it still says the same.
func setThinking(fields *rawjson.Object, req *llm.Request, target *wire.Target) {
	thinking := fields.Get("thinking")
	switch kind := thinking.Get("type").Str(); {
	case req.Thinks && req.Budget > 0:
		if req.Budget != thinking.Get("budget_tokens").Int() {
			thinking = `{"type":"enabled","budget_tokens":` + rawjson.Number(req.Budget) + `}`
		}
	case req.Thinks && (kind == "" || kind == "enabled"):
		thinking = `{"type":"adaptive"}`
	case !req.Thinks && req.Effort == "none" && kind != "disabled":
		thinking = `{"type":"disabled"}`
	case !req.Thinks && req.Effort != "none" && kind != "":
		thinking = ""
		// Its edits would clear thinking, which is refused when there is none.
		if rawjson.Mentions(fields.Get("context_management"), "clear_thinking") {
			fields.Delete("context_management")
			target.Dropped.Add("context_management")
		}
	}
	thinks := req.Thinks || thinking == "" && target.Quirks.Thinking == llm.ThinkAlways
	if target.Quirks.BoundThinking && thinks && (req.Rewrote || req.Protocol != llm.Messages) && req.HasReasoning() {
		// Spent tools are withdrawn and search blocks rewritten, which breaks the signatures before them.
		thinking = thinking.Or(`{"type":"adaptive"}`).With("block_binding", `{"prefix_mismatch_behavior":"drop_block"}`)
		target.Beta = bindingBeta
	}
	fields.Set("thinking", thinking)

	if config := fields.Get("output_config"); req.Effort != "none" && req.Effort != config.Get("effort").Str() {
		if config = config.With("effort", wire.Word(req.Effort)); config.IsEmpty() {
			config = ""
		}
		fields.Set("output_config", config)
	}
}
