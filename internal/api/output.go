package api

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

var (
	streamType = []string{"text/event-stream"}
	noCache    = []string{"no-cache"}
	unbuffered = []string{"no"}
	trailers   = []string{strings.Join(reportNames, ", ")}
)

// buffers hold what is about to be sent. A stream that is waiting holds none.
var buffers = sync.Pool{New: func() any { return rawjson.NewBuffer(16 << 10) }}

func borrowBuffer() *rawjson.Buffer { return buffers.Get().(*rawjson.Buffer) }

func returnBuffer(b *rawjson.Buffer) {
	const largestPooled = 256 << 10
	if b.B = b.B[:0]; cap(b.B) <= largestPooled {
		buffers.Put(b)
	}
}

// output is the client's end of a model request. A plain stream's 200 waits for
// its first event, so that an early failure keeps its status and can fall back.
// A stream with server tools starts as soon as its first turn is admitted.
type output struct {
	x      *exchange
	view   *wire.View
	answer *llm.Answer
	cancel context.CancelCauseFunc

	deadline *time.Timer

	mu        sync.Mutex // keep-alives come from a timer
	pending   rawjson.Buffer
	borrowed  *rawjson.Buffer
	writer    wire.Writer
	relay     wire.Relay
	keepAlive *time.Timer
	lastSent  time.Time
	started   bool // the 200 has gone
	closed    bool
}

func (o *output) limitTime() {
	limit := o.x.Limits.WholeAnswer
	if o.view.Request.Stream {
		limit = o.x.Limits.StreamedAnswer
	}
	o.deadline = time.AfterFunc(limit, func() { o.cancel(timedOut(limit, o.view)) })
}

func (o *output) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	o.giveBack()
	for _, timer := range [...]*time.Timer{o.deadline, o.keepAlive} {
		if timer != nil {
			timer.Stop()
		}
	}
	o.cancel(nil)
}

func (o *output) Admitted() {
	if req := o.view.Request; req.Stream && req.Looping {
		o.Commit()
	}
}

func (o *output) Commit() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.relay == nil {
		o.begin()
	}
	o.flush()
}

func (o *output) Heard() {
	if o.view == nil || !o.view.Request.Stream {
		return
	}
	if o.deadline != nil && o.view.Live {
		o.deadline.Reset(o.x.Limits.StreamedAnswer)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.borrow(); o.relay == nil {
		// A turn that writes only calls shows nothing until it ends.
		o.startKeepAlive()
	}
}

func (o *output) Sink() llm.Sink {
	if !o.view.Live {
		return nil
	}
	return o
}

func (o *output) Relay(turn *llm.Turn) wire.Relay {
	o.relay = o.x.codec.NewRelay(&o.pending, o.view, turn)
	return o.relay
}

func (o *output) Committed() bool { return o.started }

func (o *output) ReleaseBody() { o.x.releaseBody() }

func (o *output) Retract() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.view.Request.Looping {
		return true
	}
	if o.started {
		return false
	}
	o.pending.B, o.relay, o.writer, o.keepAlive = o.pending.B[:0], nil, nil, nil
	return true
}

func (o *output) borrow() {
	if o.pending.B == nil {
		o.borrowed = borrowBuffer()
		o.pending.B = o.borrowed.B
	}
}

func (o *output) giveBack() {
	if o.borrowed != nil {
		o.borrowed.B = o.pending.B
		returnBuffer(o.borrowed)
	}
	o.pending.B, o.borrowed = nil, nil
}

func (o *output) startKeepAlive() {
	if o.keepAlive != nil {
		return
	}
	var timer *time.Timer
	interval := o.x.Limits.KeepAlive
	timer = time.AfterFunc(interval, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.closed || o.keepAlive != timer {
			return
		}
		if time.Since(o.lastSent) >= interval {
			o.begin().KeepAlive()
			o.flush()
		}
		timer.Reset(interval - time.Since(o.lastSent))
	})
	o.keepAlive = timer
}

// begin gives the writer of events, which has written the stream's first ones.
func (o *output) begin() wire.Writer {
	if o.borrow(); o.writer == nil {
		o.writer = o.x.codec.NewWriter(&o.pending, o.view)
		o.writer.Start()
		o.startKeepAlive()
	}
	return o.writer
}

func (o *output) write(events func(wire.Writer)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	events(o.begin())
}

func (o *output) Begin(p *llm.Part)       { o.write(func(w wire.Writer) { w.Begin(p) }) }
func (o *output) Delta(text rawjson.Text) { o.write(func(w wire.Writer) { w.Delta(text) }) }
func (o *output) Started(work *llm.Work)  { o.write(func(w wire.Writer) { w.Started(work) }) }

func (o *output) End(p *llm.Part) {
	o.answer.Cite(p)
	o.write(func(w wire.Writer) { w.End(p) })
}

func (o *output) Flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flush()
}

func (o *output) flush() {
	if o.send(o.x.writeNow) && o.x.r.ProtoMajor > 1 {
		// Here a deadline resets the stream even when nothing is being written.
		o.x.setWriteDeadline(time.Time{})
	}
}

// send hands what is pending to write, and reports whether there was any.
func (o *output) send(write func([]byte) error) bool {
	events := o.pending.B
	if len(events) > 0 {
		if !o.started {
			o.sendHeader()
		}
		if o.lastSent = time.Now(); write(events) != nil {
			o.cancel(nil)
		}
	}
	o.giveBack()
	return len(events) > 0
}

func (o *output) sendHeader() {
	header := o.x.w.Header()
	header["Content-Type"], header["Cache-Control"], header["X-Accel-Buffering"] = streamType, noCache, unbuffered
	if o.view.Request.Looping {
		header["Trailer"] = trailers
	} else {
		o.x.report(nil)
	}
	o.started, o.x.status = true, http.StatusOK
	o.x.w.WriteHeader(http.StatusOK)
}

// end writes a stream's last events, and its trailers.
func (o *output) end(events func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.borrow()
	events()
	o.closed = true
	if o.send(o.x.write); o.view.Request.Looping {
		o.x.report(o.answer.Counts)
	}
}

func (o *output) finish(reply *provider.Reply) {
	if reply.Relay != nil {
		o.end(func() { reply.Relay.Finish(o.answer.Bill) })
		return
	}
	o.answer.ShowRest(o)
	o.end(func() { o.begin().Finish(o.answer) })
	if o.x.tab.Log != nil {
		b, unsealed := rawjson.NewBuffer(1024), *o.view
		unsealed.Live, unsealed.Seal = false, nil
		o.x.codec.AppendAnswer(b, &unsealed, o.answer)
		o.x.keepAnswer(b.B)
	}
}

// fail ends a stream that has started with an error. Otherwise it gives the error back, to be the response.
func (o *output) fail(err *llm.Error) *llm.Error {
	o.mu.Lock()
	started := o.started
	o.closed = !started
	o.mu.Unlock()
	switch {
	case !started:
		o.x.report(o.answer.Counts)
		return err
	case o.relay != nil:
		o.end(func() { o.relay.Fail(err) })
	default:
		// The calls that were paid for come first, so that a retry can carry them.
		o.answer.Parts = o.answer.Paid()
		o.answer.ShowRest(o)
		o.end(func() { o.begin().Fail(err, o.answer) })
	}
	o.x.err = err
	return nil
}
