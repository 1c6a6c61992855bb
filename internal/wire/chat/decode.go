// Package chat speaks OpenAI's chat completions protocol, to clients and to providers.
package chat

import (
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// Codec is the chat protocol.
type Codec struct{ wire.OpenAI }

var (
	usageNames = wire.UsageNames{Input: "prompt_tokens", Output: "completion_tokens"}
	paths      = llm.Paths{
		Conversation: "messages", Stop: "stop", Effort: "reasoning_effort",
		Format: "response_format", User: "user", Verbosity: "verbosity",
		ImageQuality: "image_url.detail", FormatDescription: "response_format.json_schema.description",
	}
)

// Decode reads everything but the messages.
func (Codec) Decode(req *llm.Request, _ wire.History) (err *llm.Error) {
	req.Paths = &paths
	if len(req.Fields.List("messages")) == 0 {
		return llm.Invalid("messages", "messages must be an array of at least one message.")
	}
	for i := 0; i < len(req.Fields) && err == nil; i++ {
		switch name, v := req.Fields[i].Name, req.Fields[i].Value; name {
		case "messages":
		case "tools":
			err = wire.DecodeTools(req, readType)
		case "tool_choice":
			req.Choice, err = wire.OpenAIChoice(v, v.Get)
		case "max_tokens", "max_completion_tokens":
			// -1 is "no limit" to several local servers.
			if v.Given() && v != "-1" && (name != "max_tokens" || !req.Fields.Get("max_completion_tokens").Given()) {
				req.MaxTokens, err = wire.Count(name, v)
			}
		case "n":
			req.Answers, err = wire.Count(name, v)
		case "stop":
			req.Stop = readStop(v)
		case "response_format":
			req.Format = wire.OpenAIFormat(v, v.Get("json_schema"))
		case "reasoning_effort":
			req.Effort = v.Str()
		case "verbosity":
			req.Verbosity = v
		default:
			wire.OpenAISetting(req, name, v)
		}
	}
	if req.Answers > 1 {
		req.Local = append(req.Local, "n")
	}
	req.Thinks = req.Effort != "" && req.Effort != "none"
	return err
}

func readStop(v rawjson.Value) []rawjson.Value {
	if v.IsString() {
		return []rawjson.Value{v}
	}
	return v.AppendElements(nil)
}

// readType reads as much of a tool as a relay needs.
func readType(raw rawjson.Value) llm.Tool {
	tool := llm.Tool{Type: raw.Get("type").Str()}
	switch tool.Type {
	case "function", "":
	case "custom":
		tool.Kind = llm.Custom
	default:
		tool.Kind = llm.Hosted
	}
	return tool
}

func readDescription(tool *llm.Tool) {
	for name, v := range tool.Raw.Members() {
		switch name {
		case "function", "custom":
			wire.OpenAITool(v, tool)
		case "cache_control":
			tool.Cache = v.Or("")
		}
	}
}

// DecodeConversation reads the messages, and the descriptions of the tools.
func (Codec) DecodeConversation(req *llm.Request) *llm.Error {
	if req.Messages != nil {
		return nil
	}
	for i := range req.Tools {
		readDescription(&req.Tools[i])
	}
	list := req.Fields.List("messages")
	req.Messages = make([]llm.Message, 0, len(list))
	for i, raw := range list {
		message, ok := readMessage(req, raw, int32(i))
		if !ok {
			req.Messages = nil
			return llm.Invalid(wire.Element("messages", i)+".role",
				`messages[%d] must be an object whose role is "system", "developer", "user", "assistant" or "tool".`, i)
		}
		req.Messages = append(req.Messages, message)
	}
	return nil
}

func readMessage(req *llm.Request, raw rawjson.Value, index int32) (m llm.Message, ok bool) {
	at := llm.Place{Message: index, Block: -1}
	m.Raw = raw
	var role, content, calls, callID, refusal rawjson.Value
	var thought thought
	for name, v := range raw.Members() {
		switch name {
		case "role":
			role = v
		case "content":
			content = v
		case "tool_calls":
			calls = v
		case "tool_call_id":
			callID = v
		case "refusal":
			refusal = v
		case "tako", progressKey:
			m.Raw, req.Rewrote = m.Raw.With(name, ""), true
		case "annotations":
		default:
			if !thought.read(name, v) {
				req.Unknown(at, name, v)
			}
		}
	}
	if m.Parts = thought.carried(at); m.Parts != nil {
		m.Changed = true
	} else if p, has := thought.part(at); has {
		m.Parts = append(m.Parts, p)
	}
	m.Parts = appendContent(m.Parts, req, content.Or(refusal), index)

	switch role.Str() {
	case "user", "function":
	case "system", "developer":
		m.Role = llm.System
	case "assistant":
		m.Role = llm.Assistant
		for _, call := range calls.Elements() {
			m.Parts = readCall(call).appendTo(m.Parts, at, "")
		}
	case "tool":
		m.Parts = []llm.Part{llm.NewResult(callID.Str(), m.Parts...)}
		m.Parts[0].At = at
	default:
		return m, false
	}
	return m, true
}

func appendContent(parts []llm.Part, req *llm.Request, content rawjson.Value, index int32) []llm.Part {
	if content.IsString() {
		return append(parts, llm.Part{Kind: llm.Text, Text: content.Text(), At: llm.Place{Message: index, Block: -1}})
	}
	for i, raw := range content.Elements() {
		p := llm.Part{Kind: llm.Opaque, From: llm.Chat, Raw: raw, At: llm.Place{Message: index, Block: int32(i)}}
		for name, v := range raw.Members() {
			if !v.Given() {
				continue
			}
			switch name {
			case "type":
				if p.Kind == llm.Opaque {
					p.Name = v.Str()
				}
			case "text", "refusal":
				p.Kind, p.Text = llm.Text, v.Text()
			case "image_url":
				p.Kind, p.Detail = llm.Image, &llm.Detail{Media: llm.MediaAt(v.Get("url").Or(v).Text())}
				p.Media.Quality = v.Get("detail")
			case "file":
				wire.OpenAIFile(v, &p)
			case "cache_control":
				p.Cache = v
			case "input_audio":
			default:
				req.Unknown(p.At, name, v)
			}
		}
		parts = append(parts, p)
	}
	return parts
}
