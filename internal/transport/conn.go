package transport

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"math"
	"net"
	"net/http"
	"time"
)

const (
	// A server may refuse a request without reading it all. A write that takes
	// this long, or fails, is the cue to look for such a reply.
	slowWrite     = 100 * time.Millisecond
	refusalWithin = time.Second
	neverWaits    = 8 << 10 // a body that any socket's buffer holds
)

// conn is one HTTP/1.1 connection, used by one request at a time.
type conn struct {
	socket net.Conn
	host   string
	pool   *pool
	sweeps int // that it has been idle for

	// isQuiet reports whether the server has neither closed the connection nor written to it.
	isQuiet func() bool

	limit   io.LimitedReader // on a reply's header
	ahead   readAhead
	replies *bufio.Reader
}

func newConn(socket net.Conn, host string, idle *pool) *conn {
	c := &conn{socket: socket, host: host, pool: idle, isQuiet: newProbe(socket), ahead: readAhead{source: socket}}
	c.limit.R = &c.ahead
	c.replies = bufio.NewReader(&c.limit)
	return c
}

func (c *conn) close() { _ = c.socket.Close() }

func (c *conn) buffered() int { return c.replies.Buffered() + len(c.ahead.unread) }

func (c *conn) roundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	detach := context.AfterFunc(ctx, c.close)
	resp, sent, err := c.exchange(req)
	if err != nil {
		detach()
		c.close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	b := &body{source: resp.Body, conn: c, ctx: ctx, detach: detach, reusable: sent && !resp.Close && !req.Close}
	if resp.Body == http.NoBody {
		b.end(io.EOF)
	} else {
		resp.Body = b
	}
	return resp, nil
}

// exchange writes the request and reads the reply's header. It reports whether all of the request went.
func (c *conn) exchange(req *http.Request) (resp *http.Response, sent bool, err error) {
	var watch *watch
	if req.ContentLength > neverWaits {
		watch = c.watchForRefusal(req)
	}
	writeErr := writeRequest(c.socket, req)
	if writeErr != nil {
		_ = c.socket.SetReadDeadline(time.Now().Add(refusalWithin))
	}
	if watch == nil || watch.timer.Stop() {
		resp, err = c.readHeader(req)
	} else {
		err = <-watch.outcome
		resp = watch.resp
		_ = c.socket.SetWriteDeadline(time.Time{})
	}
	if err != nil {
		return nil, false, cmp.Or(writeErr, err)
	}
	return resp, writeErr == nil, nil
}

// watch is a read of the reply's header that starts if the request is slow to write.
type watch struct {
	timer   *time.Timer
	resp    *http.Response
	outcome chan error
}

func (c *conn) watchForRefusal(req *http.Request) *watch {
	w := &watch{outcome: make(chan error, 1)}
	w.timer = time.AfterFunc(slowWrite, func() {
		var err error
		if w.resp, err = c.readHeader(req); err != nil || w.resp.StatusCode >= http.StatusMultipleChoices { //nolint:bodyclose // the caller's to close
			_ = c.socket.SetWriteDeadline(time.Now())
		}
		w.outcome <- err
	})
	return w
}

// readHeader reads up to the body of the final reply, past any informational ones.
func (c *conn) readHeader(req *http.Request) (*http.Response, error) {
	c.limit.N = largestHeader
	for {
		resp, err := http.ReadResponse(c.replies, req)
		if err != nil || resp.StatusCode >= http.StatusOK {
			c.limit.N = math.MaxInt64
			return resp, err
		}
	}
}
