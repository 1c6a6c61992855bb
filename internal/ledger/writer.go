package ledger

import (
	"runtime"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

const (
	// Entries that nobody waits for share the sync of a later one, if it comes this soon.
	lazyDelay = 10 * time.Millisecond

	// A transaction costs as much as dozens of entries. Once this many requests
	// are served at a time, the next batch gets a moment to gather as many.
	crowd     = 4
	gatherFor = 3 * time.Millisecond

	// A hold that only another node's spare money stands in the way of is tried again.
	askAgainAfter = 20 * time.Millisecond
	askFor        = 10 * lendFor
)

// writer is the state of the one goroutine that writes for a node.
type writer struct {
	*Ledger
	pipe     store.Pipe
	presence store.Presence

	peers       map[int64]peer // nil before the first beat
	nextBeat    time.Time
	gatherUntil time.Time
	nextAsk     time.Time

	values []any // reused by each transaction
	detail []byte
}

func (w *writer) run() {
	defer close(w.stopped)
	timer := time.NewTimer(0)
	for {
		select {
		case <-w.wake:
		case <-timer.C:
		case <-w.stop:
			timer.Stop()
			return
		}
		if w.requests.Load() >= crowd {
			runtime.Gosched() // lets the requests that are ready to run join this round
		}
		next, err := w.step()
		if err != nil {
			w.fail(err)
			next = time.Now().Add(w.timing.retry)
		}
		timer.Reset(time.Until(next))
	}
}

// step writes what is due, and returns when more will be.
func (w *writer) step() (time.Time, error) {
	if w.Err() != nil {
		if err := w.recover(); err != nil {
			return time.Time{}, err
		}
	} else if !time.Now().Before(w.nextBeat) {
		if err := w.beat(); err != nil {
			return time.Time{}, err
		}
	}
	// Holds go first and apart, since they need no sync.
	if r := w.takeHolds(); r != nil {
		if err := w.commit(r); err != nil {
			return time.Time{}, err
		}
	}
	if r := w.takeCharges(false); r != nil {
		if err := w.commit(r); err != nil {
			return time.Time{}, err
		}
	}
	return w.nextDue(), nil
}

func (w *writer) nextDue() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	next := w.nextBeat
	sooner := func(t time.Time) {
		if t.Before(next) {
			next = t
		}
	}
	if len(w.batches) > 0 {
		sooner(w.chargesDue())
	}
	if len(w.dirty) > 0 {
		sooner(w.nextAsk)
	}
	for _, p := range w.lent {
		sooner(p.lentUntil)
	}
	return next
}

func (w *writer) chargesDue() time.Time {
	b := w.batches[0]
	switch waiters := b.waiters.Load(); {
	case len(w.batches) > 1:
	case waiters == 0:
		return b.opened.Add(lazyDelay)
	case waiters < w.expected.Load():
		return w.gatherUntil
	}
	return b.opened
}

// takeHolds starts a round for the holds asked for and released, and the spare money that is due back.
func (w *writer) takeHolds() *round {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	for id, p := range w.lent {
		if !now.Before(p.lentUntil) {
			w.dirty[id] = p
		}
	}
	if len(w.dirty) == 0 {
		return nil
	}
	r := &round{}
	for _, p := range w.dirty {
		s := r.include(p, now)
		s.asks, p.asks = slices.DeleteFunc(p.asks, func(a *ask) bool { return a.abandoned }), nil
	}
	clear(w.dirty)
	return r
}

// takeCharges starts a round for the oldest batch, if it is due or all are wanted.
func (w *writer) takeCharges(all bool) *round {
	now := time.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.batches) == 0 || !all && now.Before(w.chargesDue()) {
		return nil
	}
	r := &round{batch: w.batches[0]}
	r.batch.sealed = true
	for i := range r.batch.rows {
		entry := &r.batch.rows[i].Entry
		r.include(w.purses[entry.AccountID], now).charges.add(entry)
	}
	return r
}

// drain writes every entry that is waiting.
func (w *writer) drain() error {
	for r := w.takeCharges(true); r != nil; r = w.takeCharges(true) {
		if err := w.commit(r); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) commit(r *round) error {
	err := w.transact(r)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		for _, s := range r.shares {
			for _, a := range s.asks {
				a.answer(err)
			}
		}
		return err
	}
	for _, s := range r.shares {
		w.apply(s)
	}
	if b := r.batch; b != nil {
		together := max(w.peak.Swap(0), b.waiters.Load())
		if w.expected.Store(together); together >= crowd {
			w.gatherUntil = time.Now().Add(gatherFor)
		}
		w.batches = w.batches[:copy(w.batches, w.batches[1:])]
		b.overdue.Stop()
		b.written.Store(true)
		b.finish()
		rows := b.rows[:0]
		b.rows = nil
		rowBuffers.Put(&rows)
	}
	return nil
}

// apply brings a purse into line with what was just committed, and answers its asks.
func (w *writer) apply(s *share) {
	p := s.purse
	p.owed -= s.charges.cost
	p.recorded = s.record
	p.ceiling = 0
	if s.lend {
		p.ceiling, p.terms, p.lentUntil = s.record.held+s.record.spare, s.terms, s.taken.Add(lendFor)
	}
	if s.record.spare > 0 {
		w.lent[p.accountID] = p
	} else {
		delete(w.lent, p.accountID)
	}

	for _, a := range s.asks {
		switch {
		case a.abandoned:
			w.dirty[p.accountID] = p // to take back what was recorded for it
		case a.again && w.Err() != nil:
			a.answer(w.Err())
		case a.again:
			p.asks = append(p.asks, a)
			w.dirty[p.accountID] = p
			w.nextAsk = time.Now().Add(askAgainAfter)
		default:
			p.held += a.claim.amount
			a.answer(a.err)
		}
	}
}

func (w *writer) disconnect() {
	w.pipe.Close()
	w.presence.Close()
}
