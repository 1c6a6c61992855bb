// Package responses speaks OpenAI's Responses protocol, to clients and to providers.
package responses

import (
	"cmp"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// Codec is the Responses protocol.
type Codec struct{ wire.OpenAI }

const encryptedReasoning = "reasoning.encrypted_content"

var (
	usageNames = wire.UsageNames{Input: "input_tokens", Output: "output_tokens"}
	paths      = llm.Paths{
		Conversation: "input", Effort: "reasoning.effort",
		Format: "text.format", User: "user", Verbosity: "text.verbosity",
		ImageQuality: "detail", FormatDescription: "text.format.description",
	}
)

// Decode reads the whole request.
func (Codec) Decode(req *llm.Request, history wire.History) (err *llm.Error) {
	req.Paths, req.Stores = &paths, req.Fields.Get("store") != "false"
	for i := 0; i < len(req.Fields) && err == nil; i++ {
		switch name, v := req.Fields[i].Name, req.Fields[i].Value; name {
		case "input", "instructions":
		case "tools":
			err = wire.DecodeTools(req, readTool)
		case "tool_choice":
			req.Choice, err = wire.OpenAIChoice(v, func(string) rawjson.Value { return v })
		case "max_output_tokens":
			req.MaxTokens, err = wire.Count(name, v)
		case "reasoning":
			readReasoning(req, v)
		case "text":
			req.Format, req.Verbosity = wire.OpenAIFormat(v.Get("format"), v.Get("format")), v.Get("verbosity")
		case "include":
			included := v.Strings()
			req.WantsSealed = slices.Contains(included, encryptedReasoning)
			if slices.ContainsFunc(included, func(s string) bool { return s != encryptedReasoning }) {
				req.Local = append(req.Local, name)
			}
		case "previous_response_id", "conversation", "background":
			err = readStateful(req, name, v)
		default:
			wire.OpenAISetting(req, name, v)
		}
	}
	if err != nil {
		return err
	}
	if err := decodeInput(req, history); err != nil {
		return err
	}
	tools := slices.Concat(req.Tools, req.ItemTools)
	req.Containers = containerTerms(tools)
	for _, tool := range tools {
		if tool.Kind == llm.Hosted {
			req.Refusal = cmp.Or(req.Refusal, "Server tools cannot be used beside the hosted tool "+wire.Clip(tool.Type)+".")
		}
	}
	return nil
}

// DecodeConversation has nothing left to do.
func (Codec) DecodeConversation(*llm.Request) *llm.Error { return nil }

func readStateful(req *llm.Request, name string, v rawjson.Value) *llm.Error {
	if v.IsEmpty() || v == "false" {
		return nil
	}
	req.Refusal = cmp.Or(req.Refusal, "Server tools cannot be used with "+name+".")
	switch {
	case name == "background":
		req.Background = true
	case v.Repeats("id"):
		return llm.Invalid(name, "%s has the field id twice. Send it once.", name)
	default:
		req.Stored = append(req.Stored, llm.Reference{Param: name, ID: v.Get("id").Or(v).Str()})
	}
	return nil
}

func readReasoning(req *llm.Request, reasoning rawjson.Value) {
	for name, v := range reasoning.Members() {
		if name == "effort" {
			req.Effort = v.Str()
		} else if v.Given() {
			req.Local = append(req.Local, "reasoning."+name)
		}
	}
	req.Thinks = req.Effort != "" && req.Effort != "none"
}

func readTool(raw rawjson.Value) llm.Tool {
	tool := llm.Tool{Raw: raw}
	wire.OpenAITool(raw, &tool)
	switch {
	case tool.Type == "function":
	case tool.Type == "custom":
		tool.Kind = llm.Custom
	case tool.Type == "namespace":
		tool.Kind = llm.Namespace
		for _, member := range raw.Get("tools").Elements() {
			// A namespace cannot hold another, which also bounds this recursion.
			if member.Get("type").Str() != "namespace" {
				tool.Members = append(tool.Members, readTool(member))
			}
		}
	case tool.Type == "tool_search" && raw.Get("execution").Str() == "client":
		tool.Kind, tool.Name = llm.ToolSearch, tool.Type
	case tool.Type == "local_shell", tool.Type == "apply_patch":
		tool.Kind = llm.Predefined
	case strings.HasPrefix(tool.Type, "web_search"):
		tool.Kind = llm.HostedSearch
	default:
		tool.Kind = llm.Hosted
	}
	return tool
}
