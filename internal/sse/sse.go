// Package sse reads server-sent events.
package sse

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// ErrTooLarge ends a stream that holds an event past the reader's limit.
var ErrTooLarge = errors.New("an event is too large")

// Event is one event, or a run of comments.
type Event struct {
	Name string
	Data string
	Raw  string // as it was sent, with the blank line that ends it
}

const (
	quietBuffer = 1 << 10 // enough for a stream that comes token by token
	busyBuffer  = 64 << 10
)

// busyBuffers are borrowed only while events come faster than they are read.
var busyBuffers = sync.Pool{New: func() any { return new([busyBuffer]byte) }}

// Buffered is a reader that can tell how much has arrived unread.
type Buffered interface{ Buffered() int }

// Read yields the events of r, and an error last if r fails or an event is
// longer than limit. It calls idle whenever it is about to wait for more,
// which is the moment to flush.
//
// Each event goes to skim first, in memory that is about to be used again, so skim
// must keep none of it. Only those that it declines are copied and yielded.
func Read(r io.Reader, limit int, skim func(Event) bool, idle func()) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		quiet := make([]byte, 0, quietBuffer)
		buf := quiet
		var busy *[busyBuffer]byte
		giveBack := func() {
			if busy != nil {
				busyBuffers.Put(busy)
			}
			busy = nil
		}
		defer giveBack()
		source, _ := r.(Buffered)
		for first, full := true, false; ; {
			if cap(buf) == quietBuffer && (full || source != nil && source.Buffered() > quietBuffer) {
				busy = busyBuffers.Get().(*[busyBuffer]byte)
				buf = append(busy[:0], buf...)
			}
			n, err := r.Read(buf[len(buf):cap(buf)])
			searched := max(len(buf)-2, 0)
			buf = buf[:len(buf)+n]
			full = len(buf) == cap(buf)
			if err == io.EOF && len(bytes.TrimSpace(buf)) > 0 && lastEnd(buf) != len(buf) {
				buf = append(buf, "\n\n"...)
			}
			if end := lastEnd(buf[searched:]); end > 0 {
				batch := rawjson.View(buf[:searched+end])
				if first {
					batch, first = strings.TrimPrefix(batch, "\uFEFF"), false
				}
				if !deliver(batch, skim, yield) {
					return
				}
				buf = buf[:copy(buf, buf[searched+end:])]
			}
			switch {
			case err == io.EOF:
				return
			case err != nil:
				yield(Event{}, err)
				return
			case len(buf) > limit:
				yield(Event{}, ErrTooLarge)
				return
			case len(buf) == cap(buf) && cap(buf) > quietBuffer:
				buf = slices.Grow(buf, len(buf))
			case len(buf) == 0 && !full:
				buf = quiet
				giveBack()
			}
			idle()
		}
	}
}

// deliver passes on whole events, and reports false once no more are wanted.
func deliver(batch string, skim func(Event) bool, yield func(Event, error) bool) bool {
	for batch != "" {
		var event Event
		if event, batch = cut(batch); skim(event) {
			continue
		}
		if event, _ = cut(strings.Clone(event.Raw)); !yield(event, nil) {
			return false
		}
	}
	return true
}

// lastEnd gives the offset after the last blank line in b, or 0.
func lastEnd(b []byte) int {
	for end := len(b); ; {
		at := bytes.LastIndexByte(b[:end], '\n')
		switch {
		case at < 1:
			return 0
		case b[at-1] == '\n', at > 1 && b[at-1] == '\r' && b[at-2] == '\n':
			return at + 1
		}
		end = at
	}
}

// cut splits the first event off a batch of whole ones.
func cut(batch string) (event Event, rest string) {
	var more []string
	for rest = batch; rest != ""; {
		end := 0
		if rest[0] != '\n' {
			end = strings.IndexByte(rest, '\n') // a batch ends in one
		}
		line := strings.TrimSuffix(rest[:end], "\r")
		if rest = rest[end+1:]; line == "" {
			break
		}
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			if data = strings.TrimPrefix(data, " "); event.Data == "" {
				event.Data = data
			} else {
				more = append(more, data)
			}
		} else if name, ok := strings.CutPrefix(line, "event:"); ok {
			event.Name = strings.TrimSpace(name)
		}
	}
	if more != nil {
		// A line break between JSON tokens means nothing, and would break a one-line copy.
		event.Data += " " + strings.Join(more, " ")
	}
	event.Data = strings.TrimSpace(event.Data)
	event.Raw = batch[:len(batch)-len(rest)]
	return event, rest
}
