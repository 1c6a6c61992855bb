package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

const (
	cent      = money.Dollar / 100
	searchFee = 7 * money.Dollar / 1000
)

// world is one database, a command's view of it, and a clock that only the test moves.
type world struct {
	testing.TB
	*Books
	source string
	clock  atomic.Pointer[time.Time]
}

func eachEngine(t *testing.T, test func(*world)) {
	storetest.Each(t, func(t *testing.T, source string) { test(newWorld(t, source)) })
}

func newWorld(t testing.TB, source string) *world {
	w := &world{TB: t, source: source}
	w.setClock(time.Date(2027, 3, 15, 12, 0, 0, 0, time.UTC))
	w.Books = w.books()
	return w
}

func (w *world) setClock(t time.Time) { w.clock.Store(&t) }

func (w *world) books() *Books {
	db := storetest.Open(w.TB, w.source)
	b := NewBooks(db, account.New(db))
	b.now = func() time.Time { return *w.clock.Load() }
	return b
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

// node starts a ledger with connections of its own, as another process would have.
func (w *world) node(adjust ...func(*Ledger)) *Ledger {
	l := newLedger(w.books(), slog.New(slog.DiscardHandler))
	l.timing.retry = 10 * time.Millisecond
	for _, change := range adjust {
		change(l)
	}
	_, err := l.start(w.Context())
	w.must(err)
	w.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		if err := l.Close(ctx); err != nil {
			w.Error(err)
		}
	})
	return l
}

func quickBeats(l *Ledger) { l.timing.beat = 20 * time.Millisecond }

// freeze stops a node's writer and leaves its connections open.
func freeze(l *Ledger) {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	close(l.stop)
	<-l.stopped
}

// kill ends a node as the death of its process would.
func (w *world) kill(l *Ledger) {
	freeze(l)
	l.writer.disconnect()
	w.eventually("the node's lock is free", func() bool {
		absent, err := w.db.Presence(0).Absent(l.node)
		return err == nil && absent
	})
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (w *world) org(org NewOrg) *account.Account {
	w.Helper()
	if org.Name == "" {
		org.Name = NewID().String()
	}
	a, err := w.CreateOrg(w.Context(), org)
	w.must(err)
	return a
}

func (w *world) prepaid(credit money.Nanos) *account.Account { return w.org(NewOrg{Credit: &credit}) }

func (w *world) stands(b *Books, a *account.Account) Standing {
	w.Helper()
	s, err := b.Standing(w.Context(), a.ID)
	w.must(err)
	return s
}

func (w *world) turn(a *account.Account, cost money.Nanos) *Entry {
	return &Entry{
		RequestID: IDAt(w.now()), AccountID: a.ID, KeyID: "key_0123456789ab", At: w.now(), Duration: 812 * time.Millisecond,
		Surface: llm.Chat, RequestModel: "haiku", Provider: "anthropic", Model: "claude-haiku-4-5",
		Status: OK, HTTPStatus: 200, Usage: llm.Usage{Input: 100, Output: 20}, Cost: cost,
	}
}

func (w *world) call(a *account.Account) *Entry {
	return &Entry{
		RequestID: IDAt(w.now()), AccountID: a.ID, KeyID: "key_0123456789ab", At: w.now(), Duration: 300 * time.Millisecond,
		Provider: "tako", Model: "tako:search", Tool: true, Status: OK, Searches: 1, Cost: searchFee, ToolFee: searchFee,
	}
}

func search(a *account.Account, perMinute int) Want {
	return Want{Account: a, Min: searchFee, Max: searchFee, Vendor: "tako", PerMinute: perMinute}
}

func (w *world) hold(l *Ledger, want Want) Hold {
	w.Helper()
	h, err := l.Hold(w.Context(), want)
	w.must(err)
	return h
}

func (w *world) refused(l *Ledger, want Want, reason error) {
	w.Helper()
	if _, err := l.Hold(w.Context(), want); !errors.Is(err, reason) {
		w.Fatalf("Hold returned %v, want %v", err, reason)
	}
}

func (w *world) charge(l *Ledger, entries ...*Entry) {
	w.Helper()
	var last Receipt
	for _, e := range entries {
		last = l.Settle(Hold{}, e)
	}
	w.must(last.Wait(w.Context()))
}

func (w *world) verified(entries int64) {
	w.Helper()
	report, err := w.Verify(w.Context())
	w.must(err)
	if len(report.Differences) > 0 || report.Entries != entries {
		w.Fatalf("Verify gave %+v, want %d entries and no differences", report, entries)
	}
}

// faultyPipe counts a writer's commits, and fails them on demand.
type faultyPipe struct {
	store.Pipe
	durable  bool
	syncs    atomic.Int64
	down     atomic.Bool
	loseAcks atomic.Int64 // this many durable commits succeed, but are reported as failed
}

func (p *faultyPipe) install(l *Ledger) { p.Pipe, l.writer.pipe = l.writer.pipe, p }

func (p *faultyPipe) Begin(durable bool) {
	p.durable = durable
	p.Pipe.Begin(durable)
}

func (p *faultyPipe) Commit() error {
	if p.down.Load() {
		p.Close()
		return store.ErrUnavailable
	}
	err := p.Pipe.Commit()
	if p.durable {
		p.syncs.Add(1)
		if p.loseAcks.Load() > 0 {
			p.loseAcks.Add(-1)
			return store.ErrUnavailable
		}
	}
	return err
}

// crampedPipe makes SQLite itself report a full disk, by not letting the file grow.
type crampedPipe struct {
	store.Pipe
	full atomic.Bool
}

func (p *crampedPipe) Begin(durable bool) {
	p.Pipe.Begin(durable)
	if p.full.Load() {
		p.Exec(`PRAGMA max_page_count = 1`) // until the failure closes the connection
	}
}
