// Package messages speaks Anthropic's Messages protocol, to clients and to providers.
package messages

import (
	"cmp"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// Codec is the Messages protocol.
type Codec struct{}

var paths = llm.Paths{
	Conversation: "messages", Stop: "stop_sequences", Effort: "output_config.effort",
	Format: "output_config.format", User: "metadata.user_id",
}

// Decode reads the whole request.
func (Codec) Decode(req *llm.Request, history wire.History) (err *llm.Error) {
	req.Paths = &paths
	for i := 0; i < len(req.Fields) && err == nil; i++ {
		switch name, v := req.Fields[i].Name, req.Fields[i].Value; name {
		case "messages", "system":
		case "tools":
			err = wire.DecodeTools(req, readTool)
		case "tool_choice":
			err = readChoice(req, v)
		case "max_tokens":
			req.MaxTokens, err = wire.Count(name, v)
		case "stop_sequences":
			req.Stop = v.AppendElements(nil)
		case "thinking":
			req.Thinks, req.Budget = v.Given() && v.Get("type").Str() != "disabled", v.Get("budget_tokens").Int()
		case "output_config":
			readOutputConfig(req, v)
		case "metadata":
			req.User = v.Get("user_id")
		case "mcp_servers", "container":
			if !v.IsEmpty() {
				req.Refusal = cmp.Or(req.Refusal, "Server tools cannot be used with "+name+".")
			}
			fallthrough
		default:
			wire.Common(req, name, v)
		}
	}
	if err != nil {
		return err
	}
	if req.Fields.Get("thinking").Given() && !req.Thinks {
		req.Effort = "none"
	}
	noteVendorTools(req)
	req.Containers = containerTerms(req)
	return decodeConversation(req, history)
}

// DecodeConversation has nothing left to do.
func (Codec) DecodeConversation(*llm.Request) *llm.Error { return nil }

func readOutputConfig(req *llm.Request, config rawjson.Value) {
	for name, v := range config.Members() {
		switch name {
		case "effort":
			req.Effort = v.Str()
		case "format":
			req.Format = llm.Format{JSON: v.Given(), Schema: v.Get("schema")}
		default:
			req.Local = append(req.Local, "output_config."+name)
		}
	}
}

func readChoice(req *llm.Request, v rawjson.Value) *llm.Error {
	req.Choice.Raw = v
	if v.Get("disable_parallel_tool_use").IsTrue() {
		req.Parallel = "false"
	}
	switch kind := v.Get("type").Str(); {
	case !v.Given():
	case kind == "auto", kind == "none":
		req.Choice.Mode = llm.Mode(kind)
	case kind == "any":
		req.Choice.Mode = llm.Required
	case kind == "tool":
		req.Choice.Mode, req.Choice.Name = llm.Named, v.Get("name").Str()
	case llm.IsServerType(kind):
		req.Choice.Mode, req.Choice.Name, req.Choice.ByType = llm.Named, kind, true
	default:
		return llm.Invalid("tool_choice", `tool_choice must be an object whose type is "auto", "any", "tool", "none" or a server tool's.`)
	}
	return nil
}

func readTool(raw rawjson.Value) llm.Tool {
	var tool llm.Tool
	for name, v := range raw.Members() {
		switch name {
		case "type":
			tool.Type = v.Str()
		case "name":
			tool.Name = v.Str()
		case "description":
			tool.Description = v.Text()
		case "input_schema":
			tool.Schema = v
		case "strict":
			tool.Strict = v
		case "cache_control":
			tool.Cache = v.Or("")
		case "defer_loading": // a translation offers every tool
		default:
			if !v.IsEmpty() {
				tool.Local = append(tool.Local, name)
			}
		}
	}
	switch {
	case tool.Type == "", tool.Type == "custom":
	case hasAnyPrefix(tool.Type, "bash_", "text_editor_", "computer_", "memory_"):
		tool.Kind = llm.Predefined
	case strings.HasPrefix(tool.Type, "web_search_"):
		tool.Kind = llm.HostedSearch
	case strings.HasPrefix(tool.Type, "web_fetch_"):
		tool.Kind = llm.HostedFetch
	default:
		tool.Kind = llm.Hosted
	}
	return tool
}

// noteVendorTools records how Anthropic's own tools bear on the gateway's.
func noteVendorTools(req *llm.Request) {
	for i := range req.Tools {
		switch tool := &req.Tools[i]; {
		case tool.Kind == llm.Predefined:
			req.Refusal = cmp.Or(req.Refusal, "Server tools cannot be used with the Anthropic-defined client tool "+
				wire.Clip(tool.Type)+"; send your own tools as custom tools.")
		case tool.IsHosted():
			req.Refusal = cmp.Or(req.Refusal, "Server tools cannot be used beside another server tool, here "+wire.Clip(tool.Type)+".")
			req.Yields = req.Yields || tool.Kind != llm.Hosted || strings.HasPrefix(tool.Type, "code_execution_")
		}
	}
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	for _, prefix := range prefixes {
		if strings.HasPrefix(s, prefix) {
			return true
		}
	}
	return false
}
