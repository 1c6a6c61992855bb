package ledger

import (
	"errors"
	"flag"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/money"
)

// model is the plainest ledger that could be right, for one account.
type model struct {
	balance, monthlyCap *money.Nanos
	spend               map[string]money.Nanos
	held                money.Nanos
	calls               []time.Time
}

const monthLayout = "2006-01"

func (m *model) hold(want Want, now time.Time) (amount money.Nanos, refusals []error) {
	recent := 0
	for _, at := range m.calls {
		if now.Sub(at) < time.Minute {
			recent++
		}
	}
	if want.PerMinute > 0 && recent >= want.PerMinute {
		return 0, []error{ErrRateLimited}
	}
	if m.balance != nil || m.monthlyCap != nil {
		amount = want.Max
	}
	limit := func(left money.Nanos, refusal error) {
		if amount = min(amount, left-m.held); left-m.held < max(want.Min, 1) {
			refusals = append(refusals, refusal)
		}
	}
	if want.Max > 0 && m.balance != nil {
		limit(*m.balance, ErrNoCredit)
	}
	if want.Max > 0 && m.monthlyCap != nil {
		limit(*m.monthlyCap-m.spend[now.Format(monthLayout)], ErrOverCap)
	}
	if refusals != nil {
		return 0, refusals
	}
	if m.held += amount; want.PerMinute > 0 {
		m.calls = append(m.calls, now)
	}
	return amount, nil
}

// trial runs one random history on both the ledger and the model.
type trial struct {
	w       *world
	l       *Ledger
	org     *account.Account
	m       model
	open    []Hold
	last    Receipt
	entries *int64
}

var amounts = rapid.Map(rapid.Int64Range(0, 400), func(n int64) money.Nanos { return money.Nanos(n) })

func (r *trial) hold(t *rapid.T) {
	want := Want{Account: r.org, Max: amounts.Draw(t, "max") / 4}
	want.Min = min(want.Max, amounts.Draw(t, "min"))
	if rapid.Bool().Draw(t, "call") {
		want.Vendor, want.PerMinute = "tako", 3
	}
	amount, refusals := r.m.hold(want, r.w.now())
	got, err := r.l.Hold(t.Context(), want)
	expected := err == nil && refusals == nil || slices.ContainsFunc(refusals, func(e error) bool { return errors.Is(err, e) })
	if !expected || got.Amount() != amount {
		t.Fatalf("held %d (%v), want %d (%v)", got.Amount(), err, amount, refusals)
	}
	if err == nil {
		r.open = append(r.open, got)
	}
}

func (r *trial) end(t *rapid.T) {
	if len(r.open) == 0 {
		t.Skip()
	}
	i := rapid.IntRange(0, len(r.open)-1).Draw(t, "hold")
	hold := r.open[i]
	r.open = slices.Delete(r.open, i, i+1)
	r.m.held -= hold.Amount()
	if rapid.Bool().Draw(t, "release") {
		r.l.Release(hold)
		return
	}
	cost := amounts.Draw(t, "cost") / 3
	r.last = r.l.Settle(hold, r.w.turn(r.org, cost))
	*r.entries++
	r.m.spend[r.w.now().Format(monthLayout)] += cost
	if r.m.balance != nil {
		r.m.balance = new(*r.m.balance - cost)
	}
}

// compare waits for the charges so far, as a client would, and checks the standing.
func (r *trial) compare(t *rapid.T) {
	r.w.must(r.last.Wait(t.Context()))
	want := Standing{r.m.balance, r.m.held, r.m.spend[r.w.now().Format(monthLayout)], r.m.monthlyCap}
	if diff := cmp.Diff(want, r.w.stands(r.l.Books, r.org)); diff != "" {
		t.Fatalf("standing (-want +got):\n%s", diff)
	}
}

func (r *trial) reload(t *rapid.T) {
	org, err := r.w.accounts.Get(t.Context(), r.org.ID)
	r.w.must(err)
	r.org = org
}

func (r *trial) grant(t *rapid.T) {
	r.compare(t)
	amount := amounts.Draw(t, "credit") * 5
	_, _, err := r.w.Grant(t.Context(), r.org.ID, Credit{Amount: amount})
	r.w.must(err)
	if r.m.balance != nil {
		amount += *r.m.balance
	}
	r.m.balance = &amount
	r.reload(t)
}

func (r *trial) setCap(t *rapid.T) {
	r.m.monthlyCap = new(amounts.Draw(t, "cap") * 5)
	r.w.must(r.w.accounts.SetCap(t.Context(), r.org.ID, r.m.monthlyCap))
	r.reload(t)
}

func (r *trial) wait(t *rapid.T) {
	r.compare(t)
	r.w.setClock(r.w.now().Add(rapid.SampledFrom([]time.Duration{time.Second, 35 * time.Second, 200 * time.Hour}).Draw(t, "pause") + time.Millisecond))
}

func TestLedgerAgreesWithASimpleModel(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "30")); err != nil {
			t.Fatal(err)
		}
	}
	eachEngine(t, func(w *world) {
		l := w.node()
		var entries int64
		rapid.Check(w.TB, func(t *rapid.T) {
			r := &trial{w: w, l: l, org: w.org(NewOrg{}), m: model{spend: map[string]money.Nanos{}}, entries: &entries}
			t.Repeat(map[string]func(*rapid.T){
				"hold": r.hold, "hold again": r.hold, "hold once more": r.hold, "end": r.end, "end again": r.end,
				"grant": r.grant, "cap": r.setCap, "wait": r.wait,
			})
			r.compare(t)
		})
		w.verified(entries)
	})
}
