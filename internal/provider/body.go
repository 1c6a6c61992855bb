package provider

import (
	"errors"
	"io"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// largestPooled bounds the buffers that are kept for the next request.
const largestPooled = 4 << 20

var bodyBuffers = sync.Pool{New: func() any { return new(rawjson.Buffer) }}

// body is an encoded request. It can be let go of while its reply is still streaming.
type body struct {
	buffer *rawjson.Buffer // that text may lie in
	reader strings.Reader

	// The transport reads and sets these from its own goroutines.
	text    atomic.Pointer[string]
	sent    atomic.Bool
	retried atomic.Bool
}

func (b *body) set(text string) {
	b.text.Store(&text)
	b.reader.Reset(text)
}

func (b *body) String() string {
	if text := b.text.Load(); text != nil {
		return *text
	}
	return ""
}

func (b *body) wrote(info httptrace.WroteRequestInfo) { b.sent.Store(info.Err == nil) }

// again gives the body afresh, for a connection that closed before taking it.
func (b *body) again() (io.ReadCloser, error) {
	b.retried.Store(true)
	text := b.text.Load()
	if text == nil {
		return nil, errors.New("the request has been answered")
	}
	return io.NopCloser(strings.NewReader(*text)), nil
}

// release lets go of the body. Its buffer is used again only when the transport
// is known to have finished with it, or one request's bytes could go out in another.
func (b *body) release() {
	if b.text.Swap(nil) != nil && b.sent.Load() && !b.retried.Load() {
		b.reader.Reset("")
		if cap(b.buffer.B) <= largestPooled {
			b.buffer.B = b.buffer.B[:0]
			bodyBuffers.Put(b.buffer)
		}
	}
	b.buffer = nil
}
