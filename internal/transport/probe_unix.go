//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

const canProbe = true

// newProbe returns a function that reports, without waiting, whether a socket is
// open and has nothing to read. A socket that cannot tell is taken for closed.
func newProbe(socket net.Conn) func() bool {
	var raw syscall.RawConn
	if system, ok := socket.(syscall.Conn); ok {
		raw, _ = system.SyscallConn()
	}
	var room [1]byte
	var outcome error
	read := func(fd uintptr) { _, outcome = syscall.Read(int(fd), room[:]) }
	return func() bool { return raw != nil && raw.Control(read) == nil && errors.Is(outcome, syscall.EAGAIN) }
}
