package ledger

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

const maxBatch = 1024

var errStalled = fmt.Errorf("%w: a charge is still waiting to be written", store.ErrUnavailable)

// batch is the entries of one transaction. They stay together if it has to be
// tried again, so that finding one of them shows that all were written.
type batch struct {
	ledger *Ledger
	rows   []row
	opened time.Time
	sealed bool // the writer has taken it
	tried  bool // an earlier commit failed, or seemed to

	waiters  atomic.Int64
	written  atomic.Bool
	done     chan struct{} // closed when it is written, or overdue
	finished sync.Once
	overdue  *time.Timer
}

var rowBuffers = sync.Pool{New: func() any { return new([]row) }}

func (b *batch) finish() { b.finished.Do(func() { close(b.done) }) }

// Receipt stands for a settled entry. The zero Receipt is done.
type Receipt struct{ batch *batch }

// Settle frees the hold and appends a copy of the entry, at its whole cost even
// if that is more than was held. It never waits for the disk. Later holds on this
// node see both at once. An entry that cannot be written is kept until it can.
func (l *Ledger) Settle(h Hold, entry *Entry) Receipt {
	r := row{Entry: *entry}
	r.normalize()

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		lost := r.Entry
		l.logLost(&lost)
		b := &batch{ledger: l, done: make(chan struct{})}
		b.finish()
		return Receipt{b}
	}
	h.end()
	l.purse(r.AccountID).owed += r.Cost
	l.seq++
	r.seq = l.seq
	b := l.openBatch()
	b.rows = append(b.rows, r)
	return Receipt{b}
}

func (l *Ledger) openBatch() *batch {
	if n := len(l.batches); n > 0 && !l.batches[n-1].sealed && len(l.batches[n-1].rows) < maxBatch {
		return l.batches[n-1]
	}
	b := &batch{ledger: l, rows: *rowBuffers.Get().(*[]row), opened: time.Now(), done: make(chan struct{})}
	b.overdue = time.AfterFunc(l.timing.patience, func() {
		l.fail(errStalled)
		b.finish()
	})
	l.batches = append(l.batches, b)
	l.signal()
	return b
}

// Enter says that a request has begun which will wait for a receipt, and Leave
// that it has done so. Knowing how many there are lets them share a sync.
func (l *Ledger) Enter() {
	if n := l.requests.Add(1); n > l.peak.Load() {
		l.peak.Store(n)
	}
}

// Leave undoes [Ledger.Enter].
func (l *Ledger) Leave() { l.requests.Add(-1) }

// Wait returns nil once the entry, and every one that this ledger settled before
// it, is synced to disk. If that takes more than five seconds it fails with
// store.ErrUnavailable, and the entry is still written when it can be.
func (r Receipt) Wait(ctx context.Context) error {
	b := r.batch
	if b == nil || b.written.Load() {
		return nil
	}
	if n := b.waiters.Add(1); n == 1 || n == b.ledger.expected.Load() {
		b.ledger.signal()
	}
	select {
	case <-b.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !b.written.Load() {
		return errStalled
	}
	return nil
}
