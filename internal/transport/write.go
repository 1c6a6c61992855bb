package transport

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"sync"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// requestWriter holds a request's header back, to send it in one system call with the body.
type requestWriter struct {
	bytes.Buffer
	socket net.Conn
	room   [2][]byte
	pieces net.Buffers
}

var requestWriters = sync.Pool{New: func() any { return new(requestWriter) }}

func writeRequest(socket net.Conn, req *http.Request) error {
	w := requestWriters.Get().(*requestWriter)
	w.socket = socket
	err := req.Write(w)
	if err == nil {
		_, err = w.WriteTo(socket)
	}
	w.Reset()
	w.socket, w.room = nil, [2][]byte{}
	requestWriters.Put(w)
	return err
}

// ReadFrom is how [http.Request.Write] hands over the body.
func (w *requestWriter) ReadFrom(body io.Reader) (int64, error) {
	if limited, ok := body.(*io.LimitedReader); ok {
		body = limited.R // which can give its bytes without copying them
	}
	return io.Copy(bodyWriter{w}, body)
}

// bodyWriter sends bytes from where they lie, after what has been held back.
type bodyWriter struct{ to *requestWriter }

func (b bodyWriter) Write(p []byte) (int, error) {
	w := b.to
	w.pieces = append(w.room[:0], w.Next(w.Len()), p)
	if _, err := w.pieces.WriteTo(w.socket); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (b bodyWriter) WriteString(s string) (int, error) { return b.Write(rawjson.Bytes(s)) }
