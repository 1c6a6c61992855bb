package gateway

import (
	"io"
	"net"
	"sync"
)

const bulkSize = 256 << 10

var bulkBuffers = sync.Pool{New: func() any { return new([bulkSize]byte) }}

// bulkConn sends a request's body in one write. A plain connection would
// allocate a buffer for each body, and make a system call for every 32 KB.
type bulkConn struct{ net.Conn }

func (c bulkConn) ReadFrom(body io.Reader) (int64, error) {
	buffer := bulkBuffers.Get().(*[bulkSize]byte)
	defer bulkBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{c.Conn}, body, buffer[:])
}
