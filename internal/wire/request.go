package wire

import (
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

const (
	maxFields    = 256
	maxModelName = 256
)

// ParseObject splits a request's body, or says what is wrong with its JSON.
func ParseObject(body string) (rawjson.Object, *llm.Error) {
	fields, err := rawjson.Parse(body)
	if err != nil {
		return nil, llm.Invalid("", "The request body is not a valid JSON object: %v.", err)
	}
	return fields, nil
}

// Parse checks a request's JSON and reads the fields that all protocols share.
func Parse(protocol llm.Protocol, body string) (*llm.Request, *llm.Error) {
	body = strings.TrimPrefix(body, "\uFEFF")
	fields, failure := ParseObject(body)
	if failure != nil {
		return nil, failure
	}
	if len(fields) > maxFields {
		return nil, llm.Invalid("", "The request has more than %d top-level fields.", maxFields)
	}
	for i := range fields {
		// Some providers match names in any case, and might read the other one.
		for j := range i {
			if name := fields[i].Name; strings.EqualFold(name, fields[j].Name) {
				return nil, llm.Invalid(Clip(name), "The request has the field %q twice. Send it once.", Clip(name))
			}
		}
	}
	req := &llm.Request{Protocol: protocol, Body: body, Fields: fields}
	// A copy, since the name outlives the request in the ledger and in caches.
	req.Model = strings.Clone(strings.TrimSpace(fields.Get("model").Str()))
	if req.Model == "" || len(req.Model) > maxModelName {
		return nil, llm.Invalid("model", "model must be a model's name, of at most %d bytes. GET /v1/models lists them.", maxModelName)
	}
	if req.Stream, failure = flag("stream", fields.Get("stream")); failure != nil {
		return nil, failure
	}
	provider := fields.Get("provider")
	if provider.Given() && !provider.IsObject() {
		return nil, llm.Invalid("provider", `provider must be an object, such as {"require_parameters": true}.`)
	}
	req.RequireParameters, failure = flag("provider.require_parameters", provider.Get("require_parameters"))
	return req, failure
}

func flag(name string, v rawjson.Value) (bool, *llm.Error) {
	if v.Given() && v != "true" && v != "false" {
		return false, llm.Invalid(name, "%s must be true or false.", name)
	}
	return v.IsTrue(), nil
}

// Clip bounds a name that a client chose, for use in an error.
func Clip(name string) string { return strings.ToValidUTF8(name[:min(len(name), 80)], "") }

// Count reads a whole number that is not negative. An absent one is 0.
func Count(name string, v rawjson.Value) (int64, *llm.Error) {
	if !v.Given() {
		return 0, nil
	}
	if n, err := strconv.ParseFloat(string(v), 64); err != nil || n < 0 || n != float64(v.Int()) {
		return 0, llm.Invalid(name, "%s must be a whole number, and not negative.", name)
	}
	return v.Int(), nil
}

// Element names one element of the array field.
func Element(field string, index int) string { return field + "[" + strconv.Itoa(index) + "]" }

// DecodeTools reads a request's tools with read, and sets the server tools apart.
func DecodeTools(req *llm.Request, read func(rawjson.Value) llm.Tool) *llm.Error {
	if tools := req.Fields.Get("tools"); tools.Given() && !tools.IsArray() {
		return llm.Invalid("tools", "tools must be an array.")
	}
	list := req.Fields.List("tools")
	req.Tools = make([]llm.Tool, 0, len(list)+1)
	for i, raw := range list {
		if !raw.IsObject() {
			return llm.Invalid(Element("tools", i), "tools[%d] must be an object.", i)
		}
		tool := read(raw)
		tool.Index, tool.Raw = i, raw
		if llm.IsServerType(tool.Type) {
			req.ServerTools = append(req.ServerTools, llm.ServerToolEntry{Index: i, Type: tool.Type, Raw: string(raw)})
		} else {
			req.Tools = append(req.Tools, tool)
		}
	}
	return nil
}

// Common reads a top-level field that every protocol spells alike, and notes
// any other as one that cannot be translated.
func Common(req *llm.Request, name string, v rawjson.Value) {
	switch name {
	case "model", "stream", "provider":
	case "temperature":
		req.Temperature = v
	case "top_p":
		req.TopP = v
	case "top_k":
		req.TopK = v
	default:
		if !v.IsEmpty() && v != "false" && (v != "0" || name == "seed") {
			req.Local = append(req.Local, name)
		}
	}
}

// Start gives the fields that an encoder begins with: the client's own if the
// request stays in its protocol, and otherwise only the shared ones.
func Start(req *llm.Request, protocol llm.Protocol, target *Target) rawjson.Object {
	var fields rawjson.Object
	if req.Protocol == protocol {
		fields = slices.Clone(req.Fields)
	}
	if fields.Get("model").Str() != target.Model {
		fields.Set("model", rawjson.Quote(target.Model))
	}
	if req.Stream {
		fields.Set("stream", "true")
	}
	fields.Set("temperature", req.Temperature)
	fields.Set("top_p", req.TopP)
	fields.Set("top_k", req.TopK)

	// At a router, these would run models and tools that the request was not priced for.
	for _, name := range []string{"models", "plugins", "fallbacks"} {
		if fields.Delete(name) {
			target.Dropped.Add(name)
		}
	}
	routing := req.Fields.Get("provider")
	if target.Quirks.ReasoningDetails {
		fields.Set("provider", routing) // OpenRouter reads it too
		return fields
	}
	fields.Delete("provider")
	for name := range routing.Members() {
		if name != "require_parameters" {
			target.Dropped.Add("provider." + name)
		}
	}
	return fields
}

// Finish writes the fields. If they are still the client's, so are the bytes.
func Finish(req *llm.Request, protocol llm.Protocol, fields rawjson.Object, b *rawjson.Buffer) rawjson.Pieces {
	same := func(a, b rawjson.Member) bool { return a.Name == b.Name && a.Value == b.Value }
	if req.Protocol == protocol && slices.EqualFunc(fields, req.Fields, same) {
		return b.Carry(req.Body).Pieces()
	}
	return b.Object(fields).Pieces()
}

// Intact reports whether the conversation can go to protocol as the client wrote it.
func Intact(req *llm.Request, protocol llm.Protocol) bool {
	return req.Protocol == protocol && !req.Rewrote &&
		!slices.ContainsFunc(req.Messages, func(m llm.Message) bool { return !m.Intact() })
}

// SetTools writes the request's tools with write, unless they are as the client sent them.
func SetTools(fields *rawjson.Object, req *llm.Request, protocol llm.Protocol, write func(*rawjson.Buffer, *llm.Tool)) {
	native := req.Protocol == protocol
	switch {
	case native && !req.Looping && !req.Retooled:
	case len(req.Tools) == 0:
		fields.Delete("tools")
	default:
		fields.SetFunc("tools", func(b *rawjson.Buffer) {
			b.Raw("[")
			for i := range req.Tools {
				if tool := &req.Tools[i]; native && tool.Raw != "" {
					b.Next().JSON(tool.Raw)
				} else {
					write(b.Next(), tool)
				}
			}
			b.Raw("]")
		})
	}
}

// List gives values as an array, or nothing if there are none.
func List(values []rawjson.Value) rawjson.Value {
	if len(values) == 0 {
		return ""
	}
	b := rawjson.NewBuffer(64).Raw("[")
	for _, v := range values {
		b.Next().JSON(v)
	}
	return b.Raw("]").Value()
}

// Word gives s as a string, or nothing if it is empty.
func Word(s string) rawjson.Value {
	if s == "" {
		return ""
	}
	return rawjson.Quote(s)
}
