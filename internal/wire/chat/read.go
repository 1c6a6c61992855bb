package chat

import (
	"net/http"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

const doneData = "[DONE]"

// Meter reads the usage, the finish reason and any failure of a reply or chunk.
func (Codec) Meter(reply rawjson.Object, turn *llm.Turn) *llm.Error {
	if err := meter(reply, turn); err != nil {
		return err
	}
	if reply.Get("choices").IsEmpty() {
		return wire.Unreadable()
	}
	return nil
}

func meter(reply rawjson.Object, turn *llm.Turn) *llm.Error {
	var usage, reason, failure rawjson.Value
	for name, v := range reply.Get("choices").First().Members() {
		switch name {
		case "usage":
			usage = v
		case "finish_reason":
			reason = v
		case "error":
			failure = v
		}
	}
	if usage = reply.Get("usage").Or(usage); usage.Given() {
		usageNames.Read(usage, turn)
	}
	if tier := reply.Get("service_tier"); tier.IsString() {
		turn.Usage.ServiceTier = wire.Tier(tier)
	}
	if reply.Get("error").Or(failure).IsEmpty() && reply.Get("object") != `"error"` {
		return readStopReason(reason.Str(), turn)
	}
	return wire.ReadError(0, failure.Or(reply.Value()))
}

func readStopReason(reason string, turn *llm.Turn) *llm.Error {
	switch reason {
	case "":
	case "length", "model_context_window_exceeded":
		turn.Stop = llm.OutOfTokens
	case "content_filter", "sensitive":
		turn.Stop = llm.Filtered
	case "error", "network_error", "insufficient_system_resource":
		return &llm.Error{Status: http.StatusBadGateway, Message: "The provider stopped its answer with the reason " + reason + "."}
	default:
		turn.Stop = max(turn.Stop, llm.Finished)
	}
	return nil
}

// ReadWhole reads a whole reply as a stream of one chunk.
func (Codec) ReadWhole(reply rawjson.Object, turn *llm.Turn) {
	r := reader{turn: turn, whole: true}
	first := reply.Get("choices").First()
	r.delta(first.Get("message"))
	r.Close()
	if logprobs := first.Get("logprobs"); logprobs.Given() {
		turn.Native.Set("logprobs", logprobs)
	}
}

// NewReader returns a reader of chunks.
func (Codec) NewReader(turn *llm.Turn) wire.Reader { return &reader{turn: turn} }

type reader struct {
	turn    *llm.Turn
	whole   bool
	usual   wire.Pattern
	calls   []*call
	details []detail
}

func (r *reader) Skim(event sse.Event) bool { return r.usual.Extend(r.turn, event.Data) }

func (r *reader) Read(event sse.Event) (bool, *llm.Error) {
	if event.Data == "" || event.Data == doneData {
		return endOfStream(event, r.turn), nil
	}
	chunk := rawjson.Value(event.Data)
	if !chunk.IsObject() {
		return false, notAChunk(event.Data)
	}
	delta, written := rawjson.Find(event.Data, `"delta"`), r.turn.Written
	r.delta(delta)
	r.usual = wire.Pattern{}
	if isNotable(event.Data) {
		return false, meter(chunk.Object(), r.turn)
	}
	if r.turn.Written > written {
		r.usual = wire.NewPattern(event.Data, soleMember(delta))
	}
	return false, nil
}

// soleMember gives a delta's value, if it has just one besides its role.
func soleMember(delta rawjson.Value) (sole rawjson.Value) {
	for name, v := range delta.Members() {
		switch {
		case name == "role" || v.IsEmpty():
		case sole != "":
			return ""
		default:
			sole = v
		}
	}
	return sole
}

// notAChunk is the failure of data that is not an object, which is how Gemini sends an error.
func notAChunk(data string) *llm.Error {
	if body := rawjson.Value(data); body.First().Get("error").Given() {
		return wire.ReadError(0, body)
	}
	return wire.Unreadable()
}

// endOfStream reports whether event is [DONE], which ends a turn even with no finish reason.
func endOfStream(event sse.Event, turn *llm.Turn) bool {
	if event.Data == doneData && turn.Written > 0 {
		turn.Stop = max(turn.Stop, llm.Finished)
	}
	return event.Data == doneData
}

// isNotable reports whether a chunk may hold more than a delta.
func isNotable(data string) bool {
	return !rawjson.Find(data, `"finish_reason"`).IsEmpty() || rawjson.Find(data, `"usage"`) != "" ||
		rawjson.Mentions(rawjson.Value(data), `"error"`)
}

func (r *reader) delta(delta rawjson.Value) {
	var thought thought
	var text, refusal, calls, annotations rawjson.Value
	for name, v := range delta.Members() {
		switch name {
		case "content":
			text = v
		case "refusal":
			refusal = v
		case "tool_calls":
			calls = v
		case "annotations":
			annotations = v
		default:
			thought.read(name, v)
		}
	}
	if open := r.turn.Open(); thought.text != "" && (open == nil || open.Kind != llm.Reasoning) {
		r.turn.Begin(llm.Part{Kind: llm.Reasoning, From: llm.Chat, Raw: reasoningRaw(r.turn.Provider, thought.field, "")})
	}
	r.turn.Write(llm.Reasoning, thought.text)
	for _, detail := range thought.details.Elements() {
		r.addDetail(detail.Object())
	}
	if !text.IsEmpty() || !refusal.IsEmpty() {
		r.placeDetails()
	}
	r.turn.Write(llm.Text, text.Text()+refusal.Text())
	for _, part := range text.Elements() {
		r.turn.Write(llm.Text, part.Get("text").Text())
	}
	if open := r.turn.Open(); open != nil && !annotations.IsEmpty() {
		detail := open.Edit()
		detail.Citations = append(detail.Citations, wire.ReadCitations(annotations)...)
	}
	for _, piece := range calls.Elements() {
		// One past the limit is enough for the turn to be refused.
		if len(r.calls) <= llm.MaxCalls {
			r.addPiece(readCall(piece))
		}
	}
}

func (r *reader) Close() {
	// Only calls need late details back, and Claude Code takes an answer's last block for the answer.
	if len(r.calls) > 0 || !(&llm.Message{Parts: r.turn.Parts}).Has(llm.Text) {
		r.placeDetails()
	}
	r.turn.Hold()
	for _, c := range r.calls {
		if c.name != "" {
			r.turn.Parts = c.appendTo(r.turn.Parts, llm.Place{}, r.turn.Provider)
		}
	}
}
