// Package ledger keeps the money: credit, holds, charges, caps and call rates.
//
// [Books] reads the ledger and grants credit, from any process. A [Ledger]
// belongs to a serving node. Its one writer turns whatever holds and charges are
// waiting into a transaction, under a lock on each account, so the same checks
// are atomic on SQLite and across any number of nodes on PostgreSQL.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/store"
)

// Why the ledger refuses.
var (
	ErrNoCredit    = errors.New("the balance does not cover it")
	ErrOverCap     = errors.New("the monthly cap does not cover it")
	ErrRateLimited = errors.New("too many calls to this vendor in a minute")
	ErrConflict    = errors.New("the idempotency key was used for another amount")
	ErrNotFound    = account.ErrNotFound
)

var errClosed = fmt.Errorf("%w: the ledger is closed", store.ErrUnavailable)

// timing holds the ledger's longer waits, which its tests shorten.
type timing struct {
	beat      time.Duration // between a node's signs of life
	retry     time.Duration // between tries while the database is down
	patience  time.Duration // that a receipt waits for the database
	reconnect time.Duration // that a node whose connection is gone has to come back
	silence   time.Duration // after which a node that is still connected is taken for dead
}

var defaultTiming = timing{
	beat:      time.Second,
	retry:     100 * time.Millisecond,
	patience:  5 * time.Second,
	reconnect: 2 * time.Second,
	silence:   30 * time.Second,
}

// Ledger is one node's way to hold and charge. It is safe for concurrent use.
type Ledger struct {
	*Books
	logger *slog.Logger
	timing timing
	node   int64

	down           atomic.Pointer[error] // why nothing can be written, if so
	expected       atomic.Int64          // waiters for which the next batch is worth holding back
	requests, peak atomic.Int64          // requests now, and the most since the last batch
	wake           chan struct{}
	stop           chan struct{}
	stopped        chan struct{}

	mu      sync.Mutex
	purses  map[int64]*purse
	dirty   map[int64]*purse // those with asks, or with released holds to record
	lent    map[int64]*purse // those for which the database shows spare money
	batches []*batch         // not yet written, oldest first
	seq     int64
	faults  int // counts the calls of fail
	closed  bool

	writer writer
}

// Start joins the database as a serving node, and frees the holds of nodes that
// have died. A command that only reads or grants credit wants [NewBooks].
func Start(ctx context.Context, db *store.DB, accounts *account.Service, logger *slog.Logger) (*Ledger, error) {
	return newLedger(NewBooks(db, accounts), logger).start(ctx)
}

func newLedger(books *Books, logger *slog.Logger) *Ledger {
	l := &Ledger{
		Books:   books,
		logger:  logger,
		timing:  defaultTiming,
		node:    rand.Int64() | 1,
		wake:    make(chan struct{}, 1),
		stop:    make(chan struct{}),
		stopped: make(chan struct{}),
		purses:  map[int64]*purse{},
		dirty:   map[int64]*purse{},
		lent:    map[int64]*purse{},
		seq:     time.Now().UnixMicro(),
	}
	books.serving = l
	l.writer = writer{Ledger: l, pipe: books.db.Pipe(), presence: books.db.Presence(l.node)}
	return l
}

func (l *Ledger) start(ctx context.Context) (*Ledger, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := l.writer.beat(); err != nil {
		l.writer.disconnect()
		return nil, fmt.Errorf("starting the ledger: %w", err)
	}
	go l.writer.run()
	return l, nil
}

// Err returns nil while the ledger can write, and otherwise why it cannot.
func (l *Ledger) Err() error {
	if err := l.down.Load(); err != nil {
		return *err
	}
	return nil
}

// Close writes the entries that are waiting and frees this node's holds. If the
// database is down it keeps trying until ctx ends, and then logs each lost charge.
func (l *Ledger) Close(ctx context.Context) error {
	l.mu.Lock()
	already := l.closed
	l.closed = true
	l.refuseAll(errClosed)
	l.mu.Unlock()
	if already {
		return nil
	}
	close(l.stop)
	<-l.stopped
	defer l.writer.disconnect()

	for {
		err := l.writer.drain()
		if err == nil {
			l.writer.leave()
			return nil
		}
		select {
		case <-time.After(l.timing.retry):
		case <-ctx.Done():
			return l.abandon(err)
		}
	}
}

func (l *Ledger) abandon(cause error) error {
	lost := 0
	for _, b := range l.batches {
		for i := range b.rows {
			l.logLost(&b.rows[i].Entry)
			lost++
		}
		b.finish()
	}
	return fmt.Errorf("%d ledger entries could not be written: %w", lost, cause)
}

func (l *Ledger) logLost(e *Entry) {
	l.logger.Error("a charge could not be written to the ledger", "request_id", e.request().String(),
		"account_id", e.AccountID, "item", e.Item(), "cost_usd", e.Cost.String())
}

// fail refuses new work until the writer has recovered.
func (l *Ledger) fail(err error) {
	l.mu.Lock()
	first := l.Err() == nil
	if !l.closed {
		l.refuseAll(err)
	}
	l.mu.Unlock()
	if first {
		l.logger.Error("the ledger cannot write, so new requests are refused until it can", "error", err)
		l.signal()
	}
}

func (l *Ledger) refuseAll(err error) {
	l.down.Store(&err)
	l.faults++
	for _, p := range l.dirty {
		for _, a := range p.asks {
			a.answer(err)
		}
		p.asks = nil
	}
}

func (l *Ledger) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}
