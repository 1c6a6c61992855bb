package modelsim

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"
)

var incompleteReasons = map[Stop]string{StopEnd: "", StopCalls: "", StopLength: "max_output_tokens", StopFilter: "content_filter"}

type responsesEncoder struct {
	*turn
	response object
	sequence int
	items    []object
	item     object   // the one being written
	sources  []Source // what the next text cites
	said     Message  // the turn, for a later request that continues it
}

func (e *responsesEncoder) event(name string, data object) {
	data["sequence_number"] = e.sequence
	e.sequence++
	e.send("response."+name, data)
}

func (e *responsesEncoder) itemEvent(name string, data object) {
	data["item_id"], data["output_index"] = e.item["id"], len(e.items)
	e.event(name, data)
}

func (e *responsesEncoder) begin() {
	r := e.request
	e.items, e.said = []object{}, Message{Role: "assistant"}
	e.response = object{
		"id": e.server.newID("resp"), "object": "response", "created_at": time.Now().Unix(), "model": r.Model,
		"status": "in_progress", "output": e.items, "error": nil, "incomplete_details": nil, "usage": nil,
		"store": r.Get("store").Type != gjson.False, "previous_response_id": nullable(r.Get("previous_response_id").Str),
		"service_tier": cmp.Or(e.usage.Tier, "default"), "parallel_tool_calls": true, "tool_choice": "auto", "tools": []object{},
	}
	if id := conversationID(gjson.ParseBytes(r.Body)); id != "" {
		e.response["conversation"] = object{"id": id}
	}
	e.event("created", object{"response": e.response})
	e.event("in_progress", object{"response": e.response})
}

func outputText(text string, annotations []object) object {
	return object{"type": "output_text", "text": text, "annotations": annotations}
}

func summaryText(text string) object { return object{"type": "summary_text", "text": text} }

// callNames gives a call's item type, the field of its input and the stem of its events.
func callNames(c ToolCall) (kind, field, event string) {
	if c.Custom {
		return "custom_tool_call", "input", "custom_tool_call_input"
	}
	return "function_call", "arguments", "function_call_arguments"
}

func (e *responsesEncoder) open(p Part) {
	switch p.kind {
	case partText:
		e.item = object{"type": "message", "role": "assistant", "status": "in_progress", "content": []object{}}
	case partReasoning, partRedacted:
		// The encrypted content is complete only once the item is done.
		e.item = object{"type": "reasoning", "summary": []object{}, "encrypted_content": "gAAAAA"}
	case partCall:
		kind, field, _ := callNames(p.call)
		e.item = object{"type": kind, "status": "in_progress", "call_id": p.call.ID, "name": p.call.Name, field: ""}
		if p.call.Namespace != "" {
			e.item["namespace"] = p.call.Namespace
		}
	case partSearch:
		e.item = object{"type": "web_search_call", "status": "in_progress"}
	}
	e.item["id"] = e.server.newID(itemIDPrefixes[e.item["type"].(string)])
	e.event("output_item.added", object{"output_index": len(e.items), "item": e.item})
	switch p.kind {
	case partText:
		e.itemEvent("content_part.added", object{"content_index": 0, "part": outputText("", []object{})})
	case partReasoning:
		e.itemEvent("reasoning_summary_part.added", object{"summary_index": 0, "part": summaryText("")})
	}
}

func (e *responsesEncoder) delta(p Part, piece string) {
	switch p.kind {
	case partText:
		e.itemEvent("output_text.delta", object{"content_index": 0, "delta": piece, "logprobs": []object{}})
	case partReasoning:
		e.itemEvent("reasoning_summary_text.delta", object{"summary_index": 0, "delta": piece})
	case partCall:
		_, _, event := callNames(p.call)
		e.itemEvent(event+".delta", object{"delta": piece})
	}
}

func (e *responsesEncoder) close(p Part, all string) {
	switch p.kind {
	case partText:
		part := outputText(all, e.cite(all))
		e.itemEvent("output_text.done", object{"content_index": 0, "text": all, "logprobs": []object{}})
		e.itemEvent("content_part.done", object{"content_index": 0, "part": part})
		e.item["content"] = []object{part}
		e.said.Text = joinLines(e.said.Text, all)
	case partReasoning:
		e.itemEvent("reasoning_summary_text.done", object{"summary_index": 0, "text": all})
		e.itemEvent("reasoning_summary_part.done", object{"summary_index": 0, "part": summaryText(all)})
		e.item["summary"] = []object{summaryText(all)}
	case partCall:
		_, field, event := callNames(p.call)
		e.itemEvent(event+".done", object{field: all})
		e.item[field] = all
		e.said.Calls = append(e.said.Calls, p.call)
	case partSearch:
		for _, stage := range []string{"in_progress", "searching", "completed"} {
			e.itemEvent("web_search_call."+stage, object{})
		}
		e.item["action"], e.sources = object{"type": "search", "query": p.text}, p.sources
	}
	if e.item["type"] == "reasoning" {
		e.item["encrypted_content"] = encryptReasoning(e.item["id"].(string))
	} else {
		e.item["status"] = "completed"
	}
	e.event("output_item.done", object{"output_index": len(e.items), "item": e.item})
	e.items = append(e.items, e.item)
}

func (e *responsesEncoder) cite(text string) []object {
	annotations := []object{}
	for i, s := range e.sources {
		a := object{"type": "url_citation", "url": s.URL, "title": s.Title, "start_index": 0, "end_index": utf8.RuneCountInString(text)}
		e.itemEvent("output_text.annotation.added", object{"content_index": 0, "annotation_index": i, "annotation": a})
		annotations = append(annotations, a)
	}
	e.sources = nil
	return annotations
}

func (e *responsesEncoder) fail(f *failure) {
	e.response["status"], e.response["output"] = "failed", e.items
	e.response["error"] = object{"code": cmp.Or[any](f.openAI()["code"], "invalid_prompt"), "message": f.message}
	e.event("failed", object{"response": e.response})
}

func (e *responsesEncoder) finish() object {
	u := e.usage
	e.response["output"] = e.items
	e.response["usage"] = object{
		"input_tokens": u.prompt(), "output_tokens": u.Output, "total_tokens": u.prompt() + u.Output,
		"input_tokens_details": object{
			"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite + u.CacheWrite1h,
			"cache_write_tokens_details": object{"ttl_30m_tokens": u.CacheWrite, "ttl_12h_tokens": u.CacheWrite1h},
		},
		"output_tokens_details": object{"reasoning_tokens": u.Reasoning},
	}
	status := "completed"
	if reason := e.reason(incompleteReasons); reason != "" {
		status, e.response["incomplete_details"] = "incomplete", object{"reason": reason}
	}
	e.response["status"] = status
	e.store()
	e.event(status, object{"response": e.response})
	return e.response
}

func (e *responsesEncoder) store() {
	kept := &e.server.kept
	conversation := append(slices.Clone(e.request.Messages), e.said)
	if c, ok := e.response["conversation"].(object); ok {
		kept.keep(c["id"].(string), conversation)
	}
	if e.response["store"] == true {
		kept.keep(e.response["id"].(string), conversation)
		for _, item := range e.items {
			kept.keep(item["id"].(string), nil)
		}
	}
}
