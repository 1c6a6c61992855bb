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

	theirs, ours     wire.Pattern // of a usual chunk, as it comes and as it goes
	finished, called bool         // whether a chunk has given a finish reason, and one a call
	held             []rawjson.Object
}

func (r *relay) Skim(event sse.Event) bool {
	text, padding, ok := r.theirs.Match(event.Data)
	if ok = ok && len(r.held) == 0; ok {
		r.turn.Written += int64(len(text.Text()))
		r.b.Raw(r.ours.Before).Raw(string(text)).Raw(r.ours.After).Raw(padding).Raw("\n\n")
	}
	return ok
}

func (r *relay) Read(event sse.Event) (bool, *llm.Error) {
	if event.Data == "" {
		r.b.Raw(event.Raw)
	}
	if event.Data == "" || event.Data == doneData {
		return endOfStream(event, r.turn), nil
	}
	chunk := rawjson.Value(event.Data).Object()
	if chunk == nil {
		return false, notAChunk(event.Data)
	}
	if err := meter(chunk, r.turn); err != nil {
		return false, err
	}
	rename(&chunk, r.view)
	delta := rawjson.Find(string(chunk.Get("choices")), `"delta"`)
	size := outputSize(delta)
	r.turn.Written += int64(size)
	finishes := !rawjson.Find(event.Data, `"finish_reason"`).IsEmpty()
	r.finished = r.finished || finishes
	if finishes || chunk.Get("choices").IsEmpty() && chunk.Get("usage").Given() || len(r.held) > 0 && size == 0 {
		r.held = append(r.held, chunk)
		return false, nil
	}
	// If any are held, another of several answers is still being written.
	if len(r.held) > 0 {
		r.turn.Stop, r.finished = 0, false
	}
	r.release()
	r.called = r.called || !delta.Get("tool_calls").IsEmpty()
	start := len(r.b.B)
	wire.Rewrite(r.b, "", chunk)
	r.learn(event.Data, delta, strings.TrimSpace(rawjson.View(r.b.B[start:])))
	return false, nil
}

// outputSize gives about how many bytes of a delta the model wrote.
func outputSize(delta rawjson.Value) (size int) {
	for name, v := range delta.Members() {
		switch {
		case name == "tool_calls":
			size += len(rawjson.Find(string(v), `"arguments"`).Text()) + len(rawjson.Find(string(v), `"name"`).Text())
		case name != "role":
			size += len(v.Text())
		}
	}
	return size
}

func (r *relay) learn(chunk string, delta rawjson.Value, written string) {
	text := soleMember(delta)
	if text.IsArray() {
		text = rawjson.Find(string(text), `"arguments"`)
	}
	r.theirs, r.ours = wire.NewPattern(chunk, text), wire.NewPattern(written, text)
	if r.ours.Before == "" || isNotable(chunk) {
		r.theirs = wire.Pattern{}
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
	w := newWriter(r.b, r.view)
	if !r.finished && r.called {
		w.finishReason(llm.Called)
	} else if !r.finished {
		w.finishReason(llm.Finished)
	}
	priced := false
	for i := range r.held {
		if usage := r.held[i].Get("usage"); usage.Given() {
			r.held[i].Set("usage", usageNames.Priced(usage, r.turn, bill))
			priced = true
		}
	}
	r.release()
	if !priced && r.view.Request.WantsUsage {
		w.usage(&llm.Answer{Turns: []*llm.Turn{r.turn}, Bill: bill})
	}
	w.done()
}

func (r *relay) Fail(err *llm.Error) { newWriter(r.b, r.view).Fail(err, nil) }
