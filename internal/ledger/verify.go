package ledger

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// Report is the result of [Books.Verify].
type Report struct {
	Accounts, Entries int64
	Differences       []string // one sentence each; none if the ledger is sound
}

// Verify recomputes every balance and every monthly and daily total from the
// credits and the entries. It reads one snapshot, so it is safe while serving.
func (b *Books) Verify(ctx context.Context) (*Report, error) {
	report := new(Report)
	err := b.db.Snapshot(ctx, func(r store.Reader) error {
		audits, err := store.All(ctx, r, func(row store.Row) (*audit, error) {
			a := &audit{reader: r, report: report}
			return a, row.Scan(&a.accountID, &a.name, &a.balance, &a.credited)
		}, `SELECT id, name, balance, (SELECT CAST(sum(amount + spent_before) AS BIGINT) FROM credits WHERE account_id = accounts.id)
			FROM accounts ORDER BY id`)
		if err != nil {
			return err
		}
		for _, a := range audits {
			if err := a.run(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(report.Differences)
	return report, nil
}

// audit checks one account.
type audit struct {
	reader store.Reader
	report *Report

	accountID         int64
	name              string
	balance, credited *money.Nanos
	computed          totals
}

func (a *audit) differ(format string, args ...any) {
	a.report.Differences = append(a.report.Differences, a.name+": "+fmt.Sprintf(format, args...))
}

func (a *audit) run(ctx context.Context) error {
	a.report.Accounts++
	for entry, err := range entries(ctx, a.reader, a.accountID, time.Time{}, time.Time{}) {
		if err != nil {
			return err
		}
		a.report.Entries++
		a.computed.add(entry)
	}
	a.checkBalance()
	if err := a.checkMonths(ctx); err != nil {
		return err
	}
	return a.checkDays(ctx)
}

func (a *audit) checkBalance() {
	recorded, computed := "none", "none"
	if a.balance != nil {
		recorded = "$" + a.balance.String()
	}
	if a.credited != nil {
		computed = "$" + (*a.credited - a.computed.cost).String()
	}
	if recorded != computed {
		a.differ("the balance is %s, but the credits and entries give %s", recorded, computed)
	}
}

func (a *audit) checkMonths(ctx context.Context) error {
	recorded := map[int64]money.Nanos{}
	for month := range a.computed.months {
		recorded[month] = 0
	}
	_, err := store.All(ctx, a.reader, func(row store.Row) (month int64, err error) {
		var cost money.Nanos
		err = row.Scan(&month, &cost)
		recorded[month] = cost
		return month, err
	}, `SELECT month, cost FROM monthly_spend WHERE account_id = ?`, a.accountID)
	for month, cost := range recorded {
		if computed := a.computed.months[month].cost; computed != cost {
			a.differ("the spend of %s is $%s, but the entries give $%s", monthStart(month).Format("2006-01"), cost, computed)
		}
	}
	return err
}

func (a *audit) checkDays(ctx context.Context) error {
	recorded := map[dayKey]Tally{}
	for key := range a.computed.days {
		recorded[key] = Tally{}
	}
	days, err := store.All(ctx, a.reader, scanSpend, selectSpend, a.accountID)
	for _, s := range days {
		recorded[dayKey{dayOf(s.Day), s.KeyID, s.Model, s.Tool}] = s.Tally
	}
	for key, tally := range recorded {
		var computed Tally
		if found := a.computed.days[key]; found != nil {
			computed = *found
		}
		if computed != tally {
			a.differ("the totals of %s for %q by %s are %+v, but the entries give %+v",
				dayStart(key.day).Format(time.DateOnly), key.item, key.keyID, tally, computed)
		}
	}
	return err
}
