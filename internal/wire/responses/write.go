package responses

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// NewWriter returns a writer of Responses events.
func (Codec) NewWriter(b *rawjson.Buffer, view *wire.View) wire.Writer { return newWriter(b, view) }

func newWriter(b *rawjson.Buffer, view *wire.View) *writer {
	return &writer{b: b, view: view, id: "resp_" + view.ID}
}

type writer struct {
	b    *rawjson.Buffer // nil when only the items are wanted
	view *wire.View
	id   string

	sequence int64
	output   []rawjson.Value
	running  map[*llm.Work]int // the output index of each call in progress

	// The open text or reasoning item.
	kind    llm.Kind
	itemID  string
	address string // the members that say where its deltas go
	hasPart bool
}

// emit writes an event whose further members, each after its comma, are pieces.
func (w *writer) emit(name string, pieces ...string) {
	if w.b == nil {
		return
	}
	wire.Event(w.b, name).Raw(`,"sequence_number":`).Int(w.sequence)
	for _, piece := range pieces {
		w.b.Raw(piece)
	}
	wire.EndEvent(w.b)
	w.sequence++
}

func (w *writer) emitResponse(name string, answer *llm.Answer, err *llm.Error) {
	w.appendResponse(wire.Event(w.b, name).Raw(`,"sequence_number":`).Int(w.sequence).Key("response"), answer, err)
	wire.EndEvent(w.b)
	w.sequence++
}

func (w *writer) Start() {
	w.emitResponse("response.created", nil, nil)
	w.emitResponse("response.in_progress", nil, nil)
}

// KeepAlive sends an event as well as the comment, since Codex does not count comments.
func (w *writer) KeepAlive() {
	w.b.Raw(wire.KeepAliveComment)
	w.emitResponse("response.in_progress", nil, nil)
}

func (w *writer) add(item rawjson.Value) (index int) {
	w.output = append(w.output, item)
	w.emit("response.output_item.added", `,"output_index":`, strconv.Itoa(len(w.output)-1), `,"item":`, string(item))
	return len(w.output) - 1
}

func (w *writer) done(index int, item rawjson.Value) {
	w.output[index] = item
	w.emit("response.output_item.done", `,"output_index":`, strconv.Itoa(index), `,"item":`, string(item))
}

// newID makes an id for the next item.
func (w *writer) newID(prefix string) string {
	return prefix + strings.ReplaceAll(w.view.ID, "-", "") + strconv.Itoa(len(w.output))
}

// aim makes the next item the one that deltas go to, and gives its id as JSON.
func (w *writer) aim(id, partIndex string) rawjson.Value {
	quoted := rawjson.Quote(id)
	w.itemID, w.address = id, `,"item_id":`+string(quoted)+`,"output_index":`+strconv.Itoa(len(w.output))+partIndex
	return quoted
}

func (w *writer) Begin(p *llm.Part) {
	w.kind, w.hasPart = p.Kind, false
	if p.Kind == llm.Reasoning {
		// A provider's ciphertext is bound to its item's id.
		w.add(`{"id":` + w.aim(cmp.Or(p.ID, w.newID("rs_")), `,"summary_index":0`) + `,"type":"reasoning","summary":[]}`)
		return
	}
	w.add(message(w.aim(w.newID("msg_"), `,"content_index":0`), p, "in_progress", ""))
	w.emit("response.content_part.added", w.address, `,"part":{"type":"output_text","text":"","annotations":[]}`)
}

func message(id rawjson.Value, p *llm.Part, status string, content rawjson.Value) rawjson.Value {
	b := rawjson.NewBuffer(len(content) + 160).Raw(`{"id":`).JSON(id).Raw(`,"type":"message","role":"assistant","status":`).String(status)
	return b.Optional("phase", p.More().Phase).Raw(`,"content":[`).Raw(string(content)).Raw("]}").Value()
}

func (w *writer) Delta(text rawjson.Text) {
	if w.kind == llm.Text {
		w.emit("response.output_text.delta", w.address, `,"delta":"`, string(text), `","logprobs":[]`)
		return
	}
	if !w.hasPart {
		w.hasPart = true
		w.emit("response.reasoning_summary_part.added", w.address, `,"part":{"type":"summary_text","text":""}`)
	}
	w.emit("response.reasoning_summary_text.delta", w.address, `,"delta":"`, string(text), `"`)
}

func (w *writer) End(p *llm.Part) {
	switch {
	case p.Kind == llm.Text:
		w.endText(p)
	case p.Kind == llm.Reasoning && p.From == llm.Responses:
		w.endReasoning(p, p.Raw)
	case p.Kind == llm.Reasoning:
		w.endReasoning(p, reasoning(w.itemID, p.Text, wire.Carry(p)))
	case p.Kind == llm.Call:
		w.call(p)
	case p.Kind == llm.ServerWork:
		w.endWork(p.Work)
	case p.From == llm.Responses && p.At.Block < 0:
		w.done(w.add(p.Raw), p.Raw)
	}
}

