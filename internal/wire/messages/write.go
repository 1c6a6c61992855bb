package messages

import (
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

const emptyText = `{"type":"text","text":""}`

// NewWriter returns a writer of Messages events.
func (Codec) NewWriter(b *rawjson.Buffer, view *wire.View) wire.Writer {
	return &writer{b: b, view: view}
}

// writer opens a text block at its first delta, and leaves it open after its
// part ends, so that text which follows joins it.
type writer struct {
	b    *rawjson.Buffer
	view *wire.View

	blocks   int64 // how many have been opened
	open     bool
	inText   bool
	thinking bool
}

func (w *writer) Start() {
	appendHead(wire.Event(w.b, "message_start").Key("message"), w.view)
	w.b.Raw(`,"content":[],"stop_reason":null,"stop_sequence":null,"usage":{"input_tokens":0,"output_tokens":0}}`)
	wire.EndEvent(w.b)
}

func (w *writer) KeepAlive() { wire.EndEvent(wire.Event(w.b, "ping")) }

// openBlock starts a content_block_start. The caller writes the block, and ends the event.
func (w *writer) openBlock() *rawjson.Buffer {
	w.closeBlock()
	w.blocks, w.open = w.blocks+1, true
	return wire.Event(w.b, "content_block_start").Raw(`,"index":`).Int(w.blocks - 1).Raw(`,"content_block":`)
}

func (w *writer) closeBlock() {
	if w.open {
		wire.EndEvent(wire.Event(w.b, "content_block_stop").Raw(`,"index":`).Int(w.blocks - 1))
	}
	w.open, w.inText, w.thinking = false, false, false
}

// openDelta starts a content_block_delta, up to the value of field.
func (w *writer) openDelta(kind, field string) *rawjson.Buffer {
	b := wire.Event(w.b, "content_block_delta").Raw(`,"index":`).Int(w.blocks - 1)
	return b.Raw(`,"delta":{"type":"`).Raw(kind).Raw(`","`).Raw(field).Raw(`":`)
}

func (w *writer) delta(kind, field string, value rawjson.Value) {
	wire.EndEvent(w.openDelta(kind, field).JSON(value).Raw("}"))
}

func isRedacted(p *llm.Part) bool {
	return p.From == llm.Messages && p.Raw.Get("type") == `"redacted_thinking"`
}

func (w *writer) Begin(p *llm.Part) {
	if p.Kind == llm.Reasoning && !isRedacted(p) {
		wire.EndEvent(w.openBlock().Raw(`{"type":"thinking","thinking":"","signature":""}`))
		w.thinking = true
	} else if p.Kind == llm.Text && p.Apart && w.inText {
		w.Delta(`\n\n`)
	}
}

func (w *writer) Delta(text rawjson.Text) {
	if w.thinking {
		wire.EndEvent(w.openDelta("thinking_delta", "thinking").Text(text).Raw("}"))
		return
	}
	if !w.inText {
		wire.EndEvent(w.openBlock().Raw(emptyText))
		w.inText = true
	}
	wire.EndEvent(w.openDelta("text_delta", "text").Text(text).Raw("}"))
}

func (w *writer) End(p *llm.Part) {
	switch {
	case p.Kind == llm.Text:
		cited := citations(p)
		if cited == nil || !w.inText {
			return
		}
		for _, citation := range cited {
			w.delta("citations_delta", "citation", citation)
		}
	case w.thinking:
		w.delta("signature_delta", "signature", signature(p))
	case p.Kind == llm.Call:
		w.use("tool_use", p.ID, p.Name, p.ArgsObject())
	case p.Kind == llm.ServerWork:
		appendWorkResult(w.openBlock(), p.Work)
		wire.EndEvent(w.b)
	case p.From == llm.Messages:
		wire.EndEvent(w.openBlock().JSON(p.Raw))
	}
	w.closeBlock()
}

// use writes a call. Clients read its input only from deltas.
func (w *writer) use(kind, id, name string, input rawjson.Value) {
	appendUse(w.openBlock(), kind, id, name, "{}")
	wire.EndEvent(w.b)
	w.delta("input_json_delta", "partial_json", rawjson.Quote(string(input)))
	w.closeBlock()
}

func (w *writer) Started(work *llm.Work) {
	if w.view.Narrate {
		w.closeBlock()
		w.Delta(rawjson.Escape(progressMark + work.Progress()))
	}
	w.use("server_tool_use", useID(work), work.Function, workInput(work))
}

func (w *writer) Finish(answer *llm.Answer) {
	w.closeBlock()
	fields := ending(answer)
	// In a stream this one stands beside the delta, not in it.
	edits := fields.Get("context_management")
	fields.Delete("context_management")
	b := wire.Event(w.b, "message_delta").Key("delta").Object(fields).Optional("context_management", edits)
	wire.EndEvent(appendUsage(b.Key("usage"), answer))
	wire.EndEvent(wire.Event(w.b, "message_stop"))
}

func (w *writer) Fail(err *llm.Error, _ *llm.Answer) {
	// After an error with no finished block, Claude Code sends the request again
	// unstreamed. That helps only if it may succeed, or shows an overflow as a 400.
	if !err.Retryable && err.Code != llm.CodeContextLength {
		if w.blocks == 0 {
			wire.EndEvent(w.openBlock().Raw(emptyText))
		}
		w.closeBlock()
	}
	appendErrorEvent(w.b, err, w.view.ID)
}
