package ledger

import (
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/money"
)

func TestGrantIsIdempotent(t *testing.T) {
	eachEngine(t, func(w *world) {
		org, other := w.prepaid(0), w.prepaid(0)
		payment := Credit{Amount: 5 * money.Dollar, IdempotencyKey: "payment-1"}
		var granted atomic.Int64
		var wg sync.WaitGroup
		for range 4 {
			books := w.books()
			wg.Go(func() {
				if _, fresh, err := books.Grant(w.Context(), org.ID, payment); err != nil {
					w.Error(err)
				} else if fresh {
					granted.Add(1)
				}
			})
		}
		wg.Wait()
		if s := w.stands(w.Books, org); granted.Load() != 1 || *s.Balance != payment.Amount {
			w.Errorf("%d grants left a balance of %v, want 1 and 5", granted.Load(), s.Balance)
		}
		if _, fresh, err := w.Grant(w.Context(), other.ID, payment); !fresh {
			w.Errorf("another account could not use the key: %v", err)
		}
		for credit, want := range map[Credit]error{
			{Amount: cent, IdempotencyKey: "payment-1"}: ErrConflict,
			{Amount: -cent}:                 account.ErrInvalid,
			{Amount: money.Max}:             account.ErrInvalid,
			{Amount: cent, Note: "\x1b[2J"}: account.ErrInvalid,
		} {
			if _, _, err := w.Grant(w.Context(), org.ID, credit); !errors.Is(err, want) {
				w.Errorf("granting %+v gave %v, want %v", credit, err, want)
			}
		}
		credits, err := w.Credits(w.Context(), org.ID)
		if err != nil || len(credits) != 2 || credits[0].IdempotencyKey != "payment-1" {
			w.Errorf("history is %+v (%v), want the payment and then the opening credit", credits, err)
		}
		w.verified(0)
	})
}

func TestFirstCreditDoesNotChargeForThePast(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.org(NewOrg{})
		w.charge(l, w.turn(org, 3*money.Dollar))
		if s := w.stands(w.Books, org); s.Balance != nil {
			w.Fatalf("the balance is %v, want none", s.Balance)
		}
		_, _, err := w.Grant(w.Context(), org.ID, Credit{Amount: money.Dollar})
		w.must(err)
		w.charge(l, w.turn(org, cent))
		if s := w.stands(w.Books, org); *s.Balance != 99*cent || s.MonthSpend != 301*cent {
			w.Errorf("the balance is %v and the spend %v, want 0.99 and 3.01", s.Balance, s.MonthSpend)
		}
		w.verified(2)
	})
}

func TestRefusedCreditLeavesNoOrganization(t *testing.T) {
	eachEngine(t, func(w *world) {
		if _, err := w.CreateOrg(w.Context(), NewOrg{Name: "acme", Credit: new(-cent)}); !errors.Is(err, account.ErrInvalid) {
			w.Fatalf("got %v, want a refusal", err)
		}
		if org := w.org(NewOrg{Name: "acme", Credit: new(money.Nanos)}); !org.Prepaid || !org.RequestLog {
			w.Errorf("made %+v, want it prepaid and logged", org)
		}
	})
}

func TestVerifyFindsEachKindOfDifference(t *testing.T) {
	eachEngine(t, func(w *world) {
		l := w.node()
		for name, tt := range map[string]struct{ damage, want string }{
			"balance": {`UPDATE accounts SET balance = balance + 1 WHERE id = ?`, "the balance is $0.990000001, but the credits and entries give $0.99"},
			"credit":  {`DELETE FROM credits WHERE account_id = ?`, "the balance is $0.99, but the credits and entries give none"},
			"month":   {`DELETE FROM monthly_spend WHERE account_id = ?`, "the spend of 2027-03 is $0, but the entries give $0.01"},
			"entry":   {`DELETE FROM entries WHERE account_id = ?`, "the spend of 2027-03 is $0.01, but the entries give $0"},
			"day":     {`UPDATE daily_spend SET attempts = 2 WHERE account_id = ?`, "the totals of 2027-03-15"},
		} {
			org := w.org(NewOrg{Name: name, Credit: new(money.Dollar)})
			w.charge(l, w.turn(org, cent))
			_, err := w.db.Exec(w.Context(), tt.damage, org.ID)
			w.must(err)
			report, err := w.Verify(w.Context())
			w.must(err)
			if got := strings.Join(report.Differences, "\n"); !strings.Contains(got, name+": "+tt.want) {
				w.Errorf("%s: Verify reported:\n%s", name, got)
			}
		}
	})
}

func TestVerifyAgreesWhileServing(t *testing.T) {
	eachEngine(t, func(w *world) {
		l, org := w.node(), w.prepaid(1000*searchFee)
		var done atomic.Bool
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() {
			defer done.Store(true)
			w.race([]*Ledger{l}, search(org, 0), func() *Entry { return w.call(org) }, ErrNoCredit)
		})
		for !done.Load() {
			if report, err := w.Verify(w.Context()); err != nil || len(report.Differences) > 0 {
				w.Fatalf("Verify gave %+v (%v)", report, err)
			}
		}
	})
}
