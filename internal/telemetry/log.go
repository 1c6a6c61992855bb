package telemetry

import (
	"io"
	"log/slog"
	"sync"
	"time"
)

const (
	flushDelay = 50 * time.Millisecond
	maxPending = 4 << 20
)

// Log is the process log. Lines are written in batches, at most flushDelay
// late, so that a request never waits for the log's reader. If that reader
// stalls, lines are dropped and their number is logged when it resumes.
type Log struct {
	*slog.Logger
	out io.Writer

	flushing sync.Mutex // held while writing, which keeps batches in order
	spare    []byte

	mu      sync.Mutex
	pending []byte
	dropped int
}

// NewLog writes lines of JSON to out or, for a terminal, of text. The caller
// must call Flush before it exits.
func NewLog(out io.Writer, level slog.Level, terminal bool) *Log {
	l := &Log{out: out}
	options := &slog.HandlerOptions{Level: level}
	if terminal {
		l.Logger = slog.New(slog.NewTextHandler((*logQueue)(l), options))
	} else {
		l.Logger = slog.New(slog.NewJSONHandler((*logQueue)(l), options))
	}
	return l
}

// logQueue is a Log as its handler sees it.
type logQueue Log

func (q *logQueue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.pending) >= maxPending {
		q.dropped++
		return len(line), nil
	}
	if len(q.pending) == 0 {
		time.AfterFunc(flushDelay, (*Log)(q).Flush)
	}
	q.pending = append(q.pending, line...)
	return len(line), nil
}

// Flush writes every line that has been logged.
func (l *Log) Flush() {
	l.flushing.Lock()
	defer l.flushing.Unlock()
	for {
		l.mu.Lock()
		batch, dropped := l.pending, l.dropped
		l.pending, l.dropped = l.spare[:0], 0
		l.mu.Unlock()
		if l.spare = batch; len(batch) > 0 {
			_, _ = l.out.Write(batch) // there is nowhere to report a log that cannot be written
		}
		if dropped == 0 {
			return
		}
		l.Warn("log lines were dropped, because the log's reader fell behind", "lines", dropped)
	}
}
