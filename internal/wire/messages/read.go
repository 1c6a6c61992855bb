package messages

import (
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

// Meter reads a whole reply's usage and stop reason.
func (Codec) Meter(reply rawjson.Object, turn *llm.Turn) *llm.Error {
	if reply.Get("error").Given() {
		return wire.ReadError(0, reply.Value())
	}
	if !reply.Get("content").IsArray() {
		return wire.Unreadable()
	}
	readUsage(reply.Get("usage"), turn)
	noteContainer(reply.Get("container"), turn)
	turn.Counted = turn.Usage.Prompt()+turn.Usage.Output > 0
	turn.Stop = readStop(reply.Get("stop_reason"))
	return nil
}

// ReadWhole reads a whole reply's blocks.
func (Codec) ReadWhole(reply rawjson.Object, turn *llm.Turn) {
	for _, m := range reply {
		switch m.Name {
		case "content":
			for _, block := range m.Value.Elements() {
				turn.Add(readBlock(block, llm.Place{}))
			}
		case "id", "type", "role", "model", "usage":
		default:
			turn.Native.Set(m.Name, m.Value)
		}
	}
}

func readStop(reason rawjson.Value) llm.Stop {
	switch reason.Str() {
	case "max_tokens", "model_context_window_exceeded", "server_timeout":
		return llm.OutOfTokens
	case "refusal", "schema_enforcement_failed":
		return llm.Filtered
	default:
		return llm.Finished
	}
}

// readUsage takes running totals. A count that is null or zero leaves the one known before.
func readUsage(usage rawjson.Value, turn *llm.Turn) {
	u := &turn.Usage
	writes, long := u.CacheWrites(), u.CacheWrite1h
	keep := func(count *int64, v rawjson.Value) {
		if n := wire.Tokens(v); n > 0 {
			*count = n
		}
	}
	var iterations rawjson.Value
	for name, v := range usage.Members() {
		switch name {
		case "input_tokens":
			keep(&u.Input, v)
		case "output_tokens":
			keep(&u.Output, v)
		case "cache_read_input_tokens":
			keep(&u.CacheRead, v)
		case "cache_creation_input_tokens":
			keep(&writes, v)
		case "cache_creation":
			keep(&long, v.Get("ephemeral_1h_input_tokens"))
			writes = max(writes, long+wire.Tokens(v.Get("ephemeral_5m_input_tokens")))
		case "output_tokens_details":
			keep(&u.Reasoning, v.Get("thinking_tokens"))
		case "server_tool_use":
			keep(&u.WebSearches, v.Get("web_search_requests"))
		case "service_tier", "speed":
			if v.IsString() && v != `"standard"` {
				u.ServiceTier = wire.Tier(v)
			}
		case "iterations":
			iterations = v
		}
	}
	u.CacheWrite, u.CacheWrite1h = max(writes-long, 0), long
	if iterations.Given() {
		turn.Aside = llm.Usage{}
	}
	for _, iteration := range iterations.Elements() {
		// These passes are charged for, and are not in the totals.
		if kind := iteration.Get("type").Str(); kind == "compaction" || kind == "advisor" {
			var pass llm.Turn
			readUsage(iteration.With("iterations", ""), &pass)
			turn.Aside.Add(pass.Usage)
		}
	}
}

// meterEvent reads the events that bear on the whole turn.
func meterEvent(kind string, data rawjson.Value, turn *llm.Turn) (done bool, err *llm.Error) {
	switch kind {
	case "message_start":
		readUsage(data.Get("message").Get("usage"), turn)
	case "content_block_start":
		countHosted(data.Get("content_block"), turn)
	case "message_delta":
		usage := data.Get("usage")
		readUsage(usage, turn)
		noteContainer(data.Get("delta").Get("container"), turn)
		turn.Counted = turn.Counted || usage.Given() && turn.Usage.Prompt()+turn.Usage.Output > 0
		if reason := data.Get("delta").Get("stop_reason"); reason.Given() {
			turn.Stop = readStop(reason)
		}
	case "message_stop":
		turn.Stop = max(turn.Stop, llm.Finished)
		return true, nil
	case "error":
		return false, wire.ReadError(0, data)
	}
	return false, nil
}

// NewReader returns a reader of Messages events.
func (Codec) NewReader(turn *llm.Turn) wire.Reader { return &reader{turn: turn} }

type reader struct {
	turn *llm.Turn
	open []*openBlock // several only where a provider interleaves its calls

	usual wire.Pattern
}

type openBlock struct {
	index     rawjson.Value
	fields    rawjson.Object
	written   bool // its text goes to the turn as it comes
	input     []byte
	citations []rawjson.Value
}

func (r *reader) Skim(event sse.Event) bool { return r.usual.Extend(r.turn, event.Data) }

func (r *reader) Read(event sse.Event) (bool, *llm.Error) {
	kind, data := wire.EventType(event), rawjson.Value(event.Data)
	r.usual = wire.Pattern{}
	switch kind {
	case "content_block_start":
		r.start(data.Get("index"), data.Get("content_block"))
	case "content_block_delta":
		r.usual = wire.NewPattern(event.Data, r.delta(r.find(data), data.Get("delta")))
	case "content_block_stop":
		r.stop(r.find(data))
	case "message_delta":
		for _, source := range []rawjson.Value{data.Get("delta"), data} {
			for name, v := range source.Members() {
				if name != "type" && name != "delta" && name != "usage" {
					r.turn.Native.Set(name, v)
				}
			}
		}
	}
	return meterEvent(kind, data, r.turn)
}

// find gives the block that an event is about.
func (r *reader) find(event rawjson.Value) *openBlock {
	if len(r.open) == 0 {
		return &openBlock{}
	}
	for _, block := range r.open[:len(r.open)-1] {
		if block.index == event.Get("index") {
			return block
		}
	}
	return r.open[len(r.open)-1]
}

func (r *reader) start(index, content rawjson.Value) {
	if n := len(r.open); n > 0 && (r.open[n-1].written || r.open[n-1].index == index || n > llm.MaxCalls) {
		r.stop(r.open[n-1])
	}
	block := &openBlock{index: index, fields: content.Object()}
	r.open = append(r.open, block)
	switch name := block.fields.Get("type").Str(); name {
	case "text", "thinking":
		kind := llm.Text
		if name == "thinking" {
			kind = llm.Reasoning
		}
		block.written = true
		r.turn.Begin(llm.Part{Kind: kind, From: llm.Messages})
		r.turn.Write(kind, block.fields.Get(name).Text())
	}
}

// delta adds to a block. If all that it adds is some words, it gives their string.
func (r *reader) delta(block *openBlock, delta rawjson.Value) (words rawjson.Value) {
	members := 0
	for name, v := range delta.Members() {
		switch members++; name {
		case "type":
			members--
		case "text":
			r.turn.Write(llm.Text, v.Text())
			words = v
		case "thinking":
			r.turn.Write(llm.Reasoning, v.Text())
			words = v
		case "partial_json":
			block.input = append(block.input, v.Text()...)
			r.turn.Written += int64(len(v))
		case "citation":
			block.citations = append(block.citations, v)
		default:
			if v.IsString() && block.fields != nil {
				block.fields.Set(name, (block.fields.Get(name).Text() + v.Text()).Quoted())
			}
		}
	}
	if members > 1 || words.IsEmpty() {
		return ""
	}
	return words
}

// stop ends a block, and rebuilds it as a whole reply would have had it.
func (r *reader) stop(block *openBlock) {
	r.open = slices.DeleteFunc(r.open, func(other *openBlock) bool { return other == block })
	fields := block.fields
	switch p := r.turn.Open(); {
	case fields == nil:
	case !block.written:
		streamed := llm.Part{Args: rawjson.Text(block.input).Quoted()}
		hasInput := !streamed.Args.Text().IsBlank()
		if hasInput {
			fields.Set("input", streamed.ArgsObject())
		}
		whole := readBlock(fields.Value(), llm.Place{})
		if whole.Kind == llm.Call && hasInput {
			whole.Args = streamed.Args
		}
		r.turn.Add(whole)
	case p != nil && p.Kind == llm.Reasoning:
		fields.Set("thinking", r.turn.Pending().Quoted())
		p.Raw, p.Signed = fields.Value(), !fields.Get("signature").IsEmpty()
	case p != nil && block.citations != nil:
		fields.Set("text", r.turn.Pending().Quoted())
		fields.Set("citations", wire.List(block.citations))
		p.Raw = fields.Value()
	}
	r.turn.Close()
}

func (r *reader) Close() {
	for len(r.open) > 0 {
		r.stop(r.open[0])
	}
	r.turn.Close()
}
