package ledger

import (
	"context"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/money"
)

// Want describes the hold for one attempt.
type Want struct {
	Account  *account.Account
	Min, Max money.Nanos

	// For a tool call: the vendor, and the calls that the account may make to it
	// in any minute, or 0 for no limit.
	Vendor    string
	PerMinute int
}

// Hold is money set aside for one attempt. The zero Hold has none.
type Hold struct{ claim *claim }

type claim struct {
	purse  *purse
	amount money.Nanos
	ended  bool
}

// Amount is how much is held: nothing for an account with no balance and no cap.
func (h Hold) Amount() money.Nanos {
	if h.claim == nil {
		return 0
	}
	return h.claim.amount
}

// end frees the hold the first time, and reports whether that freed money.
func (h Hold) end() bool {
	c := h.claim
	if c == nil || c.ended || c.amount == 0 {
		return false
	}
	c.ended = true
	c.purse.held -= c.amount
	return true
}

// purse is this node's side of one account, guarded by the ledger's mutex.
//
// While an account is busy and far from its limits, the writer also sets aside a
// share of what is left. Model turns take their holds from this spare money
// without waiting for the database. Other nodes cannot spend it meanwhile, and it
// goes back after [lendFor]. Tool calls are always checked in the database.
type purse struct {
	accountID int64
	held      money.Nanos // open holds
	owed      money.Nanos // charges not yet written
	asks      []*ask      // holds waiting for the writer

	ceiling   money.Nanos // how far held and owed may grow on spare money
	lentUntil time.Time
	terms     terms        // under which the spare money was set aside
	turns     [2]time.Time // when the last two turns asked, latest first
	lastTurn  money.Nanos  // how much the latest asked for

	recorded record // what the database has; the writer's alone
}

const (
	lendFor   = 100 * time.Millisecond
	lendShare = 8 // the spare money is one part in this many of what is left
)

// terms are an account's limits, apart from the amount of its balance.
type terms struct {
	prepaid    bool
	monthlyCap money.Nanos // or noCap
}

const noCap = -1

func termsOf(a *account.Account) terms {
	if a.MonthlyCap == nil {
		return terms{a.Prepaid, noCap}
	}
	return terms{a.Prepaid, *a.MonthlyCap}
}

// ask is a hold that the database must decide.
type ask struct {
	Want
	claim     claim
	since     time.Time
	done      chan struct{}
	err       error
	again     bool // refused for now, but worth another try
	answered  bool
	abandoned bool
}

func (a *ask) answer(err error) {
	a.err, a.answered = err, true
	close(a.done)
}

// Hold sets aside as much of want.Max as is available, and at least want.Min,
// so that concurrent attempts cannot spend it twice. A want with no Max passes
// whatever the balance; any other needs something to be available. A refused call
// does not count toward its vendor's rate.
//
// It fails with [ErrNoCredit], [ErrOverCap], [ErrRateLimited], ctx's error, or,
// for any account, store.ErrUnavailable while charges cannot be written.
// Otherwise the caller must settle or release the hold, even after ctx ends.
func (l *Ledger) Hold(ctx context.Context, want Want) (Hold, error) {
	want.Max = max(want.Max, 0)
	want.Min = min(want.Min, want.Max)
	if want.PerMinute <= 0 && (want.Max == 0 || !want.Account.Metered()) {
		return Hold{}, l.Err()
	}
	now := time.Now()

	l.mu.Lock()
	if err := l.Err(); err != nil {
		l.mu.Unlock()
		return Hold{}, err
	}
	p := l.purse(want.Account.ID)
	if want.Vendor == "" {
		p.turns, p.lastTurn = [2]time.Time{now, p.turns[0]}, want.Max
		if want.Max <= p.ceiling-p.held-p.owed && now.Before(p.lentUntil) && p.terms == termsOf(want.Account) {
			p.held += want.Max
			l.mu.Unlock()
			return Hold{&claim{purse: p, amount: want.Max}}, nil
		}
	}
	a := &ask{Want: want, claim: claim{purse: p}, since: now, done: make(chan struct{})}
	p.asks = append(p.asks, a)
	l.dirty[p.accountID] = p
	l.mu.Unlock()

	l.signal()
	return l.await(ctx, a)
}

func (l *Ledger) await(ctx context.Context, a *ask) (Hold, error) {
	select {
	case <-a.done:
	case <-ctx.Done():
		l.mu.Lock()
		a.abandoned = !a.answered
		l.mu.Unlock()
		if a.abandoned {
			return Hold{}, ctx.Err()
		}
	}
	if a.err != nil {
		return Hold{}, a.err
	}
	return Hold{&a.claim}, nil
}

// Release frees a hold whose attempt never started. It does nothing to a hold
// that is already settled or released.
func (l *Ledger) Release(h Hold) {
	if h.Amount() == 0 {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if h.end() {
		l.dirty[h.claim.purse.accountID] = h.claim.purse
		l.signal()
	}
}

func (l *Ledger) purse(accountID int64) *purse {
	p := l.purses[accountID]
	if p == nil {
		p = &purse{accountID: accountID}
		l.purses[accountID] = p
	}
	return p
}

func (l *Ledger) heldHere(accountID int64) money.Nanos {
	l.mu.Lock()
	defer l.mu.Unlock()
	if p := l.purses[accountID]; p != nil {
		return p.held + p.owed
	}
	return 0
}
