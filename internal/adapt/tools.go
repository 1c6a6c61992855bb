package adapt

import (
	"net/http"
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// customSchema is how a tool that takes free text looks as a function.
const customSchema = `{"type":"object","properties":{"input":{"type":"string","description":"The tool's whole input, as plain text."}},"required":["input"],"additionalProperties":false}`

// RunsHostedWeb reports whether a route can run the search and fetch tools of the client's own vendor.
func RunsHostedWeb(client, route llm.Protocol, quirks *llm.Quirks) bool {
	return client == route && !quirks.NoHostedSearch
}

func (f *fitter) fitTools() *llm.Error {
	losesWeb := !RunsHostedWeb(f.Protocol, f.route.Protocol, f.quirks) && slices.ContainsFunc(f.Tools, llm.Tool.IsHostedWeb)
	if !f.foreign && !losesWeb {
		return nil
	}
	offered := f.Tools
	if f.foreign {
		offered, f.ItemTools = slices.Concat(f.ItemTools, f.Tools), nil
	}
	f.Tools, f.Retooled = make([]llm.Tool, 0, len(offered)), true
	seen := make(map[string]rawjson.Value, len(offered))
	for _, tool := range offered {
		switch {
		case tool.IsHostedWeb(), f.foreign && (tool.IsHosted() || tool.Kind == llm.Predefined):
			f.dropTool(&tool)
		case !f.foreign:
			f.Tools = append(f.Tools, tool)
		case tool.Kind == llm.Namespace:
			for _, member := range tool.Members {
				member.Index = tool.Index
				f.addFunction(tool.Name, member, seen)
			}
		default:
			f.addFunction("", tool, seen)
		}
	}
	if losesWeb && len(f.Tools)+len(f.ItemTools) == 0 {
		// The client would take whatever the model remembers for the result of a search.
		return &llm.Error{
			Status: http.StatusBadRequest, Code: llm.CodeToolUnsupported, Param: "tools",
			Message: "The model " + f.Model + " cannot run this web tool, and the gateway cannot run it in its place: that takes " +
				"a web:search or web:fetch backend, an organization's key and a catalog model. Ask the operator, or use a model that has the tool.",
		}
	}
	return nil
}

func (f *fitter) dropTool(tool *llm.Tool) {
	f.dropped.Add(tool.Path())
	if f.Choice.Names(tool) {
		f.Choice = llm.Choice{}
		f.dropped.Add("tool_choice")
	}
}

// addFunction offers a tool as a plain function, which every protocol has.
func (f *fitter) addFunction(namespace string, tool llm.Tool, seen map[string]rawjson.Value) {
	if tool.Name = flatName(namespace, tool.Name); seen[tool.Name] != "" {
		if seen[tool.Name] != tool.Raw {
			f.dropped.Add(tool.Path())
		}
		return
	}
	seen[tool.Name] = tool.Raw
	if tool.Kind == llm.Custom {
		tool.Schema, tool.Strict = customSchema, ""
		if tool.Grammar != "" {
			tool.Description += `\n\nThe input must follow this grammar:\n` + tool.Grammar
		}
	}
	if tool.Cache != "" && !f.readsMarkers() {
		tool.Cache = ""
		f.dropped.Add(tool.PathOf("cache_control"))
	}
	for _, field := range tool.Local {
		f.dropped.Add(tool.PathOf(field))
	}
	tool.Kind = llm.Function
	f.Tools = append(f.Tools, tool)
}

// fitChoice settles the tool_choice of this turn.
func (f *fitter) fitChoice() {
	if f.foreign {
		f.Choice.Raw = ""
		if f.Choice.ByType {
			f.Choice = llm.Choice{}
			f.dropped.Add("tool_choice")
		} else if f.Choice.Mode == llm.Named {
			f.Choice.Name = flatName(f.Choice.Namespace, f.Choice.Name)
		}
	}
	if f.Choice.Forces() && !f.takesChoice() {
		f.suggestChoice()
	}
	if len(f.Later) > 0 {
		f.Choice = llm.Choice{Mode: f.LaterChoice}
	}
	if f.Choice.Mode == llm.None && f.quirks.IgnoresChoiceNone {
		f.Tools, f.Retooled = nil, true
	}
	if f.Retooled && len(f.Tools)+len(f.ItemTools) == 0 {
		f.Choice = llm.Choice{}
	}
}

// takesChoice reports whether the route can be made to call a tool as asked.
func (f *fitter) takesChoice() bool {
	switch f.quirks.Forcing {
	case llm.ForceNever:
		return false
	case llm.ForceWithoutThinking:
		return !f.foreign && (f.Effort == "none" || f.Fields.Get("thinking").Get("type").Str() == "disabled")
	case llm.ForceRequiredOnly:
		if f.Choice.Mode == llm.Named && len(f.Tools) == 1 {
			f.Choice = llm.Choice{Mode: llm.Required}
		}
		return f.Choice.Mode == llm.Required
	default:
		return !f.Thinks || f.Budget == 0 || !f.to(llm.Messages)
	}
}

// suggestChoice asks in words for what cannot be forced. The words stay for
// every turn of the request, so that its prefix does not change.
func (f *fitter) suggestChoice() {
	words := "Before you answer, call one of your tools."
	if f.Choice.Mode == llm.Named {
		words = "Before you answer, call the " + f.Choice.Name + " tool."
	}
	f.Choice = llm.Choice{Mode: llm.Auto}
	f.dropped.Add("tool_choice")
	f.appendUserText(rawjson.Escape(words))
}
