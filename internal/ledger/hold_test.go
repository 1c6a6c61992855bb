package ledger

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/money"
)

// race has 16 clients, spread over the nodes, spend until they are refused, and counts what they bought.
func (w *world) race(nodes []*Ledger, want Want, entry func() *Entry, refusal error) int64 {
	var bought atomic.Int64
	var wg sync.WaitGroup
	for i := range 16 {
		l := nodes[i%len(nodes)]
		wg.Go(func() {
			for {
				hold, err := l.Hold(w.Context(), want)
				if err == nil {
					bought.Add(1)
					err = l.Settle(hold, entry()).Wait(w.Context())
				}
				if err != nil {
					if !errors.Is(err, refusal) {
						w.Errorf("got %v, want %v", err, refusal)
					}
					return
				}
			}
		})
	}
	wg.Wait()
	return bought.Load()
}

func TestRacingHoldsSpendExactlyWhatThereIs(t *testing.T) {
	eachEngine(t, func(w *world) {
		nodes := []*Ledger{w.node(), w.node()}
		const affordable = 300
		limit := affordable*searchFee + searchFee - 1
		var entries int64
		for _, tt := range []struct {
			org     NewOrg
			refusal error
		}{
			{NewOrg{Credit: &limit}, ErrNoCredit},
			{NewOrg{MonthlyCap: &limit}, ErrOverCap},
			{NewOrg{Credit: &limit, MonthlyCap: new(2 * limit)}, ErrNoCredit},
			{NewOrg{Credit: new(2 * limit), MonthlyCap: &limit}, ErrOverCap},
		} {
			for _, vendor := range []string{"tako", ""} { // without one, holds come from spare money too
				org := w.org(tt.org)
				want := Want{Account: org, Min: searchFee, Max: searchFee, Vendor: vendor}
				bought := w.race(nodes, want, func() *Entry { return w.call(org) }, tt.refusal)
				if s := w.stands(w.Books, org); bought != affordable || s.MonthSpend != affordable*searchFee || s.Held != 0 {
					w.Errorf("vendor %q: bought %d, want %d; standing %+v", vendor, bought, affordable, s)
				}
				entries += bought
			}
		}
		w.verified(entries)
	})
}

func TestHoldTakesWhatIsAvailable(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.prepaid(10*cent)
		first := w.hold(l, Want{Account: org, Max: 7 * cent})
		w.refused(l, Want{Account: org, Min: 4 * cent, Max: 7 * cent}, ErrNoCredit)
		second := w.hold(l, Want{Account: org, Min: cent, Max: 7 * cent})
		if first.Amount() != 7*cent || second.Amount() != 3*cent {
			w.Fatalf("held %v and %v, want 0.07 and 0.03", first.Amount(), second.Amount())
		}
		w.refused(l, Want{Account: org, Max: 1}, ErrNoCredit)
		w.hold(l, Want{Account: org, Vendor: "searxng", PerMinute: 60})
		if s := w.stands(w.Books, org); s.Held != 10*cent || *s.Balance != 10*cent {
			w.Errorf("standing is %+v, want all of an untouched balance held", s)
		}

		// A turn that costs more than it held is recorded whole, and counts before it is written.
		l.Release(second)
		receipt := l.Settle(first, w.turn(org, 12*cent))
		l.Release(first)
		l.Release(second)
		w.refused(l, search(org, 0), ErrNoCredit)
		w.must(receipt.Wait(w.Context()))
		if s := w.stands(l.Books, org); s.Held != 0 || *s.Balance != -2*cent {
			w.Errorf("held %v with a balance of %v, want 0 and -0.02", s.Held, s.Balance)
		}
		w.hold(l, Want{Account: org})
		w.verified(1)
	})
}

func TestCapFollowsUTCMonths(t *testing.T) {
	eachEngine(t, func(w *world) {
		tokyo := time.FixedZone("", 9*60*60)
		newYear := time.Date(2028, 1, 1, 0, 0, 0, 0, time.UTC).In(tokyo)
		w.setClock(newYear.Add(-time.Microsecond))
		l, org := w.node(), w.org(NewOrg{MonthlyCap: new(2 * searchFee)})
		w.charge(l, w.call(org))
		late, hold := w.call(org), w.hold(l, search(org, 0))
		w.refused(l, search(org, 0), ErrOverCap)

		w.setClock(newYear)
		w.must(l.Settle(hold, late).Wait(w.Context()))
		if s := w.stands(w.Books, org); s.MonthSpend != 0 {
			w.Errorf("January's spend is %v, want December's call left out", s.MonthSpend)
		}
		w.hold(l, search(org, 0))
		w.hold(l, search(org, 0))
		w.refused(l, search(org, 0), ErrOverCap)
		w.verified(2)
	})
}

