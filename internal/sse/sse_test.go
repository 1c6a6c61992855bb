package sse_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/toolgate/toolgate/internal/sse"
)

// read gives each event that has data as "name=data".
func read(r io.Reader, limit int) (events []string, err error) {
	for event, err := range sse.Read(r, limit, func(sse.Event) bool { return false }, func() {}) {
		if err != nil {
			return events, err
		}
		if event.Data != "" {
			events = append(events, event.Name+"="+event.Data)
		}
	}
	return events, nil
}

func TestRead(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	for _, tt := range []struct {
		name, stream string
		want         []string
	}{
		{"named", "event: a\ndata: 1\n\ndata: 2\n\n", []string{"a=1", "=2"}},
		{"CRLF", "event: a\r\ndata: 1\r\n\r\ndata: 2\r\n\r\n", []string{"a=1", "=2"}},
		{"no space", "event:a\ndata:1\n\n", []string{"a=1"}},
		{"comments and blank lines", "\n\n: wait\n\n\ndata: 1\n\n", []string{"=1"}},
		{"several data lines", "data: {\ndata: }\n\n", []string{"={ }"}},
		{"byte order mark", "\uFEFFdata: 1\n\n", []string{"=1"}},
		{"no final blank line", "data: 1\n\ndata: 2\n", []string{"=1", "=2"}},
		{"longer than the buffer", "data: " + long + "\n\n", []string{"=" + long}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, r := range []io.Reader{strings.NewReader(tt.stream), iotest.OneByteReader(strings.NewReader(tt.stream))} {
				if got, err := read(r, 1<<20); err != nil || !slices.Equal(got, tt.want) {
					t.Errorf("got %.80q and %v, want %.80q", got, err, tt.want)
				}
			}
		})
	}
}

func TestAnEventPastTheLimitIsRefused(t *testing.T) {
	got, err := read(strings.NewReader("data: 1\n\ndata: "+strings.Repeat("x", 1<<20)), 1<<16)
	if !errors.Is(err, sse.ErrTooLarge) || len(got) != 1 {
		t.Errorf("got %d events and %v", len(got), err)
	}
}

func FuzzEventsDoNotDependOnHowBytesArrive(f *testing.F) {
	f.Add("event: a\r\ndata: 1\r\n\r\n: c\n\ndata: 2\ndata: 3\n\ndata")
	f.Fuzz(func(t *testing.T, stream string) {
		whole, _ := read(iotest.DataErrReader(strings.NewReader(stream)), 1<<20)
		if bytewise, _ := read(iotest.OneByteReader(strings.NewReader(stream)), 1<<20); !slices.Equal(whole, bytewise) {
			t.Errorf("%q gave %q at once, and %q byte by byte", stream, whole, bytewise)
		}
	})
}
