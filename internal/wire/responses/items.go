package responses

import (
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// item is the members of an input or output item that the gateway reads.
type item struct {
	raw                                        rawjson.Value
	kind, id, role, callID, name, namespace    string
	content, args, encrypted, tools, summaries rawjson.Value
	phase                                      rawjson.Value
}

// splitItem is small enough to be inlined, which keeps the item off the heap.
func splitItem(raw rawjson.Value) *item {
	it := &item{raw: raw}
	it.split()
	return it
}

func (it *item) split() {
	for name, v := range it.raw.Members() {
		switch name {
		case "type":
			it.kind = v.Str()
		case "id":
			it.id = v.Str()
		case "role":
			it.role = v.Str()
		case "call_id":
			it.callID = v.Str()
		case "name":
			it.name = v.Str()
		case "namespace":
			it.namespace = v.Str()
		case "content", "output":
			it.content = v
		case "arguments", "input", "action":
			it.args = v
		case "encrypted_content":
			it.encrypted = v
		case "tools":
			it.tools = v
		case "summary":
			it.summaries = v
		case "phase":
			it.phase = v
		}
	}
	switch {
	case it.kind == "" && it.role != "":
		it.kind = "message"
	case it.kind == "":
		it.kind = "item_reference"
	}
}

var callStyles = map[string]llm.ToolKind{
	"function_call": llm.Function, "custom_tool_call": llm.Custom, "tool_search_call": llm.ToolSearch,
	"function_call_output": llm.Function, "custom_tool_call_output": llm.Custom, "tool_search_output": llm.ToolSearch,
}

// message gives the item in the neutral form.
func (it *item) message(index int32) llm.Message {
	m := llm.Message{Role: llm.Assistant, Raw: it.raw}
	p := llm.Part{From: llm.Responses, Raw: it.raw, At: llm.Place{Message: index, Block: -1}, ID: it.callID, Name: it.name}
	style, isTool := callStyles[it.kind]
	switch {
	case it.kind == "message":
		m.Role, m.Parts = roleOf(it.role), readContent(it.content, index)
		for i := 0; i < len(m.Parts) && it.phase.Given(); i++ {
			m.Parts[i].Edit().Phase = it.phase
		}
		if len(m.Parts) > 0 {
			m.Parts[0].Apart = true
		}
		return m
	case it.kind == "reasoning":
		p.Kind, p.ID, p.Text, p.Signed = llm.Reasoning, it.id, it.thoughts(), !it.encrypted.IsEmpty()
		m.Changed = wire.Uncarry(it.encrypted.Str(), &p)
	case !isTool || it.callID == "" && style == llm.ToolSearch:
		p.Kind, p.Name = llm.Opaque, it.kind
	case strings.HasSuffix(it.kind, "_output"):
		m.Role, p.Kind, p.Style = llm.User, llm.Result, style
		p.Detail = &llm.Detail{Content: readContent(it.content, index)}
		if style == llm.ToolSearch {
			p.Content = []llm.Part{llm.NewText(loadedTools(it.tools))}
		}
	default:
		p.Kind, p.Style, p.Args = llm.Call, style, it.args
		if style == llm.ToolSearch {
			p.Name = "tool_search"
		}
		if it.namespace != "" {
			p.Detail = &llm.Detail{Namespace: it.namespace}
		}
	}
	m.Parts = []llm.Part{p}
	return m
}

// isLookedUp reports whether a provider would fill in the item from what it has stored under its id.
func (it *item) isLookedUp(m *llm.Message, stores bool) bool {
	if it.id == "" || len(m.Parts) != 1 || m.Changed || it.kind == "message" || it.kind == "item_reference" {
		return false
	}
	if p := &m.Parts[0]; p.Kind != llm.Opaque {
		return p.Kind == llm.Reasoning && !p.Signed && stores
	}
	hasContent := it.args.Given() || it.content.Given() || it.encrypted.Given() || it.raw.Get("result").Given()
	return stores && !it.encrypted.Given() && it.callID == "" || !hasContent
}

func roleOf(role string) llm.Role {
	switch role {
	case "assistant":
		return llm.Assistant
	case "system", "developer":
		return llm.System
	default:
		return llm.User
	}
}

// thoughts gives a reasoning item's summary or, if it has none, its text.
func (it *item) thoughts() rawjson.Text {
	source := it.summaries
	if source.IsEmpty() {
		source = it.content
	}
	if source.IsEmpty() {
		return ""
	}
	return llm.AppendText(rawjson.NewBuffer(len(source)), readContent(source, 0), llm.Text, `\n\n`).Value().Text()
}

func loadedTools(tools rawjson.Value) rawjson.Text {
	text := []byte("These tools are now available:")
	for _, tool := range tools.Elements() {
		text = append(append(text, ' '), tool.Get("name").Text()...)
	}
	return rawjson.Text(text)
}

func readContent(content rawjson.Value, index int32) (parts []llm.Part) {
	if content.IsString() {
		return []llm.Part{{Kind: llm.Text, Text: content.Text(), At: llm.Place{Message: index, Block: -1}}}
	}
	for i, raw := range content.Elements() {
		p := llm.Part{Kind: llm.Opaque, From: llm.Responses, Raw: raw, At: llm.Place{Message: index, Block: int32(i)}}
		for name, v := range raw.Members() {
			switch {
			case !v.Given():
			case name == "type" && p.Kind == llm.Opaque:
				p.Name = v.Str()
			case name == "text", name == "refusal":
				p.Kind, p.Text = llm.Text, v.Text()
			case name == "image_url" && v.IsString():
				p.Kind, p.Detail = llm.Image, &llm.Detail{Media: llm.MediaAt(v.Text())}
				p.Media.Quality = raw.Get("detail")
			case name == "file_data", name == "file_url":
				wire.OpenAIFile(raw, &p)
			case name == "annotations" && !v.IsEmpty():
				p.Edit().Citations = wire.ReadCitations(v)
			}
		}
		parts = append(parts, p)
	}
	return parts
}

func decodeInput(req *llm.Request, history wire.History) *llm.Error {
	list := req.Fields.List("input")
	req.Messages = make([]llm.Message, 0, len(list)+1)
	if instructions := req.Fields.Get("instructions"); !instructions.IsEmpty() {
		req.Messages = append(req.Messages, llm.Message{Role: llm.System, Parts: readContent(instructions, -1), Raw: instructions, Outer: true})
	}
	input := req.Fields.Get("input")
	if input.IsString() {
		raw := `{"role":"user","content":` + input + `}`
		req.Messages = append(req.Messages, llm.Message{Parts: readContent(input, 0), Raw: raw})
		return nil
	}
	if !input.IsArray() && (input.Given() || len(req.Stored) == 0 && !req.Fields.Get("prompt").Given()) {
		return llm.Invalid("input", "input must be a string or an array of items.")
	}
	own := ownItems{req: req, history: history}
	for i, raw := range list {
		if !raw.IsObject() {
			return llm.Invalid(wire.Element("input", i), "input[%d] must be an object.", i)
		}
		it := splitItem(raw)
		if own.take(it, int32(i)) {
			continue
		}
		m := it.message(int32(i))
		for _, tool := range it.tools.Elements() {
			if it.kind == "additional_tools" || it.kind == "tool_search_output" {
				req.ItemTools = append(req.ItemTools, readTool(tool))
			}
		}
		switch it.kind {
		case "additional_tools":
			// Its tools stand for it in any other protocol.
			m.Role, m.Parts = llm.System, nil
		case "item_reference":
			req.Stored = append(req.Stored, llm.Reference{Param: wire.Element("input", i) + ".id", ID: it.id})
			req.Refusal = "Server tools cannot be used with a reference to a stored item."
		}
		if it.isLookedUp(&m, req.Stores) {
			req.Stored = append(req.Stored, llm.Reference{Param: req.Path(m.Parts[0].At, it.kind), ID: it.id, Item: raw})
		}
		req.Messages = append(req.Messages, m)
	}
	return nil
}
