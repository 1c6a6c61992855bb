package ledger

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

func TestRestartFreesOnlyTheDeadNodesHolds(t *testing.T) {
	eachEngine(t, func(w *world) {
		dead, live, org := w.node(), w.node(), w.prepaid(money.Dollar)
		w.hold(dead, Want{Account: org, Max: 70 * cent})
		w.hold(live, Want{Account: org, Max: 20 * cent, Vendor: "tako"})
		w.kill(dead)
		if s := w.stands(w.node().Books, org); s.Held != 20*cent {
			w.Errorf("held %v after the restart, want the live node's 0.20", s.Held)
		}
	})
}

func TestServersRestartIsNotTakenForANodesDeath(t *testing.T) {
	w := newWorld(t, storetest.Postgres(t))
	reconnecting, org := w.node(), w.prepaid(money.Dollar)
	w.hold(reconnecting, search(org, 0))
	w.kill(reconnecting)
	_, err := w.db.Exec(t.Context(), `UPDATE nodes SET epoch = epoch - 1`)
	w.must(err)
	starting := w.node(func(l *Ledger) { l.timing.reconnect = time.Hour })
	if s := w.stands(starting.Books, org); s.Held != searchFee {
		t.Errorf("held %v, want the hold of the node that has not reconnected yet", s.Held)
	}
}

func TestDeadNodesHoldsExpire(t *testing.T) {
	eachEngine(t, func(w *world) {
		org := w.prepaid(money.Dollar)
		w.node(quickBeats, func(l *Ledger) { l.timing.reconnect, l.timing.silence = 50*time.Millisecond, time.Hour })
		dead := w.node()
		w.hold(dead, search(org, 0))
		w.kill(dead)
		w.eventually("the dead node's hold is freed", func() bool { return w.stands(w.Books, org).Held == 0 })
	})
}

func TestSilentNodeLosesItsHoldsAndRecordsThemAgain(t *testing.T) {
	eachEngine(t, func(w *world) {
		org := w.prepaid(money.Dollar)
		silent := w.node(func(l *Ledger) { l.timing.beat = time.Hour })
		w.hold(silent, search(org, 0))
		watcher := w.node(quickBeats, func(l *Ledger) { l.timing.silence = 50 * time.Millisecond })
		w.eventually("the silent node's hold is freed", func() bool { return w.stands(w.Books, org).Held == 0 })
		w.must(watcher.Close(w.Context()))

		freeze(silent) // so that the test can take the writer's next steps itself
		defer silent.writer.disconnect()
		if err := silent.writer.beat(); !errors.Is(err, errDropped) {
			w.Fatalf("the next beat returned %v, want it to notice", err)
		}
		w.must(silent.writer.restate())
		if s := w.stands(w.Books, org); s.Held != searchFee {
			w.Errorf("held %v, want the hold back", s.Held)
		}
	})
}

func TestOutageRefusesWorkKeepsChargesAndEnds(t *testing.T) {
	eachEngine(t, func(w *world) {
		pipe := new(faultyPipe)
		l := w.node(pipe.install, func(l *Ledger) { l.timing.patience = 50 * time.Millisecond })
		org, unmetered := w.prepaid(money.Dollar), w.org(NewOrg{})
		settled, open := w.hold(l, search(org, 0)), w.hold(l, search(org, 0))

		pipe.down.Store(true)
		receipt := l.Settle(settled, w.call(org))
		if err := receipt.Wait(w.Context()); !errors.Is(err, store.ErrUnavailable) {
			w.Fatalf("Wait returned %v during the outage", err)
		}
		w.refused(l, search(org, 0), store.ErrUnavailable)
		w.refused(l, Want{Account: unmetered, Max: cent}, store.ErrUnavailable)
		l.Settle(Hold{}, w.turn(unmetered, cent))

		pipe.down.Store(false)
		w.eventually("service resumes", func() bool { return l.Err() == nil })
		w.must(receipt.Wait(w.Context()))
		if s := w.stands(w.Books, org); s.Held != open.Amount() || *s.Balance != money.Dollar-searchFee {
			w.Errorf("held %v with a balance of %v, want one search held and one charged", s.Held, s.Balance)
		}
		w.verified(2)
	})
}

