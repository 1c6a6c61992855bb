package transport

import (
	"io"
	"sync"
)

const aheadSize = 64 << 10

var aheadBuffers = sync.Pool{New: func() any { return new([aheadSize]byte) }}

// readAhead saves system calls when a reply comes faster than it is read. It
// borrows a large buffer after a read that filled a small one, so a stream that
// comes token by token holds none.
type readAhead struct {
	source   io.Reader
	filled   bool // the last read of the source had no room to spare
	borrowed *[aheadSize]byte
	unread   []byte
}

func (r *readAhead) Read(p []byte) (n int, err error) {
	if r.borrowed == nil {
		if !r.filled || len(p) >= aheadSize {
			n, err = r.source.Read(p)
			r.filled = n == len(p)
			return n, err
		}
		r.borrowed = aheadBuffers.Get().(*[aheadSize]byte)
		n, err = r.source.Read(r.borrowed[:]) // a socket gives bytes or an error, never both
		r.filled, r.unread = n == aheadSize, r.borrowed[:n]
	}
	n = copy(p, r.unread)
	if r.unread = r.unread[n:]; len(r.unread) == 0 {
		aheadBuffers.Put(r.borrowed)
		r.borrowed, r.unread = nil, nil
	}
	return n, err
}
