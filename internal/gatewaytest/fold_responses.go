package gatewaytest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

var (
	incompleteStops = map[string]modelsim.Stop{"max_output_tokens": modelsim.StopLength, "content_filter": modelsim.StopFilter}
	progressEvent   = regexp.MustCompile(`^(web_search_call\.(in_progress|searching|completed)|output_text\.annotation\.added)$`)

	// streamedFields gives, for the stem of each delta event, the field of its
	// done event, and where the finished item holds the same text.
	streamedFields = map[string][2]string{
		"output_text":             {"text", "content.%d.text"},
		"refusal":                 {"refusal", "content.%d.refusal"},
		"reasoning_text":          {"text", "content.%d.text"},
		"reasoning_summary_text":  {"text", "summary.%d.text"},
		"function_call_arguments": {"arguments", "arguments"},
		"custom_tool_call_input":  {"input", "input"},
	}
)

type responsesFolder struct{}

// streamedItem is an output item between its added and done events.
type streamedItem struct {
	added, done gjson.Result
	openParts   map[string]bool   // by the path of the part in the item
	texts       map[string]string // by path, what the deltas add up to
}

func (responsesFolder) stream(a *Answer, events []Event) object {
	var (
		items    []*streamedItem
		response gjson.Result
		ended    bool
	)
	for i, e := range events {
		require(!ended, "%s follows the end", e.Name)
		require(e.Name == e.Get("type").Str, "event %q holds type %q", e.Name, e.Get("type").Str)
		require((i == 0) == (e.Name == "response.created"), "response.created must come first, and once")
		require(e.Get("sequence_number").Exists() && (i == 0 || e.Get("sequence_number").Int() > events[i-1].Get("sequence_number").Int()),
			"sequence_number is missing or does not rise in %s", e.Data)
		index := int(e.Get("output_index").Int())
		switch name := strings.TrimPrefix(e.Name, "response."); name {
		case "created", "in_progress", "completed", "incomplete", "failed":
			require(i == 0 || e.Get("response.id").Str == response.Get("id").Str, "the response's id changes")
			response, ended = e.Get("response"), name != "created" && name != "in_progress"
			require(!ended || response.Get("status").Str == name, "%s has status %s", e.Name, response.Get("status"))
		case "keepalive":
		case "error":
			a.fail(e.Get("@this"))
			ended = true
		case "output_item.added":
			require(index == len(items), "want output_index %d in %s", len(items), e.Data)
			items = append(items, &streamedItem{added: e.Get("item"), openParts: map[string]bool{}, texts: map[string]string{}})
		default:
			require(e.Get("output_index").Exists() && index < len(items) && !items[index].done.Exists(), "%s is for no open item", e.Name)
			items[index].apply(name, e)
		}
	}
	require(ended, "the stream ends without a terminal event")

	whole := decodeObject(response.Raw)
	output := []any{}
	failed := a.Error != nil || whole["status"] == "failed"
	for _, item := range items {
		require(item.done.Exists() || failed, "an item is never done: %s", item.added.Raw)
		if item.done.Exists() {
			output = append(output, decodeObject(item.done.Raw))
		}
	}
	if failed {
		whole["output"] = output
	}
	require(reflect.DeepEqual(whole["output"], output), "the final output differs from the items that were streamed")
	return whole
}

func (item *streamedItem) apply(name string, e Event) {
	id := cmp.Or(e.Get("item_id").Str, e.Get("item.id").Str)
	require(id == item.added.Get("id").Str, "%s names another item: %q", e.Name, id)
	stem, stage, _ := strings.Cut(name, ".")
	index := e.Get("content_index").Int() + e.Get("summary_index").Int()
	switch stem {
	case "output_item":
		item.finish(e.Get("item"))
	case "content_part", "reasoning_summary_part":
		part := fmt.Sprintf("%s.%d", map[string]string{"content_part": "content", "reasoning_summary_part": "summary"}[stem], index)
		require(item.openParts[part] == (stage == "done"), "%s is out of order", e.Name)
		item.openParts[part] = stage == "added"
	default:
		if progressEvent.MatchString(name) {
			return
		}
		fields, known := streamedFields[stem]
		require(known && (stage == "delta" || stage == "done"), "unknown event %s", e.Name)
		path := fields[1]
		if strings.Contains(path, "%d") {
			path = fmt.Sprintf(path, index)
			require(item.openParts[path[:strings.LastIndex(path, ".")]], "%s is for no open part", e.Name)
		}
		item.texts[path] += e.Get("delta").Str
		require(stage == "delta" || e.Get(fields[0]).Str == item.texts[path], "%s differs from its deltas", e.Name)
	}
}

func (item *streamedItem) finish(done gjson.Result) {
	for part, open := range item.openParts {
		require(!open, "an item is done while its %s is open", part)
	}
	for path, text := range item.texts {
		require(done.Get(path).Str == text, "the item's %s differs from its deltas", path)
	}
	for i, part := range done.Get("content").Array() {
		streamed := item.texts[fmt.Sprintf("content.%d.text", i)]
		require(part.Get("type").Str != "output_text" || part.Get("text").Str == streamed, "a message's text never came as deltas")
	}
	item.done = done
}

func (responsesFolder) read(a *Answer) {
	require(a.Get("object").Str == "response" && a.Get("output").IsArray(), "not a response")
	for _, item := range a.Get("output").Array() {
		switch kind := item.Get("type").Str; {
		case kind == "message":
			a.Text += joinTexts(item.Get("content"))
		case kind == "reasoning":
			require(item.Get("summary").IsArray(), "a reasoning item has no summary, so Codex would drop it")
			a.Reasoning += joinTexts(item.Get("summary")) + joinTexts(item.Get("content"))
		case kind == "function_call", kind == "custom_tool_call":
			a.Calls = append(a.Calls, modelsim.ToolCall{
				ID: item.Get("call_id").Str, Name: item.Get("name").Str, Namespace: item.Get("namespace").Str,
				Arguments: item.Get("arguments").Str + item.Get("input").Str, Custom: kind == "custom_tool_call",
			})
		case strings.HasSuffix(kind, "_call"):
			a.ServerCalls = append(a.ServerCalls, ServerCall{
				Name: strings.TrimSuffix(kind, "_call"), Input: item.Get("action"), Failed: item.Get("status").Str == "failed",
			})
		}
		a.history = append(a.history, json.RawMessage(item.Raw))
	}
	a.cards(a.Get("tako.cards"))
	switch status := a.Get("status").Str; {
	case status == "failed":
		a.fail(a.Get("error"))
	case status == "incomplete":
		a.stopped(a.Get("incomplete_details.reason").Str, incompleteStops)
	case status == "completed" && len(a.Calls) > 0:
		a.Stop = modelsim.StopCalls
	case status == "completed":
		a.Stop = modelsim.StopEnd
	}
	a.openAIUsage("input_tokens", "output_tokens")
	details := a.Get("usage.input_tokens_details")
	require(!details.Exists() || details.Get("cached_tokens").Exists(), "input_tokens_details lacks cached_tokens, so Codex would retry")
}

func joinTexts(parts gjson.Result) string {
	var texts []string
	for _, part := range parts.Array() {
		texts = append(texts, part.Get("text").Str)
	}
	return strings.Join(texts, "")
}
