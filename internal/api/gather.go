package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"sync"
)

// net/http sends anything longer than its own buffer in up to three writes, and
// each costs as much as copying 100 KB. A connection from [Listener] can join them.
const (
	serverBuffer = 4 << 10
	mostGathered = 128 << 10
)

var gatherBuffers = sync.Pool{New: func() any { return new([mostGathered]byte) }}

// Listener wraps the listener of a server whose ConnContext is [ConnContext].
type Listener struct{ net.Listener }

// Accept waits for the next connection.
func (l Listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if socket, ok := conn.(*net.TCPConn); ok {
		return &gatherer{TCPConn: socket}, nil
	}
	return conn, err
}

type gathererKey struct{}

// ConnContext lets a connection's requests find it.
func ConnContext(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, gathererKey{}, conn)
}

type gatherer struct {
	*net.TCPConn
	mu   sync.Mutex // TLS may write while it reads
	held []byte     // nil unless gathering
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.held != nil && len(g.held)+len(p) <= mostGathered {
		g.held = append(g.held, p...)
		return len(p), nil
	}
	if err := g.send(); err != nil {
		return 0, err
	}
	return g.TCPConn.Write(p)
}

// send writes what is held, and stops gathering.
func (g *gatherer) send() (err error) {
	if len(g.held) > 0 {
		_, err = g.TCPConn.Write(g.held)
	}
	if g.held != nil {
		gatherBuffers.Put((*[mostGathered]byte)(g.held[:mostGathered]))
	}
	if g.held = nil; err != nil {
		_ = g.Close() // the server took those bytes for sent
	}
	return err
}

// gather runs write, and sends all that it wrote at once.
func (g *gatherer) gather(write func() error) error {
	g.mu.Lock()
	g.held = gatherBuffers.Get().(*[mostGathered]byte)[:0]
	g.mu.Unlock()
	err := write()
	g.mu.Lock()
	defer g.mu.Unlock()
	return cmp.Or(g.send(), err)
}

// writeNow sends bytes to the client without waiting for more.
func (x *exchange) writeNow(body []byte) error {
	write := func() error { return cmp.Or(x.write(body), x.conn.Flush()) }
	if len(body) >= serverBuffer && x.r.ProtoMajor == 1 {
		if g, ok := x.ctx.Value(gathererKey{}).(*gatherer); ok {
			return g.gather(write)
		}
	}
	return write()
}
