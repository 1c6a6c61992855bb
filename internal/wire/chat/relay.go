package chat

import (
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

// Stamp gives a relayed reply the gateway's id, model name and cost.
func (Codec) Stamp(reply *rawjson.Object, view *wire.View, turn *llm.Turn, bill llm.Bill) {
	rename(reply, view)
	reply.Set("usage", usageNames.Priced(reply.Get("usage"), turn, bill))
}

func rename(reply *rawjson.Object, view *wire.View) {
	reply.Set("id", rawjson.Quote(view.ID))
	reply.Set("model", rawjson.Quote(view.Request.Model))
}

// NewRelay returns a copier of chunks.
func (Codec) NewRelay(b *rawjson.Buffer, view *wire.View, turn *llm.Turn) wire.Relay {
	return &relay{b: b, view: view, turn: turn}
}

type relay struct {
	b    *rawjson.Buffer
	view *wire.View
	turn *llm.Turn

	// The chunks of a stream start alike, so most are renamed by swapping that start.
	theirs, ours string
	held         []rawjson.Object
}

func (r *relay) Read(event sse.Event) (bool, *llm.Error) {
	if event.Data == "" {
		r.b.Raw(event.Raw)
	}
	if event.Data == "" || event.Data == doneData {
		return endOfStream(event, r.turn), nil
	}
	rest, usual := strings.CutPrefix(event.Data, r.theirs)
	delta := rawjson.Find(rest, `"delta"`)
	if usual = usual && r.theirs != ""; usual || carriesOutput(delta) {
		r.turn.Written += int64(max(len(delta)-len(`{"content":""}`), 0))
	}
	if usual && len(r.held) == 0 && !isNotable(rest) {
		r.b.Raw(r.ours).Raw(rest).Raw("\n\n")
		return false, nil
	}

	chunk := rawjson.Value(event.Data).Object()
	if chunk == nil {
		return false, wire.Unreadable()
	}
	if err := meter(chunk, r.turn); err != nil {
		return false, err
	}
	rename(&chunk, r.view)
	ends := !rawjson.Find(event.Data, `"finish_reason"`).IsEmpty() || chunk.Get("choices").IsEmpty() && chunk.Get("usage").Given()
	if ends || len(r.held) > 0 && !carriesOutput(delta) {
		r.held = append(r.held, chunk)
		return false, nil
	}
	// Another of several answers is still being written.
	r.release()
	start := len(r.b.B)
	wire.Rewrite(r.b, "", chunk)
	r.learnStart(event.Data, string(r.b.B[start:]))
	return false, nil
}

func carriesOutput(delta rawjson.Value) bool {
	for name, v := range delta.Members() {
		if name != "role" && !v.IsEmpty() {
			return true
		}
	}
	return false
}

func (r *relay) learnStart(theirs, ours string) {
	theirStart, theirRest, _ := strings.Cut(theirs, `"choices"`)
	ourStart, ourRest, found := strings.Cut(ours, `"choices"`)
	if found && theirRest+"\n\n" == ourRest && !isNotable(theirStart) {
		r.theirs, r.ours = strings.Clone(theirStart), ourStart
	}
}

// release writes the held chunks, less a usage chunk that only the gateway asked for.
func (r *relay) release() {
	for _, chunk := range r.held {
		if r.view.Request.WantsUsage || !chunk.Get("choices").IsEmpty() {
			wire.Rewrite(r.b, "", chunk)
		}
	}
	r.held = nil
}

func (r *relay) Finish(bill llm.Bill) {
	priced := false
	for i := range r.held {
		if usage := r.held[i].Get("usage"); usage.Given() {
			r.held[i].Set("usage", usageNames.Priced(usage, r.turn, bill))
			priced = true
		}
	}
	r.release()
	w := newWriter(r.b, r.view)
	if !priced && r.view.Request.WantsUsage {
		w.usage(&llm.Answer{Turns: []*llm.Turn{r.turn}, Bill: bill})
	}
	w.done()
}

func (r *relay) Fail(err *llm.Error) { newWriter(r.b, r.view).Fail(err, nil) }
