package ledger

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// Request is one request of a client, summed over its turns and calls.
type Request struct {
	ID           ID
	At           time.Time
	Duration     time.Duration
	KeyID, Model string
	Surface      llm.Protocol
	Status       Status // of its last model attempt
	HTTPStatus   int
	Turns, Calls int

	Usage               llm.Usage
	Cost                money.Nanos
	Estimated, Unpriced bool // true of any entry

	Entries []Entry // in the order in which they started
}

// summarize folds rows, of which there is at least one, in the order of settling.
func summarize(id ID, rows []*row) Request {
	slices.SortStableFunc(rows, func(a, b *row) int { return a.At.Compare(b.At) })
	r := Request{ID: id, At: rows[0].At}
	var turn ID
	for _, e := range rows {
		r.Entries = append(r.Entries, e.Entry)
		r.Duration = max(r.Duration, e.At.Add(e.Duration).Sub(r.At))
		r.KeyID, r.Model, r.Surface = cmp.Or(r.KeyID, e.KeyID), cmp.Or(r.Model, e.RequestModel), cmp.Or(r.Surface, e.Surface)
		r.Usage.Add(e.Usage)
		r.Cost += e.Cost
		r.Estimated, r.Unpriced = r.Estimated || e.Estimated, r.Unpriced || e.Unpriced
		if e.Tool {
			r.Calls++
		} else if e.RequestID != turn {
			r.Turns++
			turn = e.RequestID
		}
		// The model goes on after a failed call, but nothing does after a stopped one.
		if !e.Tool || r.Turns == 0 || e.Status == Stopped {
			r.Status, r.HTTPStatus = e.Status, e.HTTPStatus
		}
	}
	r.Model = cmp.Or(r.Model, rows[0].Model)
	return r
}

// rowsOf returns the entries of the request that has this id, or a turn with it.
func (b *Books) rowsOf(ctx context.Context, accountID int64, id ID) ([]*row, error) {
	rows, err := store.All(ctx, b.db.Reader, scanRow, selectEntries+`WHERE account_id = ?
		AND request_id = coalesce((SELECT request_id FROM entries WHERE turn_id = ? LIMIT 1), ?) ORDER BY seq`,
		accountID, id[:], id[:])
	if err == nil && len(rows) == 0 {
		err = orNotFound(store.ErrNoRows, "request")
	}
	return rows, err
}

// Request finds one of the account's requests by its id or by one of its turns'.
func (b *Books) Request(ctx context.Context, accountID int64, id ID) (*Request, error) {
	rows, err := b.rowsOf(ctx, accountID, id)
	if err != nil {
		return nil, err
	}
	return new(summarize(rows[0].request(), rows)), nil
}

// Filter selects requests. A field left zero selects all.
type Filter struct {
	From, To time.Time // when the request began: From is included and To is not
	KeyID    string
	Model    string // the model that it named, or a tool that it called
	Status   Status
	Before   ID  // the previous page's next
	Limit    int // 50 unless given
}

// Requests lists an account's requests, newest first. The id of next is zero on the last page.
func (b *Books) Requests(ctx context.Context, accountID int64, f Filter) (requests []Request, next ID, err error) {
	limit := min(cmp.Or(max(f.Limit, 0), 50), maxLimit)
	for {
		found, err := b.candidates(ctx, accountID, f, limit+1)
		if err != nil {
			return nil, ID{}, err
		}
		for _, r := range found {
			if f.Before = r.ID; f.Status != "" && r.Status != f.Status {
				continue
			}
			if len(requests) == limit {
				return requests, requests[limit-1].ID, nil
			}
			requests = append(requests, r)
		}
		if len(found) <= limit {
			return requests, ID{}, nil
		}
	}
}

// candidates returns requests that match f, except that any of their entries may be the one with its status.
func (b *Books) candidates(ctx context.Context, accountID int64, f Filter, limit int) ([]Request, error) {
	w := ofAccount(accountID)
	if !f.From.IsZero() {
		first := firstID(f.From)
		w = w.and(`request_id >= ?`, first[:])
	}
	if f.Before.IsZero() && !f.To.IsZero() {
		f.Before = firstID(f.To)
	}
	if !f.Before.IsZero() {
		w = w.and(`request_id < ?`, f.Before[:])
	}
	if f.KeyID != "" {
		w = w.and(`key_id = ?`, f.KeyID)
	}
	if f.Status != "" {
		w = w.and(`status = ?`, slices.Index(statuses, f.Status))
	}
	if f.Status != "" && f.Status != OK {
		w = w.and(`status <> 0`) // as the index of failures has it
	}
	if f.Model != "" && f.Status != "" { // they may be true of different entries
		w = w.and(`EXISTS (SELECT 1 FROM entries m WHERE m.account_id = e.account_id AND m.request_id = e.request_id AND m.item = ?)`, f.Model)
	} else if f.Model != "" {
		w = w.and(`item = ?`, f.Model)
	}
	rows, err := store.All(ctx, b.db.Reader, scanRow, selectEntries+`WHERE account_id = ? AND request_id IN
		(SELECT DISTINCT request_id FROM entries e `+w.sql+` ORDER BY request_id DESC LIMIT ?) ORDER BY request_id DESC, seq`,
		slices.Concat([]any{accountID}, w.args, []any{limit})...)

	var requests []Request
	for len(rows) > 0 {
		id, n := rows[0].request(), 1
		for n < len(rows) && rows[n].request() == id {
			n++
		}
		requests, rows = append(requests, summarize(id, rows[:n])), rows[n:]
	}
	return requests, err
}
