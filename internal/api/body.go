package api

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// smallestKept is the size from which a body's memory is worth using again.
const smallestKept = 16 << 10

// spareBodies keeps the memory of answered requests, which would otherwise be
// most of the collector's work. Everything read from a request points into its
// body, so each account has its own: a reference kept too long by mistake could
// never show another's text.
type spareBodies struct{ byAccount sync.Map }

func (s *spareBodies) of(account int64) *sync.Pool {
	pool, ok := s.byAccount.Load(account)
	if !ok {
		pool, _ = s.byAccount.LoadOrStore(account, new(sync.Pool))
	}
	return pool.(*sync.Pool)
}

// roomFor gives an empty slice for a body of that size. It may be too small, but is never far too large.
func (x *exchange) roomFor(size int64) []byte {
	if size >= smallestKept {
		if spare, ok := x.spare.of(x.tab.Caller.Account.ID).Get().(*[]byte); ok && int64(cap(*spare)) <= 4*size {
			return (*spare)[:0]
		}
	}
	return nil
}

// releaseBody gives up the request's body. Nothing that was read from it may be used afterwards.
func (x *exchange) releaseBody() {
	body := x.body
	if x.body = nil; x.session.StillSending {
		return
	}
	spoil(body)
	if len(body) >= smallestKept {
		x.spare.of(x.tab.Caller.Account.ID).Put(new(body))
	}
}

// readBody reads the request's body. Memory grows with what has arrived, not with what was announced.
func (x *exchange) readBody() (string, *llm.Error) {
	size, limit := x.r.ContentLength, x.Limits.RequestBody
	if encoding := x.r.Header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return "", &llm.Error{Status: http.StatusUnsupportedMediaType, Code: llm.CodeInvalidRequest, Param: "Content-Encoding",
			Message: "A compressed request body is not accepted. Send it without Content-Encoding."}
	}
	if size < 0 {
		size = limit + 1
	} else if size > limit {
		return "", tooLarge(limit)
	}
	body := x.roomFor(x.r.ContentLength)
	for int64(len(body)) < size {
		if len(body) == cap(body) {
			body = slices.Grow(body, int(min(size-int64(len(body)), int64(max(piece, 7*len(body))))))
		}
		_ = x.conn.SetReadDeadline(time.Now().Add(stall))
		n, err := fill(x.r.Body, body[len(body):min(cap(body), len(body)+piece, int(size))])
		if body = body[:len(body)+n]; errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", &llm.Error{Status: http.StatusRequestTimeout, Code: llm.CodeInvalidRequest, Retryable: true,
				Message: "The request body stopped arriving before its end."}
		}
	}
	if int64(len(body)) > limit {
		return "", tooLarge(limit)
	}
	_ = x.conn.SetReadDeadline(time.Time{})
	x.body, x.bodyRead = body, true
	return rawjson.View(body), nil
}

// fill is io.ReadFull, except that it tells a body's end from its being cut.
func fill(r io.Reader, buf []byte) (filled int, err error) {
	for filled < len(buf) && err == nil {
		var n int
		n, err = r.Read(buf[filled:])
		filled += n
	}
	return filled, err
}

func tooLarge(limit int64) *llm.Error {
	return &llm.Error{Status: http.StatusRequestEntityTooLarge, Code: llm.CodeInvalidRequest,
		Message: fmt.Sprintf("The request body is larger than this gateway's limit of %d MB.", limit>>20)}
}
