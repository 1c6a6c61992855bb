package chat

import (
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// progressKey is the member of a delta that shows a call. Clients may fold it into the message that they send back.
const progressKey = "server_tool_call"

var finishReasons = map[llm.Stop]string{
	llm.Finished:    "stop",
	llm.Called:      "tool_calls",
	llm.OutOfTokens: "length",
	llm.Filtered:    "content_filter",
}

func appendHead(b *rawjson.Buffer, view *wire.View, object string) *rawjson.Buffer {
	return b.Raw(`{"id":`).String(view.ID).Key("object").String(object).Key("created").Int(view.Created).Key("model").String(view.Request.Model)
}

// lastTurn gives the parts after the last call that the gateway ran. One chat
// message is one turn, so the reasoning of earlier ones has no place in it.
func lastTurn(parts []llm.Part) []llm.Part {
	for i := len(parts) - 1; i >= 0; i-- {
		if parts[i].Kind == llm.ServerWork {
			return parts[i+1:]
		}
	}
	return parts
}

// AppendAnswer writes a chat.completion.
func (Codec) AppendAnswer(b *rawjson.Buffer, view *wire.View, answer *llm.Answer) {
	appendHead(b, view, "chat.completion").Raw(`,"choices":[{"index":0,"finish_reason":`).String(finishReasons[answer.Stop])
	b.Members(answer.Native(llm.Chat)).Raw(`,"message":{"role":"assistant"`)
	parts := lastTurn(answer.Parts)
	if !appendWords(b, parts) {
		b.Raw(`,"content":null`)
	}
	appendRest(b, parts, answer, callStyle{})
	usageNames.Append(b.Raw(`}}],"usage":`), answer)
	b.Raw("}")
}

// appendWords writes a message's text and reasoning. It reports false if calls stand in for the text.
func appendWords(b *rawjson.Buffer, parts []llm.Part) bool {
	hasContent := llm.HasText(parts, llm.Text) || !(&llm.Message{Parts: parts}).Has(llm.Call)
	if hasContent {
		llm.AppendText(b.Key("content"), parts, llm.Text, "")
	}
	if llm.HasText(parts, llm.Reasoning) {
		llm.AppendText(b.Key("reasoning_content"), parts, llm.Reasoning, `\n\n`)
	}
	return hasContent
}

// appendRest writes what is known only once the answer is finished.
func appendRest(b *rawjson.Buffer, parts []llm.Part, answer *llm.Answer, style callStyle) {
	appendDetails(b, parts)
	appendCalls(b, parts, style)
	appendAnnotations(b, parts)
	wire.AppendCards(b, answer)
}

func appendAnnotations(b *rawjson.Buffer, parts []llm.Part) {
	var annotations []rawjson.Value
	for i := range parts {
		for _, c := range parts[i].More().Citations {
			before := llm.AppendText(rawjson.NewBuffer(0), parts[:i], llm.Text, "").Value()
			offset := utf8.RuneCountInString(before.Str())
			c.Start, c.End = c.Start+offset, c.End+offset
			one := rawjson.NewBuffer(128).Raw(`{"type":"url_citation","url_citation":{`)
			annotations = append(annotations, wire.AppendCitation(one, c).Raw("}}").Value())
		}
	}
	b.Optional("annotations", wire.List(annotations))
}

// NewWriter returns a writer of chunks.
func (Codec) NewWriter(b *rawjson.Buffer, view *wire.View) wire.Writer { return newWriter(b, view) }

func newWriter(b *rawjson.Buffer, view *wire.View) *writer {
	head := appendHead(rawjson.NewBuffer(160).Raw("data: "), view, "chat.completion.chunk").Raw(`,"choices":[`)
	return &writer{b: b, view: view, head: string(head.Value())}
}

// writer sends parts as they come if the view is live, and else all in one chunk at the end.
type writer struct {
	b    *rawjson.Buffer
	view *wire.View
	head string

	greeted bool
	field   string // that the open part's deltas go in
	spoke   bool   // text has been sent
	paused  bool   // and calls have run since
}

func (w *writer) openDelta() *rawjson.Buffer {
	w.b.StartLine().Raw(w.head).Raw(`{"index":0,"delta":{`)
	if !w.greeted {
		w.greeted = true
		w.b.Raw(`"role":"assistant"`)
	}
	return w.b
}

func (w *writer) closeDelta() { wire.EndEvent(w.b.Raw(`},"finish_reason":null}]`)) }

func (w *writer) Start() {
	if w.view.Request.Looping {
		w.KeepAlive()
	}
}

func (w *writer) KeepAlive() { w.b.Raw(wire.KeepAliveComment) }

func (w *writer) Begin(p *llm.Part) {
	w.field = `"content":`
	if p.Kind == llm.Reasoning {
		w.field = `"reasoning_content":`
	} else if w.paused || p.Apart && w.spoke {
		w.paused = false
		w.Delta(`\n\n`)
	}
}

func (w *writer) Delta(text rawjson.Text) {
	if w.view.Live {
		w.openDelta().Next().Raw(w.field).Text(text)
		w.closeDelta()
	}
}

func (w *writer) End(p *llm.Part) {
	w.spoke = w.spoke || p.Kind == llm.Text && !p.Text.IsBlank()
	if p.Kind != llm.ServerWork || !w.view.Live {
		return
	}
	work, status := p.Work, "completed"
	if work.Failed {
		status = "failed"
	}
	w.progress(work, status).Key("result").JSON(work.Result).Key("duration_ms").Int(work.Duration.Milliseconds())
	w.b.Key("cost").Raw(work.Cost.String()).Raw("}")
	w.closeDelta()
}

func (w *writer) Started(work *llm.Work) {
	if w.view.Live {
		w.paused = w.spoke
		w.progress(work, "in_progress").Raw("}")
		w.closeDelta()
	}
}

func (w *writer) progress(work *llm.Work, status string) *rawjson.Buffer {
	b := w.openDelta().Key(progressKey).Raw(`{"id":`).String(work.ID).Key("tool").String(work.Type).Key("name").String(work.Function)
	return b.Key("turn").Int(int64(work.Turn)).Key("status").String(status).Key("subject").String(work.Subject).Key("arguments").JSON(work.Arguments)
}

func (w *writer) Finish(answer *llm.Answer) {
	parts, before, greeted := lastTurn(answer.Parts), len(w.b.B), w.greeted
	empty := len(w.openDelta().B)
	if !w.view.Live {
		appendWords(w.b, parts)
	}
	appendRest(w.b, parts, answer, callStyle{indexed: true})
	if greeted && len(w.b.B) == empty {
		w.b.B = w.b.B[:before]
	} else {
		w.closeDelta()
	}
	w.finishReason(answer.Stop)
	if req := w.view.Request; req.WantsUsage || req.Looping && !req.RefuseUsage {
		w.usage(answer)
	}
	w.done()
}

func (w *writer) finishReason(stop llm.Stop) {
	w.b.StartLine().Raw(w.head).Raw(`{"index":0,"delta":{},"finish_reason":`).String(finishReasons[stop]).Raw("}]}\n\n")
}

func (w *writer) usage(answer *llm.Answer) {
	usageNames.Append(w.b.StartLine().Raw(w.head).Raw(`],"usage":`), answer)
	wire.EndEvent(w.b)
}

func (w *writer) done() { w.b.Raw("data: " + doneData + "\n\n") }

func (w *writer) Fail(err *llm.Error, _ *llm.Answer) {
	w.b.StartLine().Raw(w.head).Raw(`{"index":0,"delta":{},"finish_reason":"error"}],"error":`)
	wire.EndEvent(wire.AppendOpenAIError(w.b, err))
	w.done()
}
