// Package requestlog keeps the bodies of model turns for a limited time.
//
// Records are copied into chunks of memory. A writer compresses each account's
// part of a chunk as one block, which costs little more than one copy of a
// conversation that an agent sends many times over.
package requestlog

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

const (
	// MaxRetention is the longest that a record is kept.
	MaxRetention = 30 * 24 * time.Hour
	// DefaultMaxBytes is the size limit unless another is given.
	DefaultMaxBytes = 1 << 30

	chunkSize = 1 << 20
	maxQueued = 32 // chunks
)

// Kind says what a record's body is.
type Kind byte

// The kinds. Their values are stored.
const (
	Request  Kind = iota // what a turn sent
	Response             // what came back
	Answer               // what the client got, for a request with server tools
)

// Record is a body, or the next piece of a response or an answer.
type Record struct {
	AccountID           int64
	RequestID, ParentID ledger.ID
	Kind                Kind
	Body                [][]byte // joined
}

// Options set the log's limits. When either is reached, the oldest records go.
type Options struct {
	Retention time.Duration // MaxRetention if zero
	MaxBytes  int64         // after compression; DefaultMaxBytes if zero
	Logger    *slog.Logger
}

// Log is the request log. It is safe for concurrent use.
type Log struct {
	main, db *store.DB
	accounts *account.Service
	options  Options
	now      func() time.Time

	mu      sync.Mutex
	queue   []*chunk // the last one has room
	dropped atomic.Int64

	writing sync.Mutex // held by whoever is emptying the queue

	opened, filled chan struct{}
	stop           context.CancelFunc
	workers        sync.WaitGroup
}

// Open opens the log that belongs to db. A serving node must also call [Log.Start].
func Open(ctx context.Context, db *store.DB, accounts *account.Service, options Options) (*Log, error) {
	if options.Retention < 0 || options.Retention > MaxRetention || options.MaxBytes < 0 {
		return nil, fmt.Errorf("the request log keeps records for up to 30 days and needs a positive size, not %v and %d bytes",
			options.Retention, options.MaxBytes)
	}
	options.Retention = cmp.Or(options.Retention, MaxRetention)
	options.MaxBytes = cmp.Or(options.MaxBytes, DefaultMaxBytes)
	options.Logger = cmp.Or(options.Logger, slog.Default())
	logDB, err := db.OpenLog(ctx)
	if err != nil {
		return nil, err
	}
	return &Log{
		main: db, db: logDB, accounts: accounts, options: options, now: time.Now,
		opened: make(chan struct{}, 1), filled: make(chan struct{}, 1), stop: func() {},
	}, nil
}

// Start begins writing records and removing old ones, in the background.
func (l *Log) Start() {
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	l.workers.Go(func() { l.keepWriting(ctx) })
	l.workers.Go(func() { l.keepSweeping(ctx) })
}

// Close writes what is queued, and closes the log.
func (l *Log) Close() error {
	l.stop()
	l.workers.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	l.Flush(ctx)
	return l.db.Close()
}

// Dropped counts the records lost because the database was too slow or was down.
func (l *Log) Dropped() int64 { return l.dropped.Load() }

// Append copies the record and returns; it never waits for the disk. While 32 MB
// are waiting to be written, it drops the record instead.
func (l *Log) Append(r Record) {
	h := header{accountID: r.AccountID, request: cmp.Or(r.ParentID, r.RequestID), turn: r.RequestID, kind: r.Kind}

	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.queue) >= maxQueued {
		l.dropped.Add(1)
		return
	}
	for _, piece := range r.Body {
		for len(piece) > 0 {
			piece = l.roomyChunk().add(h, piece)
			h.continues = true
		}
	}
}

func (l *Log) roomyChunk() *chunk {
	if n := len(l.queue); n == 0 {
		signal(l.opened)
	} else if last := l.queue[n-1]; !last.full() {
		return last
	} else {
		signal(l.filled)
	}
	c := newChunk(l.now())
	l.queue = append(l.queue, c)
	return c
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
