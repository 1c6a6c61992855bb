package chat

import (
	"net/http"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

const maxStopSequences = 4

// Path is the chat endpoint.
func (Codec) Path() string { return "/chat/completions" }

// Headers adds the key.
func (Codec) Headers(out, _ http.Header, key string, _ bool) { wire.Bearer(out, key) }

// CanSkipConversation looks for the few things in messages that a relay must change.
func (Codec) CanSkipConversation(req *llm.Request, q *llm.Quirks) bool {
	messages := req.Fields.Get("messages")
	if q.ReasoningRequired || q.ThoughtSignatures || q.KimiCallIDs || q.PlainMessages && rawjson.Mentions(messages, `"cache_control"`) {
		return false
	}
	for _, message := range req.Fields.List("messages") {
		for name, v := range message.Members() {
			if name == "role" && v != `"assistant"` {
				break
			}
			if name == "tako" || name == progressKey || strings.HasPrefix(name, "reasoning") ||
				name == "tool_calls" && isKnown(q) && rawjson.Mentions(v, extraKey) {
				return false
			}
		}
	}
	return true
}

// Encode writes a chat request.
func (Codec) Encode(req *llm.Request, target *wire.Target) rawjson.Pieces {
	fields := wire.Start(req, llm.Chat, target)
	native := req.Protocol == llm.Chat
	e := encoder{req: req, target: target}
	if !wire.Intact(req, llm.Chat) || slices.ContainsFunc(req.Messages, e.misfits) {
		fields.SetFunc("messages", e.conversation)
	}
	wire.SetTools(&fields, req, llm.Chat, appendTool)
	fields.Set("tool_choice", choice(req.Choice))
	if !native {
		translateSettings(&fields, req, target)
	} else if len(req.Tools) == 0 && req.Retooled {
		fields.Delete("parallel_tool_calls")
	}
	if req.Effort != fields.Get("reasoning_effort").Str() {
		fields.Set("reasoning_effort", wire.Word(req.Effort))
	}
	setLimit(&fields, req.MaxTokens, target.Quirks)
	if req.Stream {
		fields.Set("stream_options", fields.Get("stream_options").With("include_usage", "true"))
	}
	return wire.Finish(req, llm.Chat, fields, target.Buffer)
}

// setLimit writes the output limit under the name that the route reads, or else the client's.
func setLimit(fields *rawjson.Object, limit int64, q *llm.Quirks) {
	if limit == 0 {
		return
	}
	name, other := "max_tokens", "max_completion_tokens"
	if q.MaxCompletionTokens || !q.MaxTokensOnly && fields.Get(other).Given() {
		name, other = other, name
	}
	if q.MaxCompletionTokens || q.MaxTokensOnly {
		fields.Delete(other)
	}
	if fields.Get(name).Int() != limit {
		fields.Set(name, rawjson.Number(limit))
	}
}

func translateSettings(fields *rawjson.Object, req *llm.Request, target *wire.Target) {
	wire.SetOpenAISettings(fields, req, target)
	if len(req.Stop) > maxStopSequences {
		target.Dropped.Add(wire.Element(req.Paths.Stop, maxStopSequences))
	}
	fields.Set("stop", wire.List(req.Stop[:min(len(req.Stop), maxStopSequences)]))
	if req.Verbosity.Given() && target.Quirks.PlainMessages {
		fields.Set("verbosity", req.Verbosity)
	} else if req.Verbosity.Given() {
		target.Dropped.Add(req.Paths.Verbosity)
	}
	switch {
	case req.Format.Schema.Given():
		b := rawjson.NewBuffer(len(req.Format.Schema) + 96).Raw(`{"type":"json_schema","json_schema":{`)
		fields.Set("response_format", wire.AppendSchemaFormat(b, req.Format).Raw("}}").Value())
	case req.Format.JSON:
		fields.Set("response_format", `{"type":"json_object"}`)
	}
}

func choice(c llm.Choice) rawjson.Value {
	switch {
	case c.Raw != "":
		return c.Raw
	case c.Mode == llm.Named:
		return `{"type":"function","function":{"name":` + rawjson.Quote(c.Name) + `}}`
	default:
		return wire.Word(string(c.Mode))
	}
}

func appendTool(b *rawjson.Buffer, tool *llm.Tool) {
	wire.AppendFunction(b.Raw(`{"type":"function","function":{`), tool, "parameters")
	if tool.Strict.IsTrue() {
		b.Raw(`,"strict":true`)
	}
	b.Raw("}").Optional("cache_control", tool.Cache).Raw("}")
}