func TestRateWindowSlidesAcrossNodes(t *testing.T) {
	eachEngine(t, func(w *world) {
		nodes := []*Ledger{w.node(), w.node()}
		org, other := w.org(NewOrg{}), w.org(NewOrg{})
		start := w.now()
		for range 20 {
			w.hold(nodes[0], search(org, 60))
		}
		for _, tt := range []struct {
			at      time.Duration
			allowed int64
		}{{30 * time.Second, 40}, {time.Minute - time.Millisecond, 0}, {time.Minute + time.Millisecond, 20}, {91 * time.Second, 40}, {time.Hour, 60}} {
			w.setClock(start.Add(tt.at))
			if got := w.race(nodes, search(org, 60), func() *Entry { return w.call(org) }, ErrRateLimited); got != tt.allowed {
				w.Errorf("after %v, %d calls were allowed, want %d", tt.at, got, tt.allowed)
			}
		}
		w.hold(nodes[1], search(other, 60))
		w.hold(nodes[1], Want{Account: org, Vendor: "parallel", PerMinute: 60})
	})
}

func TestRefusedCallUsesNoSlot(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.prepaid(0)
		w.refused(l, search(org, 1), ErrNoCredit)
		_, _, err := w.Grant(w.Context(), org.ID, Credit{Amount: money.Dollar})
		w.must(err)
		w.hold(l, search(org, 1))
		w.refused(l, search(org, 1), ErrRateLimited)
		if s := w.stands(w.Books, org); s.Held != searchFee {
			w.Errorf("held %v, want one search's fee", s.Held)
		}
	})
}

func TestCancelledHoldLeaksNothing(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.prepaid(money.Dollar)
		for i := range 200 {
			ctx, cancel := context.WithTimeout(w.Context(), time.Duration(i)*2*time.Microsecond)
			if hold, err := l.Hold(ctx, search(org, 0)); err == nil {
				l.Release(hold)
			}
			cancel()
		}
		w.hold(l, Want{Account: org, Min: money.Dollar, Max: money.Dollar, Vendor: "tako"})
		w.eventually("only the last hold is recorded", func() bool { return w.stands(w.Books, org).Held == money.Dollar })
	})
}

// lend makes turns on l until it has spare money for org.
func (w *world) lend(l *Ledger, org *account.Account) {
	w.eventually("the node has spare money", func() bool {
		l.Release(w.hold(l, Want{Account: org, Max: cent}))
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.lent[org.ID] != nil
	})
}

func TestSpareMoneyNeverCausesARefusalOrShowsAsHeld(t *testing.T) {
	eachEngine(t, func(w *world) {
		busy, other, org := w.node(), w.node(), w.prepaid(10*money.Dollar)
		w.lend(busy, org)
		if s := w.stands(busy.Books, org); s.Held != 0 {
			w.Errorf("held %v, want 0", s.Held)
		}
		w.hold(other, Want{Account: org, Min: 10 * money.Dollar, Max: 10 * money.Dollar})
		w.refused(busy, Want{Account: org, Max: cent}, ErrNoCredit)
	})
}

func TestSpareMoneyYieldsToANewCapAndToAnOverrun(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.prepaid(10*money.Dollar)
		w.lend(l, org)
		w.must(w.accounts.SetCap(w.Context(), org.ID, new(money.Nanos)))
		capped, err := w.accounts.Get(w.Context(), org.ID)
		w.must(err)
		w.refused(l, Want{Account: capped, Max: cent}, ErrOverCap)

		org = w.prepaid(10 * money.Dollar)
		w.lend(l, org)
		l.Settle(Hold{}, w.turn(org, 10*money.Dollar))
		w.refused(l, Want{Account: org, Max: cent}, ErrNoCredit)
	})
}

func TestOneSyncForEachRequestAndNoneForAHold(t *testing.T) {
	eachEngine(t, func(w *world) {
		pipe := new(faultyPipe)
		l, org := w.node(pipe.install), w.prepaid(money.Dollar)
		for i := range int64(5) {
			hold := w.hold(l, search(org, 60))
			if got := pipe.syncs.Load(); got != i {
				w.Fatalf("%d syncs after %d requests and a hold", got, i)
			}
			w.must(l.Settle(hold, w.call(org)).Wait(w.Context()))
		}
		if got := pipe.syncs.Load(); got != 5 {
			w.Errorf("%d syncs for 5 requests", got)
		}
	})
}
