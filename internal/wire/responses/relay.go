package responses

import (
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

// Stamp gives a relayed response the model's name and its cost. The id stays
// the provider's, since the client may continue from it.
func (Codec) Stamp(reply *rawjson.Object, view *wire.View, turn *llm.Turn, bill llm.Bill) {
	reply.Set("model", rawjson.Quote(view.Request.Model))
	reply.Set("usage", usageNames.Priced(reply.Get("usage"), turn, bill))
}

// NewRelay returns a copier of Responses events.
func (Codec) NewRelay(b *rawjson.Buffer, view *wire.View, turn *llm.Turn) wire.Relay {
	return &relay{b: b, view: view, turn: turn}
}

type relay struct {
	b    *rawjson.Buffer
	view *wire.View
	turn *llm.Turn

	id       string
	events   int64
	last     sse.Event
	response rawjson.Object
}

func (r *relay) Skim(event sse.Event) bool {
	if !strings.HasSuffix(wire.EventType(event), ".delta") {
		return false
	}
	r.turn.Written += int64(len(rawjson.Find(event.Data, `"delta"`).Text()))
	r.events++
	r.b.Raw(event.Raw)
	return true
}

func (r *relay) Read(event sse.Event) (bool, *llm.Error) {
	kind, data := wire.EventType(event), rawjson.Value(event.Data)
	if kind == "response.created" {
		id := data.Get("response").Get("id")
		r.id = strings.Clone(id.Str())
		noteObject(r.turn, id)
	}
	response, err := meterEvent(kind, data, r.turn)
	if response != nil || err != nil {
		r.last, r.response = event, response
		return true, err
	}
	if kind != "" {
		r.events++
	}
	r.b.Raw(event.Raw)
	return false, nil
}

func (r *relay) Finish(bill llm.Bill) {
	Codec{}.Stamp(&r.response, r.view, r.turn, bill)
	data := rawjson.Value(r.last.Data).Object()
	data.SetFunc("response", func(b *rawjson.Buffer) { b.Object(r.response) })
	wire.Rewrite(r.b, wire.EventType(r.last), data)
}

func (r *relay) Fail(err *llm.Error) {
	w := newWriter(r.b, r.view)
	if w.sequence = r.events; r.id == "" {
		w.Start()
	} else {
		w.id = r.id
	}
	w.Fail(err, &llm.Answer{})
}
