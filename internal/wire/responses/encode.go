package responses

import (
	"net/http"
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

const smallestLimit = 16

// codexHeaders change how a provider reads Codex's body, or which cache serves it.
var codexHeaders = []string{"Session-Id", "X-Codex-Beta-Features", "X-Openai-Internal-Codex-Responses-Lite"}

// Path is the Responses endpoint.
func (Codec) Path() string { return "/responses" }

// Headers adds the key and, for a body that stays as Codex wrote it, the headers that go with it.
func (Codec) Headers(out, client http.Header, key string, native bool) {
	wire.Bearer(out, key)
	for _, name := range codexHeaders {
		if values := client[name]; native && values != nil {
			out[name] = values
		}
	}
}

// CanSkipConversation is false, since Decode has read it.
func (Codec) CanSkipConversation(*llm.Request, *llm.Quirks) bool { return false }

// Encode writes a Responses request.
func (Codec) Encode(req *llm.Request, target *wire.Target) rawjson.Pieces {
	fields := wire.Start(req, llm.Responses, target)
	native := req.Protocol == llm.Responses
	if !wire.Intact(req, llm.Responses) {
		fields.SetFunc("input", func(b *rawjson.Buffer) { appendInput(b, req.Messages) })
	}
	wire.SetTools(&fields, req, llm.Responses, appendTool)
	fields.Set("tool_choice", choice(req.Choice))
	if req.MaxTokens != fields.Get("max_output_tokens").Int() {
		fields.Set("max_output_tokens", rawjson.Number(max(req.MaxTokens, smallestLimit)))
	}
	if reasoning := fields.Get("reasoning"); req.Effort != reasoning.Get("effort").Str() {
		fields.Set("reasoning", reasoning.With("effort", wire.Word(req.Effort)))
	}
	if !native {
		translateSettings(&fields, req, target)
	}
	if !native || req.Looping {
		fields.Set("store", "false")
		if efforts := target.Quirks.Efforts; !req.WantsSealed && (efforts == nil || len(efforts) > 0) {
			fields.Set("include", wire.List(append(fields.Get("include").AppendElements(nil), `"`+encryptedReasoning+`"`)))
		}
	}
	return wire.Finish(req, llm.Responses, fields, target.Buffer)
}

func translateSettings(fields *rawjson.Object, req *llm.Request, target *wire.Target) {
	wire.SetOpenAISettings(fields, req, target)
	if len(req.Stop) > 0 {
		target.Dropped.Add(req.Paths.Stop)
	}
	if req.Thinks && req.Effort != "" {
		fields.Set("reasoning", fields.Get("reasoning").With("summary", `"auto"`))
	}
	text := rawjson.NewBuffer(len(req.Format.Schema)+96).Raw("{").Optional("verbosity", req.Verbosity)
	if format := req.Format; format.Schema.Given() {
		format.Strict = format.Strict.Or("false")
		wire.AppendSchemaFormat(text.Key("format").Raw(`{"type":"json_schema"`), format).Raw("}")
	} else if format.JSON {
		text.Key("format").Raw(`{"type":"json_object"}`)
	}
	if value := text.Raw("}").Value(); !value.IsEmpty() {
		fields.Set("text", value)
	}
}

func choice(c llm.Choice) rawjson.Value {
	switch {
	case c.Raw != "":
		return c.Raw
	case c.Mode == llm.Named:
		return `{"type":"function","name":` + rawjson.Quote(c.Name) + `}`
	default:
		return wire.Word(string(c.Mode))
	}
}

// appendTool always says whether a tool is strict, since here silence means that it is.
func appendTool(b *rawjson.Buffer, tool *llm.Tool) {
	wire.AppendFunction(b.Raw(`{"type":"function"`), tool, "parameters").Key("strict").JSON(tool.Strict.Or("false")).Raw("}")
}

var roles = [...]string{llm.User: "user", llm.Assistant: "assistant", llm.System: "developer"}

func appendInput(b *rawjson.Buffer, messages []llm.Message) {
	b.Raw("[")
	for i := range messages {
		switch m := &messages[i]; {
		case m.Outer && m.Raw != "": // still in instructions
		case m.Intact():
			b.Next().JSON(m.Raw)
		default:
			appendItems(b, m)
		}
	}
	b.Raw("]")
}

func standsAlone(p *llm.Part) bool {
	return p.Kind == llm.Reasoning || p.Kind == llm.Call || p.Kind == llm.Result || p.Kind == llm.Opaque && p.At.Block < 0
}

// appendItems writes a message as items: one for each run of content, and one for each other part.
func appendItems(b *rawjson.Buffer, m *llm.Message) {
	for parts := m.Parts; len(parts) > 0; {
		run := 0
		for run < len(parts) && !standsAlone(&parts[run]) && (run == 0 || !parts[run].Apart || m.Role != llm.Assistant) {
			run++
		}
		switch p := &parts[0]; {
		case run > 0 && m.Role == llm.Assistant:
			b.Next().Raw(`{"type":"message","role":"assistant"`).Optional("phase", p.More().Phase).Raw(`,"content":[{"type":"output_text","text":`)
			llm.AppendText(b, parts[:run], llm.Text, "").Raw("}]}")
		case run > 0:
			appendContent(b.Next().Raw(`{"type":"message","role":`).String(roles[m.Role]).Key("content"), parts[:run]).Raw("}")
		case p.From == llm.Responses && p.Raw != "":
			b.Next().JSON(p.Raw)
		case p.Kind == llm.Call:
			appendCall(b.Next().Raw("{"), p).Raw("}")
		case p.Kind == llm.Result:
			appendOutput(b.Next(), p)
		}
		parts = parts[max(run, 1):]
	}
}

// appendCall writes the members of a call's item, in the form that its tool was declared in.
func appendCall(b *rawjson.Buffer, p *llm.Part) *rawjson.Buffer {
	b.Key("call_id").String(p.ID)
	switch p.Style {
	case llm.ToolSearch:
		return b.Raw(`,"type":"tool_search_call","execution":"client","arguments":`).JSON(p.ArgsObject())
	case llm.Custom:
		b.Raw(`,"type":"custom_tool_call","input":`).JSON(p.Args)
	default:
		b.Raw(`,"type":"function_call","arguments":`).JSON(p.ArgsText())
	}
	return b.Key("name").String(p.Name).Optional("namespace", wire.Word(p.More().Namespace))
}

func appendOutput(b *rawjson.Buffer, p *llm.Part) {
	kind := "function_call_output"
	if p.Style == llm.Custom {
		kind = "custom_tool_call_output"
	}
	b.Raw(`{"type":`).String(kind).Key("call_id").String(p.ID).Key("output")
	if slices.ContainsFunc(p.Content, func(p llm.Part) bool { return p.Kind != llm.Text }) {
		appendContent(b, p.Content)
	} else {
		llm.AppendText(b, p.Content, llm.Text, `\n\n`)
	}
	b.Raw("}")
}

func appendContent(b *rawjson.Buffer, parts []llm.Part) *rawjson.Buffer {
	b.Raw("[")
	for i := range parts {
		switch p := &parts[i]; {
		case p.From == llm.Responses && p.Raw != "":
			b.Next().JSON(p.Raw)
		case p.Kind == llm.Text:
			b.Next().Raw(`{"type":"input_text","text":`).Text(p.Text).Raw("}")
		case p.Kind == llm.Image:
			p.Media.AppendURL(b.Next().Raw(`{"type":"input_image","image_url":`)).Key("detail").JSON(p.Media.Quality.Or(`"auto"`)).Raw("}")
		case p.Kind == llm.Document && p.Media.Base64 == "":
			b.Next().Raw(`{"type":"input_file","file_url":`).Text(p.Media.URL).Raw("}")
		case p.Kind == llm.Document:
			wire.AppendOpenAIFile(b.Next().Raw(`{"type":"input_file"`), p).Raw("}")
		}
	}
	return b.Raw("]")
}
