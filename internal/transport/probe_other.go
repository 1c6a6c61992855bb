//go:build !unix

package transport

import "net"

// Here only a waiting goroutine can learn that an idle socket has closed, so the standard transport carries everything.
const canProbe = false

func newProbe(net.Conn) func() bool { return nil }
