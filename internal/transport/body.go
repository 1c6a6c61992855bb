package transport

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
)

// body is a reply's body, which hands its connection back once it is read to its end.
// Close may be called during a Read.
type body struct {
	source   io.Reader
	conn     *conn
	ctx      context.Context
	detach   func() bool // from ctx; false if that has closed the connection
	reusable bool

	ended atomic.Bool
	err   error // that Read gives from now on
}

func (b *body) Read(p []byte) (n int, err error) {
	if b.ended.Load() {
		return 0, cmp.Or(b.err, http.ErrBodyReadAfterClose)
	}
	if n, err = b.source.Read(p); err != nil && !errors.Is(err, io.EOF) {
		err = cmp.Or(context.Cause(b.ctx), err)
	}
	if b.err = err; err != nil {
		b.end(err)
	}
	return n, err
}

// Buffered gives how many bytes have arrived unread. It is for the goroutine that reads.
func (b *body) Buffered() int {
	if b.ended.Load() {
		return 0
	}
	return b.conn.buffered()
}

func (b *body) Close() error {
	b.end(net.ErrClosed)
	return nil
}

func (b *body) end(cause error) {
	if b.ended.Swap(true) {
		return
	}
	// Bytes past the reply's end would be read as the next request's reply.
	if c := b.conn; b.detach() && errors.Is(cause, io.EOF) && b.reusable && c.buffered() == 0 {
		c.pool.put(c)
	} else {
		c.close()
	}
}
