package gatewaytest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
)

// Stream is a response that is still arriving. Its Status and Header are set.
type Stream struct {
	*Response
	http     *http.Response
	lines    *bufio.Reader
	received bytes.Buffer
	sent     time.Time
	cancel   context.CancelFunc
}

// Next waits for the next event or comment, which must come.
func (s *Stream) Next() Event {
	s.t.Helper()
	e, err := s.next()
	if err != nil {
		s.t.Fatalf("waiting for an event: %v, after status %d and\n%s", err, s.Status, &s.received)
	}
	return e
}

// Until reads up to the first event whose name, data or comment contains text.
func (s *Stream) Until(text string) Event {
	s.t.Helper()
	for {
		if e := s.Next(); strings.Contains(e.Name+"\n"+e.Data+"\n"+e.Comment, text) {
			return e
		}
	}
}

// Rest reads to the end, and returns the response with all its events.
func (s *Stream) Rest() *Response {
	s.t.Helper()
	if err := s.drain(); err != nil {
		s.t.Fatalf("reading the response: %v, after status %d and\n%s", err, s.Status, s.Body)
	}
	return s.Response
}

// Close hangs up.
func (s *Stream) Close() {
	s.cancel()
	_ = s.http.Body.Close()
}

func (s *Stream) drain() (err error) {
	defer s.Close()
	if s.Streamed() {
		for err == nil {
			_, err = s.next()
		}
	} else {
		_, err = io.Copy(io.Discard, s.lines)
	}
	s.Body, s.Trailer, s.Took = s.received.String(), s.http.Trailer, time.Since(s.sent)
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (s *Stream) next() (Event, error) {
	var e Event
	for started := false; ; {
		line, err := s.lines.ReadString('\n')
		if errors.Is(err, io.EOF) && (started || line != "") {
			return e, errors.New("the stream ended inside an event")
		} else if err != nil {
			return e, err
		}
		line = strings.TrimRight(line, "\r\n")
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "" && started:
			e.At = time.Since(s.sent)
			s.Events = append(s.Events, e)
			return e, nil
		case line == "":
			continue
		case field == "":
			e.Comment = value
		case field == "event":
			e.Name = value
		case field == "data" && e.Data != "":
			e.Data += "\n" + value
		case field == "data":
			e.Data = value
		default:
			return e, errors.New("not a line of an event stream: " + line)
		}
		started = true
	}
}