func TestCommitThatOnlySeemedToFailIsNotRepeated(t *testing.T) {
	eachEngine(t, func(w *world) {
		pipe := new(faultyPipe)
		l, org := w.node(pipe.install), w.prepaid(money.Dollar)
		pipe.loseAcks.Store(2)
		w.charge(l, w.turn(org, cent), w.turn(org, 2*cent))
		w.eventually("service resumes", func() bool { return l.Err() == nil })
		if s := w.stands(l.Books, org); *s.Balance != 97*cent || s.Held != 0 || pipe.loseAcks.Load() != 0 {
			w.Errorf("held %v with a balance of %v, want 0 and 0.97", s.Held, s.Balance)
		}
		w.verified(2)
	})
}

func TestFullDiskStopsWorkUntilThereIsRoom(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	pipe := &crampedPipe{}
	l := w.node(func(l *Ledger) { pipe.Pipe, l.writer.pipe = l.writer.pipe, pipe })
	org := w.prepaid(100 * money.Dollar)

	pipe.full.Store(true)
	for range 500 {
		l.Settle(Hold{}, w.turn(org, cent))
	}
	w.eventually("the ledger finds the disk full", func() bool {
		return l.Err() != nil && strings.Contains(l.Err().Error(), "full")
	})
	w.refused(l, search(org, 0), store.ErrUnavailable)

	pipe.full.Store(false)
	w.eventually("service resumes", func() bool { return l.Err() == nil })
	w.verified(500)
}

func TestHoldsSurviveLosingEveryConnection(t *testing.T) {
	w := newWorld(t, storetest.Postgres(t))
	nodes, org := []*Ledger{w.node(quickBeats), w.node(quickBeats)}, w.prepaid(2*searchFee)
	holds := []Hold{w.hold(nodes[0], search(org, 0)), w.hold(nodes[1], search(org, 0))}

	// As in a crash, which also loses the commits that were not synced.
	w.must(w.db.Write(t.Context(), func(tx store.Tx) error {
		if _, err := tx.Exec(t.Context(), `TRUNCATE holds`); err != nil {
			return err
		}
		_, err := tx.Exec(t.Context(), `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid()`)
		return err
	}))
	w.eventually("both nodes are back with their holds", func() bool {
		return w.stands(w.Books, org).Held == 2*searchFee && nodes[0].Err() == nil && nodes[1].Err() == nil
	})
	for i, l := range nodes {
		w.refused(l, search(org, 0), ErrNoCredit)
		w.must(l.Settle(holds[i], w.call(org)).Wait(t.Context()))
	}
	w.verified(2)
}

func TestCloseFlushesAndFreesHolds(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.prepaid(100*money.Dollar)
		w.hold(l, search(org, 0))
		for range 3 * maxBatch {
			l.Settle(Hold{}, w.turn(org, cent))
		}
		w.must(l.Close(w.Context()))
		w.verified(3 * maxBatch)
		if s := w.stands(w.Books, org); s.Held != 0 {
			w.Errorf("held %v after Close", s.Held)
		}
		w.refused(l, search(org, 0), store.ErrUnavailable)
		if err := l.Settle(Hold{}, w.call(org)).Wait(w.Context()); !errors.Is(err, store.ErrUnavailable) {
			w.Errorf("a receipt after Close gave %v", err)
		}
	})
}

func TestCloseReportsWhatItCouldNotWrite(t *testing.T) {
	w := newWorld(t, storetest.SQLite(t))
	pipe := new(faultyPipe)
	l, org := w.node(pipe.install), w.prepaid(money.Dollar)
	pipe.down.Store(true)
	l.Settle(Hold{}, w.call(org))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := l.Close(ctx); err == nil || !strings.HasPrefix(err.Error(), "1 ledger entries") {
		t.Errorf("Close returned %v, want a count of lost entries", err)
	}
}
