package modelsim

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// encoder writes one turn in one protocol. It builds the whole answer as it
// goes, and sends events too when the request is streamed.
type encoder interface {
	begin()
	open(Part)
	delta(p Part, piece string)
	close(p Part, all string)
	fail(*failure)
	finish() object
}

// turn plays a step.
type turn struct {
	server  *Server
	w       http.ResponseWriter
	request *Request
	model   model
	parts   []Part
	stop    Stop
	usage   Usage
}

func (s *Server) newTurn(w http.ResponseWriter, r *Request, step Step) *turn {
	t := &turn{server: s, w: w, request: r, model: modelNamed(r.Model), parts: slices.Clone(step.Parts), stop: step.Stop}
	calls := 0
	for i := range t.parts {
		if p := &t.parts[i]; p.kind == partCall {
			if p.call.ID == "" {
				p.call.ID = t.newCallID(p.call.Name, calls)
			}
			calls++
		}
	}
	// With a thinking budget Claude always thinks first, and later insists on it.
	if r.Protocol == Messages && r.Thinking == "enabled" && calls > 0 && t.count(partReasoning)+t.count(partRedacted) == 0 {
		t.parts = slices.Insert(t.parts, 0, Reasoning("A tool will help."))
	}
	switch {
	case t.stop == "" && calls > 0:
		t.stop = StopCalls
	case t.stop == "":
		t.stop = StopEnd
	}
	if step.Usage != nil {
		t.usage = *step.Usage
	} else {
		t.usage = estimate(r, t.parts)
	}
	return t
}

func (t *turn) newCallID(name string, index int) string {
	switch {
	case t.request.Protocol == Messages:
		return t.server.newID("toolu")
	case t.request.Protocol == Chat && t.model.vendor == kimi:
		return fmt.Sprintf("functions.%s:%d", name, index)
	}
	return t.server.newID("call")
}

func (t *turn) count(kind partKind) (n int) {
	for _, p := range t.parts {
		if p.kind == kind {
			n++
		}
	}
	return n
}

// reason is the turn's stop reason in a protocol's words.
func (t *turn) reason(names map[Stop]string) string {
	if name, ok := names[t.stop]; ok {
		return name
	}
	return string(t.stop)
}

func (t *turn) encoder() encoder {
	switch t.request.Protocol {
	case Messages:
		return &messagesEncoder{turn: t}
	case Responses:
		return &responsesEncoder{turn: t}
	}
	return &chatEncoder{turn: t}
}

func (t *turn) play(ctx context.Context) {
	if t.request.Stream {
		t.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	}
	e := t.encoder()
	e.begin()
	var (
		current *Part
		all     strings.Builder
	)
	closeCurrent := func() {
		if current != nil {
			e.close(*current, all.String())
			all.Reset()
		}
	}
	for i, p := range t.parts {
		if p.isEvent() {
			if !t.happen(ctx, e, p) {
				return
			}
			continue
		}
		if resumes := current != nil && current.kind == p.kind && p.kind <= partReasoning && t.parts[i-1].isEvent(); !resumes {
			closeCurrent()
			current = &p
			e.open(p)
		}
		for _, piece := range t.pieces(p) {
			all.WriteString(piece)
			e.delta(p, piece)
			if t.request.Stream && !sleep(ctx, t.server.options.WordDelay) {
				t.request.canceled = true
				return
			}
		}
	}
	closeCurrent()
	if whole := e.finish(); !t.request.Stream {
		writeJSON(t.w, http.StatusOK, whole)
	}
}

// happen carries out an event, and reports whether the turn goes on.
func (t *turn) happen(ctx context.Context, e encoder, p Part) bool {
	switch p.kind {
	case partPause:
		sleep(ctx, p.pause)
	case partGate:
		select {
		case <-p.gate:
		case <-ctx.Done():
		}
	case partError:
		if t.request.Stream {
			e.fail(p.failure)
		} else {
			writeJSON(t.w, http.StatusOK, p.failure.envelope(t.request.Protocol))
		}
		return false
	default:
		if !t.request.Stream {
			whole := marshal(e.finish())
			t.w.Header().Set("Content-Type", "application/json")
			t.write(whole[:len(whole)/2])
		}
		if p.kind == partCut {
			panic(http.ErrAbortHandler)
		}
		return false
	}
	t.request.canceled = ctx.Err() != nil
	return !t.request.canceled
}

// pieces splits a part as a model would stream it.
func (t *turn) pieces(p Part) []string {
	var pieces []string
	switch p.kind {
	case partText, partReasoning:
		pieces = slices.DeleteFunc(strings.SplitAfter(p.text, " "), func(s string) bool { return s == "" })
	case partCall:
		arguments := p.call.Arguments
		if p.call.Custom && t.request.Protocol == Messages {
			arguments = string(marshal(object{"input": arguments}))
		}
		for chunk := range slices.Chunk([]rune(arguments), 12) {
			pieces = append(pieces, string(chunk))
		}
	}
	return pieces
}

// send writes one server-sent event, if the request is streamed.
func (t *turn) send(name string, data object) {
	if !t.request.Stream {
		return
	}
	if name != "" {
		data["type"] = name
		name = "event: " + name + "\n"
	}
	t.write(fmt.Appendf(nil, "%sdata: %s\n\n", name, marshal(data)))
}

func (t *turn) write(data []byte) {
	// A failed write cancels the request's context, which ends the turn.
	_, _ = t.w.Write(data)
	_ = http.NewResponseController(t.w).Flush()
}

func tokens(text string) int64 { return int64(len(text)+3) / 4 }

func promptTokens(r *Request) int64 {
	const perMessage, perImage = 4, 800
	n := tokens(strings.Join(r.Transcript(), "")) + int64(perMessage*len(r.Messages)+perImage*len(r.Images()))
	for _, t := range r.Tools {
		n += tokens(t.Name + t.Description + t.Schema)
	}
	return n
}

func estimate(r *Request, parts []Part) Usage {
	u := Usage{Input: promptTokens(r)}
	for _, p := range parts {
		u.Output += tokens(p.text + p.call.Name + p.call.Arguments)
		if p.kind == partReasoning {
			u.Reasoning += tokens(p.text)
		}
	}
	return u
}
