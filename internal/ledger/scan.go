package ledger

import (
	"context"
	"iter"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

// position is an entry's place in its account's listing. The zero position is before the newest.
type position struct {
	request ID
	seq     int64
}

func (r *row) position() position { return position{r.request(), r.seq} }

// where collects the conditions of a query on one account's entries.
type where struct {
	sql  string
	args []any
}

func ofAccount(id int64) where { return where{`WHERE account_id = ?`, []any{id}} }

func (w where) and(condition string, args ...any) where {
	return where{w.sql + ` AND ` + condition, append(w.args[:len(w.args):len(w.args)], args...)}
}

// clockSlack allows for an attempt that seems to start before its request.
const clockSlack = time.Second

// page returns up to limit of the entries that started in [from, to) and follow
// after, newest request first. A zero time leaves that end open.
func page(ctx context.Context, r store.Reader, accountID int64, from, to time.Time, after position, limit int) ([]*row, error) {
	// The conditions on request_id select nothing more, but let the primary key narrow the search.
	w := ofAccount(accountID)
	if !from.IsZero() {
		var lag int64
		err := r.Row(ctx, `SELECT coalesce(max(max_lag), 0) FROM monthly_spend WHERE account_id = ? AND month >= ?`,
			accountID, monthOf(from)).Scan(&lag)
		if err != nil {
			return nil, err
		}
		first := firstID(from.Add(-time.Duration(lag+1) * time.Microsecond))
		w = w.and(`started_at >= ? AND request_id >= ?`, from, first[:])
	}
	if !to.IsZero() {
		w = w.and(`started_at < ?`, to)
	}
	if after != (position{}) {
		w = w.and(`request_id <= ? AND (request_id < ? OR seq < ?)`, after.request[:], after.request[:], after.seq)
	} else if !to.IsZero() {
		last := firstID(to.Add(clockSlack))
		w = w.and(`request_id < ?`, last[:])
	}
	return store.All(ctx, r, scanRow, selectEntries+w.sql+` ORDER BY request_id DESC, seq DESC LIMIT ?`, append(w.args, limit)...)
}

// Entries yields the entries that started in [from, to), newest request first.
// A zero time leaves that end open. It keeps no connection while the caller works.
func (b *Books) Entries(ctx context.Context, accountID int64, from, to time.Time) iter.Seq2[*Entry, error] {
	return entries(ctx, b.db.Reader, accountID, from, to)
}

func entries(ctx context.Context, r store.Reader, accountID int64, from, to time.Time) iter.Seq2[*Entry, error] {
	const pageSize = 2000
	return func(yield func(*Entry, error) bool) {
		for after := (position{}); ; {
			rows, err := page(ctx, r, accountID, from, to, after, pageSize)
			if err != nil {
				yield(nil, err)
				return
			}
			for _, row := range rows {
				if after = row.position(); !yield(&row.Entry, nil) {
					return
				}
			}
			if len(rows) < pageSize {
				return
			}
		}
	}
}

// Spend is what one key spent on one model or tool in one UTC day.
type Spend struct {
	Day   time.Time
	KeyID string
	Model string // or the tool
	Tool  bool
	Tally
}

const selectSpend = `SELECT day, key_id, item, tool, attempts, unpriced, prompt_tokens, completion_tokens, cost
	FROM daily_spend WHERE account_id = ? `

func scanSpend(row store.Row) (s Spend, err error) {
	var day int64
	err = row.Scan(&day, &s.KeyID, &s.Model, &s.Tool, &s.Attempts, &s.Unpriced, &s.PromptTokens, &s.CompletionTokens, &s.Cost)
	s.Day = dayStart(day)
	return s, err
}

// Spend lists the spend of every day that [from, to) touches, oldest first.
func (b *Books) Spend(ctx context.Context, accountID int64, from, to time.Time) ([]Spend, error) {
	return store.All(ctx, b.db.Reader, scanSpend, selectSpend+`AND day BETWEEN ? AND ? ORDER BY day, key_id, item, tool`,
		accountID, dayOf(from), dayOf(to.Add(-1)))
}
