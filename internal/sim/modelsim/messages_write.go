package modelsim

import (
	"cmp"
	"encoding/json"
)

var messagesReasons = map[Stop]string{StopEnd: "end_turn", StopCalls: "tool_use", StopLength: "max_tokens", StopFilter: "refusal"}

type messagesEncoder struct {
	*turn
	message object
	blocks  []object
	hidden  bool     // thinking is signed but not shown
	sources []Source // what the next text cites
}

func (e *messagesEncoder) begin() {
	e.hidden = e.request.Get("thinking.display").Str == "omitted"
	e.blocks = []object{}
	e.message = object{
		"id": e.server.newID("msg"), "type": "message", "role": "assistant", "model": e.request.Model,
		"content": e.blocks, "stop_reason": nil, "stop_sequence": nil, "usage": e.counts(min(1, e.usage.Output)),
	}
	e.send("message_start", object{"message": e.message})
	e.send("ping", object{})
}

func (e *messagesEncoder) counts(output int64) object {
	u := e.usage
	return object{
		"input_tokens": u.Input, "output_tokens": output, "service_tier": cmp.Or(u.Tier, "standard"),
		"cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite + u.CacheWrite1h,
		"cache_creation": object{"ephemeral_5m_input_tokens": u.CacheWrite, "ephemeral_1h_input_tokens": u.CacheWrite1h},
	}
}

func (e *messagesEncoder) startBlock(block object) {
	e.send("content_block_start", object{"index": len(e.blocks), "content_block": block})
	e.blocks = append(e.blocks, block)
}

func (e *messagesEncoder) blockDelta(kind, field string, value any) {
	e.send("content_block_delta", object{"index": len(e.blocks) - 1, "delta": object{"type": kind, field: value}})
}

func (e *messagesEncoder) stopBlock() {
	e.send("content_block_stop", object{"index": len(e.blocks) - 1})
}

func (e *messagesEncoder) sign(text string) string {
	return signThinking(text, prefixes(e.request)[len(e.request.Messages)])
}

func (e *messagesEncoder) open(p Part) {
	switch p.kind {
	case partText:
		e.startBlock(object{"type": "text", "text": ""})
		e.cite()
	case partReasoning:
		e.startBlock(object{"type": "thinking", "thinking": "", "signature": ""})
	case partRedacted:
		e.startBlock(object{"type": "redacted_thinking", "data": e.sign(redactedText)})
	case partCall:
		e.startBlock(object{"type": "tool_use", "id": p.call.ID, "name": p.call.Name, "input": object{}})
		e.blockDelta("input_json_delta", "partial_json", "")
	case partSearch:
		e.search(p)
	}
}

func (e *messagesEncoder) search(p Part) {
	id, input := e.server.newID("srvtoolu"), object{"query": p.text}
	call := object{"type": "server_tool_use", "id": id, "name": "web_search", "input": object{}}
	e.startBlock(call)
	e.blockDelta("input_json_delta", "partial_json", string(marshal(input)))
	call["input"] = input
	e.stopBlock()
	results := []object{}
	for _, s := range p.sources {
		results = append(results, object{
			"type": "web_search_result", "title": s.Title, "url": s.URL, "encrypted_content": digest("source", s.URL), "page_age": nil,
		})
	}
	e.startBlock(object{"type": "web_search_tool_result", "tool_use_id": id, "content": results})
	e.sources = p.sources
}

func (e *messagesEncoder) cite() {
	var citations []object
	for _, s := range e.sources {
		citation := object{
			"type": "web_search_result_location", "url": s.URL, "title": s.Title,
			"cited_text": s.Title, "encrypted_index": digest("source", s.URL),
		}
		e.blockDelta("citations_delta", "citation", citation)
		citations = append(citations, citation)
		e.blocks[len(e.blocks)-1]["citations"] = citations
	}
	e.sources = nil
}

func (e *messagesEncoder) delta(p Part, piece string) {
	switch {
	case p.kind == partText:
		e.blockDelta("text_delta", "text", piece)
	case p.kind == partCall:
		e.blockDelta("input_json_delta", "partial_json", piece)
	case !e.hidden:
		e.blockDelta("thinking_delta", "thinking", piece)
	}
}

func (e *messagesEncoder) close(p Part, all string) {
	block := e.blocks[len(e.blocks)-1]
	switch p.kind {
	case partText:
		block["text"] = all
	case partReasoning:
		if e.hidden {
			all = ""
		}
		block["thinking"], block["signature"] = all, e.sign(all)
		e.blockDelta("signature_delta", "signature", block["signature"])
	case partCall:
		// A whole answer cannot hold broken arguments, so there they are lost.
		if json.Valid([]byte(all)) {
			block["input"] = json.RawMessage(all)
		}
	}
	e.stopBlock()
}

func (e *messagesEncoder) fail(f *failure) { e.send("error", f.envelope(Messages)) }

func (e *messagesEncoder) finish() object {
	delta := object{"stop_reason": e.reason(messagesReasons), "stop_sequence": nil}
	if e.stop == "stop_sequence" {
		delta["stop_sequence"] = e.request.Get("stop_sequences.0").Str
	}
	if e.request.Get("safeguards").Exists() {
		delta["safeguard_results"] = e.verdicts()
	}
	// The last event leaves the input counts null, as the real one may.
	totals := object{
		"input_tokens": nil, "cache_read_input_tokens": nil, "cache_creation_input_tokens": nil,
		"output_tokens": e.usage.Output,
	}
	usage := e.counts(e.usage.Output)
	for _, u := range []object{totals, usage} {
		u["output_tokens_details"] = object{"thinking_tokens": e.usage.Reasoning}
		if n := e.count(partSearch); n > 0 {
			u["server_tool_use"] = object{"web_search_requests": n, "web_fetch_requests": 0}
		}
	}
	e.send("message_delta", object{"delta": delta, "usage": totals})
	e.send("message_stop", object{})

	for name, value := range delta {
		e.message[name] = value
	}
	e.message["content"], e.message["usage"] = e.blocks, usage
	return e.message
}

// verdicts clears every call. That they are keyed by the call's id is known;
// the shape around them is a guess, and a gateway relays it unread.
func (e *messagesEncoder) verdicts() []object {
	byCall := object{}
	for _, p := range e.parts {
		if p.kind == partCall {
			byCall[p.call.ID] = object{"type": "evaluated", "outcome": "not_flagged"}
		}
	}
	return []object{{"type": "dangerous_tool_use", "status": object{"type": "available", "tool_uses": byCall}}}
}
