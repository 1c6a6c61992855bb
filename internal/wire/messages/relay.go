package messages

import (
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

// Stamp gives a relayed reply the gateway's id, model name and cost.
func (Codec) Stamp(reply *rawjson.Object, view *wire.View, turn *llm.Turn, bill llm.Bill) {
	rename(reply, view)
	reply.Set("usage", priced(reply.Get("usage"), turn, bill))
}

func rename(message *rawjson.Object, view *wire.View) {
	message.Set("id", rawjson.Quote(idPrefix+view.ID))
	message.Set("model", rawjson.Quote(view.Request.Model))
}

func priced(usage rawjson.Value, turn *llm.Turn, bill llm.Bill) rawjson.Value {
	if turn.Counted && usage.IsObject() {
		return wire.Priced(usage, bill)
	}
	return appendUsage(rawjson.NewBuffer(256), &llm.Answer{Turns: []*llm.Turn{turn}, Bill: bill}).Value()
}

// NewRelay returns a copier of Messages events.
func (Codec) NewRelay(b *rawjson.Buffer, view *wire.View, turn *llm.Turn) wire.Relay {
	return &relay{b: b, view: view, turn: turn}
}

type relay struct {
	b    *rawjson.Buffer
	view *wire.View
	turn *llm.Turn

	held rawjson.Object // the latest message_delta
}

func (r *relay) Skim(event sse.Event) bool {
	const kind, frame = "content_block_delta", len(`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":""}}`)
	if wire.EventType(event) != kind {
		return false
	}
	r.turn.Written += int64(max(len(event.Data)-frame, 1))
	r.pass(kind, event)
	return true
}

func (r *relay) Read(event sse.Event) (bool, *llm.Error) {
	kind, data := wire.EventType(event), rawjson.Value(event.Data)
	done, err := meterEvent(kind, data, r.turn)
	switch {
	case done || err != nil:
	case kind == "message_start":
		message := data.Get("message").Object()
		rename(&message, r.view)
		wire.Rewrite(r.b, kind, data.With("message", message.Value()).Object())
	case kind == "message_delta":
		if r.held != nil {
			wire.Rewrite(r.b, kind, r.held)
		}
		r.held = data.Object()
	default:
		r.pass(kind, event)
	}
	return done, err
}

// pass copies an event, and gives it its name if it came with none.
func (r *relay) pass(kind string, event sse.Event) {
	if event.Name == "" && kind != "" {
		wire.Rewrite(r.b, kind, rawjson.Value(event.Data).Object())
	} else {
		r.b.Raw(event.Raw)
	}
}

func (r *relay) Finish(bill llm.Bill) {
	if r.held == nil {
		r.held = rawjson.Value(`{"type":"message_delta","delta":{"stop_reason":"end_turn","stop_sequence":null}}`).Object()
	}
	r.held.Set("usage", priced(r.held.Get("usage"), r.turn, bill))
	wire.Rewrite(r.b, "message_delta", r.held)
	wire.EndEvent(wire.Event(r.b, "message_stop"))
}

func (r *relay) Fail(err *llm.Error) { appendErrorEvent(r.b, err, r.view.ID) }
