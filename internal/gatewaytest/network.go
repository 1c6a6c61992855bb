package gatewaytest

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/grpc/test/bufconn"
)

// network is loopback, or pipes that have loopback addresses. Nothing else can be dialled.
type network struct {
	inMemory bool
	mu       sync.Mutex
	pipes    []pipeListener
}

type pipeListener struct {
	*bufconn.Listener
	address net.Addr
}

func (l pipeListener) Addr() net.Addr { return l.address }

// Accept gives a server the deadlines of net.Pipe. A bufconn deadline can fire
// after it was cleared, which makes net/http cancel the connection's next request.
func (l pipeListener) Accept() (net.Conn, error) {
	buffered, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	served, inner := net.Pipe()
	pump := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go pump(inner, buffered)
	go pump(buffered, inner)
	return served, nil
}

func (n *network) listen(t testing.TB) net.Listener {
	t.Helper()
	if !n.inMemory {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		return listener
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	l := pipeListener{bufconn.Listen(64 << 10), &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 10000 + len(n.pipes)}}
	n.pipes = append(n.pipes, l)
	return l
}

func (n *network) dial(ctx context.Context, kind, address string) (net.Conn, error) {
	if target, err := netip.ParseAddrPort(address); err != nil || !target.Addr().IsLoopback() {
		return nil, &net.OpError{Op: "dial", Net: kind, Err: fmt.Errorf("a test may reach only loopback, not %s", address)}
	}
	if !n.inMemory {
		return new(net.Dialer).DialContext(ctx, kind, address)
	}
	n.mu.Lock()
	pipes := n.pipes
	n.mu.Unlock()
	for _, l := range pipes {
		if l.address.String() == address {
			return l.DialContext(ctx)
		}
	}
	return nil, &net.OpError{Op: "dial", Net: kind, Err: syscall.ECONNREFUSED}
}