func (w *writer) endText(p *llm.Part) {
	part := rawjson.NewBuffer(len(p.Text) + 64).Raw(`{"type":"output_text","text":`).Text(p.Text).Raw(`,"annotations":[`)
	for i, c := range p.More().Citations {
		annotation := wire.AppendCitation(rawjson.NewBuffer(128).Raw(`{"type":"url_citation"`), c).Raw("}").Value()
		w.emit("response.output_text.annotation.added", w.address, `,"annotation_index":`, strconv.Itoa(i), `,"annotation":`, string(annotation))
		part.Next().JSON(annotation)
	}
	part.Raw("]}")
	w.emit("response.output_text.done", w.address, `,"text":"`, string(p.Text), `","logprobs":[]`)
	w.emit("response.content_part.done", w.address, `,"part":`, string(part.Value()))
	w.done(len(w.output)-1, message(rawjson.Quote(w.itemID), p, "completed", part.Value()))
}

func reasoning(id string, summary rawjson.Text, encrypted string) rawjson.Value {
	b := rawjson.NewBuffer(len(summary) + len(encrypted) + 160).Raw(`{"id":`).String(id).Raw(`,"type":"reasoning","summary":[`)
	if summary != "" {
		b.Raw(`{"type":"summary_text","text":`).Text(summary).Raw("}")
	}
	return b.Raw("]").Key("encrypted_content").String(encrypted).Raw("}").Value()
}

func (w *writer) endReasoning(p *llm.Part, item rawjson.Value) {
	if w.hasPart {
		w.emit("response.reasoning_summary_text.done", w.address, `,"text":"`, string(p.Text), `"`)
		w.emit("response.reasoning_summary_part.done", w.address, `,"part":{"type":"summary_text","text":"`, string(p.Text), `"}`)
	}
	w.done(len(w.output)-1, item.Or(reasoning(w.itemID, p.Text, wire.Carried)))
}

// ownReasoning writes a reasoning item that the gateway made.
func (w *writer) ownReasoning(summary rawjson.Text, encrypted string) {
	p := &llm.Part{Kind: llm.Reasoning, Text: summary}
	if w.Begin(p); summary != "" {
		w.Delta(summary)
	}
	w.endReasoning(p, reasoning(w.itemID, summary, encrypted))
}

func (w *writer) call(p *llm.Part) {
	prefix, event, field := "fc_", "response.function_call_arguments", "arguments"
	if p.Style == llm.Custom {
		prefix, event, field = "ctc_", "response.custom_tool_call_input", "input"
	}
	id := w.aim(w.newID(prefix), "")
	item := appendCall(rawjson.NewBuffer(len(p.Args)+192).Raw(`{"id":`).JSON(id).Raw(`,"status":"completed"`), p).Raw("}").Value()
	if p.Style == llm.ToolSearch || w.b == nil {
		w.done(w.add(item), item)
		return
	}
	index := w.add(item.With("status", `"in_progress"`).With(field, `""`))
	args := string(item.Get(field))
	w.emit(event+".delta", w.address, `,"delta":`, args)
	w.emit(event+".done", w.address, `,"name":`, string(rawjson.Quote(p.Name)), `,"`, field, `":`, args)
	w.done(index, item)
}

func (w *writer) Started(work *llm.Work) {
	if w.view.Live && !work.IsWeb() {
		// Codex shows a bold summary as its status, and nothing for an item that it does not know.
		w.ownReasoning(rawjson.Escape("**"+work.Progress()+"**"), progressContent)
	}
	if w.running == nil {
		w.running = map[*llm.Work]int{}
	}
	begun := llm.Work{Tool: work.Tool, Action: work.Action, Ordinal: work.Ordinal}
	w.running[work] = w.add(workItem(w.view, &begun, "in_progress"))
}

func (w *writer) endWork(work *llm.Work) {
	status := "completed"
	if work.Failed {
		status = "failed"
	}
	w.done(w.running[work], workItem(w.view, work, status))
	if w.view.Seal != nil {
		w.ownReasoning("", sealed(w.view, work))
	}
}

func (w *writer) Finish(answer *llm.Answer) {
	if answer.Stop.CutShort() {
		w.emitResponse("response.incomplete", answer, nil)
	} else {
		w.emitResponse("response.completed", answer, nil)
	}
}

func (w *writer) Fail(err *llm.Error, answer *llm.Answer) {
	w.emitResponse("response.failed", answer, err)
}
