package wire

import (
	"net/http"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// OpenAISetting reads a top-level field that chat and Responses share, and
// leaves any other to [Common].
func OpenAISetting(req *llm.Request, name string, v rawjson.Value) {
	switch name {
	case "parallel_tool_calls":
		req.Parallel = v
	case "user", "safety_identifier":
		req.User = req.User.Or(v)
	case "service_tier":
		req.ServiceTier = v
	case "prompt_cache_key":
		req.CacheKey = v
	case "stream_options":
		include := v.Get("include_usage")
		req.WantsUsage, req.RefuseUsage = include.IsTrue(), include == "false"
	default:
		Common(req, name, v)
	}
}

// SetOpenAISettings writes what [OpenAISetting] reads, for a translated request.
func SetOpenAISettings(fields *rawjson.Object, req *llm.Request, target *Target) {
	const longestUser = 64
	if len(req.User.Text()) > longestUser {
		target.Dropped.Add(req.Paths.User)
	} else if req.User.IsString() {
		fields.Set("user", req.User)
	}
	if req.ServiceTier.Given() {
		fields.Set("service_tier", req.ServiceTier)
	}
	if req.CacheKey.Given() {
		fields.Set("prompt_cache_key", req.CacheKey)
	}
	if req.Parallel.Given() && len(req.Tools) > 0 {
		fields.Set("parallel_tool_calls", req.Parallel)
	}
}

// OpenAIChoice reads a tool_choice. named gives the object that holds a tool's name.
func OpenAIChoice(v rawjson.Value, named func(kind string) rawjson.Value) (llm.Choice, *llm.Error) {
	choice := llm.Choice{Raw: v}
	kind := v.Get("type").Str()
	switch mode := llm.Mode(v.Str() + kind); {
	case !v.Given():
	case mode == llm.Auto, mode == llm.None, mode == llm.Required:
		choice.Mode = mode
	case kind == "function", kind == "custom":
		choice.Mode, choice.Name = llm.Named, named(kind).Get("name").Str()
		choice.Namespace = v.Get("namespace").Str()
	case kind != "":
		choice.Mode, choice.Name, choice.ByType = llm.Named, kind, true
	default:
		return choice, llm.Invalid("tool_choice", `tool_choice must be "auto", "none", "required" or an object that names a tool.`)
	}
	return choice, nil
}

// OpenAIFormat reads a request for a JSON answer. schema is the object that holds its schema.
func OpenAIFormat(format, schema rawjson.Value) llm.Format {
	if kind := format.Get("type").Str(); kind != "json_schema" {
		return llm.Format{JSON: kind == "json_object"}
	}
	return llm.Format{JSON: true, Name: schema.Get("name"), Description: schema.Get("description"),
		Schema: schema.Get("schema"), Strict: schema.Get("strict")}
}

// AppendSchemaFormat writes the members that name a format's schema.
func AppendSchemaFormat(b *rawjson.Buffer, format llm.Format) *rawjson.Buffer {
	return b.Key("name").JSON(format.Name.Or(`"answer"`)).Optional("description", format.Description).
		Key("schema").JSON(format.Schema).Optional("strict", format.Strict)
}

// OpenAITool reads the members that describe a function or custom tool.
func OpenAITool(description rawjson.Value, tool *llm.Tool) {
	for name, v := range description.Members() {
		switch name {
		case "type":
			tool.Type = v.Str()
		case "name":
			tool.Name = v.Str()
		case "description":
			tool.Description = v.Text()
		case "parameters":
			tool.Schema = v
		case "strict":
			tool.Strict = v
		case "format":
			tool.Grammar = v.Get("grammar").Or(v).Get("definition").Text()
		}
	}
}

// AppendFunction writes a function's name, description and, under key, its schema.
func AppendFunction(b *rawjson.Buffer, tool *llm.Tool, key string) *rawjson.Buffer {
	b.Key("name").String(tool.Name)
	if tool.Description != "" {
		b.Key("description").Text(tool.Description)
	}
	schema := tool.Schema
	if schema.IsEmpty() {
		schema = `{"type":"object","properties":{}}`
	}
	return b.Key(key).JSON(schema)
}

// AppendCitation writes the members of a url_citation.
func AppendCitation(b *rawjson.Buffer, c llm.Citation) *rawjson.Buffer {
	return b.Key("url").String(c.URL).Key("title").String(c.Title).Key("start_index").Int(int64(c.Start)).Key("end_index").Int(int64(c.End))
}

// ReadCitations gives the url_citation annotations of a text.
func ReadCitations(annotations rawjson.Value) (citations []llm.Citation) {
	for _, v := range annotations.Elements() {
		if v.Get("type").Str() == "url_citation" {
			v = v.Get("url_citation").Or(v)
			source := llm.Source{URL: v.Get("url").Str(), Title: v.Get("title").Str()}
			citations = append(citations, llm.Citation{Source: source, Start: int(v.Get("start_index").Int()), End: int(v.Get("end_index").Int())})
		}
	}
	return citations
}

// OpenAIFile reads the members of a file part.
func OpenAIFile(file rawjson.Value, p *llm.Part) {
	media := llm.Media{URL: file.Get("file_url").Text()}
	if data := file.Get("file_data").Text(); data != "" {
		if media = llm.MediaAt(data); media.Base64 == "" {
			media = llm.Media{Type: "application/pdf", Base64: data}
		}
	}
	if media != (llm.Media{}) {
		p.Kind, p.Name, p.Detail = llm.Document, file.Get("filename").Str(), &llm.Detail{Media: media}
	}
}

// AppendOpenAIFile writes the members of an inline file part.
func AppendOpenAIFile(b *rawjson.Buffer, p *llm.Part) *rawjson.Buffer {
	name := p.Name
	if name == "" {
		name = "document.pdf"
	}
	return p.Media.AppendURL(b.Key("filename").String(name).Key("file_data"))
}

// Bearer adds a provider's key, if it has one.
func Bearer(out http.Header, key string) {
	if key != "" {
		out["Authorization"] = []string{"Bearer " + key}
	}
}
