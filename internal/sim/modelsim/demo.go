package modelsim

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// demoTool is a server tool that the demo model knows how to call.
type demoTool struct {
	name      string
	suits     *regexp.Regexp
	fallback  bool // will do for any question, when nothing suits it
	arguments func(question string) object
}

var (
	urlInText   = regexp.MustCompile(`https?://[^\s<>"')]*[^\s<>"').,;:!?]`)
	placeInText = regexp.MustCompile(`\b(?:in|near|around) (\p{Lu}[\p{L}]*(?:,? \p{Lu}[\p{L}]*)*)`)
	aboutTheWeb = anyWord("news|web|articles?|latest|who|docs|documentation")

	// demoTools is in order of preference.
	demoTools = []demoTool{
		{"parallel_extract", urlInText, false, func(q string) object { return object{"urls": []string{urlIn(q)}, "objective": q} }},
		{"web_fetch", urlInText, false, func(q string) object { return object{"url": urlIn(q)} }},
		{"parallel_image_search", anyWord("images?|photos?|pictures?|logos?|look like"), false, objectiveAndQueries},
		{"parallel_place_search", anyWord("near|restaurants?|caf[eé]s?|coffee|shops?|museums?|hotels?|places?"), false, placeQuery},
		{"parallel_decisions", regexp.MustCompile(`(?i)^(will|should)\b|\b(likely|chances?|probability|decide)\b`), false, yesOrNo},
		{"parallel_research", anyWord("research|in depth|why|explain"), false, func(q string) object { return object{"question": q, "effort": "low"} }},
		{"tako_search", anyWord("revenue|inflation|cpi|gdp|rates?|prices?|yield|stock|unemployment|weather|chart"), true, query},
		{"parallel_search", aboutTheWeb, true, objectiveAndQueries},
		{"web_search", aboutTheWeb, true, query},
	}
)

func anyWord(words string) *regexp.Regexp { return regexp.MustCompile(`(?i)\b(` + words + `)\b`) }

func query(q string) object { return object{"query": q} }

func objectiveAndQueries(q string) object {
	return object{"objective": q, "search_queries": []string{clip(q, 80)}}
}

func placeQuery(q string) object {
	location := "San Francisco, CA"
	if match := placeInText.FindStringSubmatch(q); match != nil {
		location = match[1]
	}
	return object{"query": q, "location": location}
}

func yesOrNo(q string) object {
	return object{"state": q, "questions": []object{{"name": "answer", "type": "noul", "instructions": q}}}
}

func urlIn(q string) string { return cmp.Or(urlInText.FindString(q), "https://example.com/") }

// Demo is the model that answers when nothing is scripted. It calls the one
// offered server tool that best suits the question, and then writes an answer
// from the result. The same request always gets the same answer.
func Demo(r *Request) Step {
	question, results := "Hello", []ToolResult(nil)
	for _, m := range r.Messages {
		results = append(results, m.Results...)
		if text := strings.TrimSpace(m.Text); m.Role == "user" && text != "" {
			// Coding agents put their own context ahead of what the person typed.
			question, results = clip(text[strings.LastIndex(text, "\n")+1:], 200), nil
		}
	}
	if t, ok := chooseTool(r, question); ok && (r.forces() || len(results) == 0) {
		return demoCall(t, question)
	}
	if r.Schema != "" {
		return Says(string(marshal(example(gjson.Parse(r.Schema), question))))
	}
	return Says(demoAnswer(question, results))
}

func chooseTool(r *Request, question string) (Tool, bool) {
	best, bestScore := Tool{}, 0
	for _, t := range r.Tools {
		score := 0
		i := slices.IndexFunc(demoTools, func(d demoTool) bool { return d.name == t.Name })
		switch {
		case r.Choice == "none", t.Type != "function" && t.Type != "custom":
		case t.Name == r.Choice:
			return t, true
		case i >= 0 && demoTools[i].suits.MatchString(question):
			score = 300 - i
		case i >= 0 && demoTools[i].fallback:
			score = 200 - i
		case i >= 0:
			score = 100 - i
		case r.Choice == "required", strings.HasPrefix(t.Name, "mcp_") && !strings.HasPrefix(t.Name, "mcp__"):
			score = 1 // the client's own tools act on its machine, so they run only on demand
		}
		if score > bestScore {
			best, bestScore = t, score
		}
	}
	return best, bestScore > 0
}

func demoCall(t Tool, question string) Step {
	if t.Type == "custom" {
		return Answers(CustomCall(t.Name, question).In(t.Namespace))
	}
	arguments := example(gjson.Parse(t.Schema), question)
	if i := slices.IndexFunc(demoTools, func(d demoTool) bool { return d.name == t.Name }); i >= 0 {
		arguments = demoTools[i].arguments(question)
	}
	return Answers(Call(t.Name, string(marshal(arguments))).In(t.Namespace))
}

// example makes a small value that a JSON Schema accepts, using text for its strings.
func example(schema gjson.Result, text string) any {
	if first := schema.Get("enum.0"); first.Exists() {
		return first.Value()
	}
	switch cmp.Or(schema.Get("type").Str, schema.Get("type.0").Str) {
	case "string":
		return text
	case "integer", "number":
		return max(1, schema.Get("minimum").Int())
	case "boolean":
		return true
	case "array":
		return []any{example(schema.Get("items"), text)}
	}
	value := object{}
	properties := schema.Get("properties").Map()
	for _, name := range schema.Get("required").Array() {
		value[name.Str] = example(properties[name.Str], text)
	}
	return value
}

func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
