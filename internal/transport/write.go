package transport

import (
	"bytes"
	"cmp"
	"io"
	"net"
	"net/http"
	"sync"
)

const largestPooled = 64 << 10

// requestWriter holds a request's header back, to send it in one system call with the body.
type requestWriter struct {
	bytes.Buffer
	socket       net.Conn
	list, unsent net.Buffers
	failure      error // of the socket, which net/http would hide behind an error of its own
}

var requestWriters = sync.Pool{New: func() any { return new(requestWriter) }}

func writeRequest(socket net.Conn, req *http.Request) error {
	w := requestWriters.Get().(*requestWriter)
	w.socket = socket
	err := req.Write(w)
	if err = cmp.Or(w.failure, err); err == nil {
		_, err = w.WriteTo(socket)
	}
	if w.socket = nil; err == nil && w.Cap() <= largestPooled {
		requestWriters.Put(w)
	}
	return err
}

// ReadFrom is how [http.Request.Write] hands over the body. One in [net.Buffers] is sent from where it lies.
func (w *requestWriter) ReadFrom(body io.Reader) (int64, error) {
	var pieces *net.Buffers
	if limited, ok := body.(*io.LimitedReader); ok {
		pieces, _ = limited.R.(*net.Buffers)
	}
	if pieces == nil {
		return w.Buffer.ReadFrom(body)
	}
	header := w.Next(w.Len())
	w.list, *pieces = append(append(w.list[:0], header), *pieces...), nil
	w.unsent = w.list
	n, err := w.unsent.WriteTo(w.socket)
	clear(w.list)
	w.failure = err
	return max(n-int64(len(header)), 0), err
}
