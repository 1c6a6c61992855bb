package provider

import (
	"errors"
	"io"
	"net"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// largestPooled bounds the buffers that are kept for the next request.
const largestPooled = 4 << 20

var bodyBuffers = sync.Pool{New: func() any { return new(rawjson.Buffer).Gather() }}

// body is an encoded request. It can be let go of while its reply is still streaming.
type body struct {
	buffer *rawjson.Buffer // that some of the pieces lie in; the rest are the client's bytes
	reader net.Buffers

	// The transport uses these from its own goroutines.
	sent    atomic.Bool
	mu      sync.Mutex
	pieces  rawjson.Pieces
	retried bool
}

func (b *body) open() io.ReadCloser {
	b.reader = net.Buffers(slices.Clone(b.pieces))
	return io.NopCloser(&b.reader)
}

func (b *body) wrote(info httptrace.WroteRequestInfo) { b.sent.Store(info.Err == nil) }

// again gives the body afresh, for a connection that closed before taking it.
func (b *body) again() (io.ReadCloser, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pieces == nil {
		return nil, errors.New("the request has been answered")
	}
	b.retried = true
	return io.NopCloser(new(net.Buffers(slices.Clone(b.pieces)))), nil
}

// release lets go of the body, and reports whether the transport is known to have
// finished with it. Only then is its memory used again, or one request's bytes could go out in another.
func (b *body) release() (finished bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if finished = b.sent.Load() && !b.retried; finished && b.buffer != nil && cap(b.buffer.B) <= largestPooled {
		bodyBuffers.Put(b.buffer.Gather())
	}
	b.buffer, b.pieces = nil, nil
	return finished
}
