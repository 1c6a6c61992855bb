// Package meter keeps the tab of one client request. Every turn and call is an
// attempt on it: money is held, the work is done, and the attempt is settled
// once, in the ledger and in telemetry alike.
package meter

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/telemetry"
)

// Tab is what one client request has spent. Its methods may be called concurrently.
type Tab struct {
	Ledger    *ledger.Ledger
	Telemetry *telemetry.Telemetry
	Log       *requestlog.Log // nil if this request is not to be kept

	Caller  *account.Caller
	ID      ledger.ID
	Surface llm.Protocol
	Model   string

	mu    sync.Mutex
	bill  llm.Bill
	usage llm.Usage
	paid  bool
	last  ledger.Receipt
}

// Attempt is one try at a turn or call. The caller fills in Entry, and must settle it.
type Attempt struct {
	ledger.Entry
	tab  *Tab
	hold ledger.Hold
	span telemetry.Span
}

// Open holds money for the attempt that entry begins to describe. A call over
// its vendor's rate is an error with the code [llm.CodeRateLimit], and is recorded.
func (t *Tab) Open(ctx context.Context, entry ledger.Entry, want ledger.Want) (context.Context, *Attempt, *llm.Error) {
	if ctx.Err() != nil {
		return ctx, nil, llm.Interrupted(ctx)
	}
	want.Account = t.Caller.Account
	hold, err := t.Ledger.Hold(ctx, want)
	if err != nil && !errors.Is(err, ledger.ErrRateLimited) {
		return ctx, nil, Explain(ctx, err)
	}
	entry.AccountID, entry.KeyID, entry.At = t.Caller.Account.ID, t.Caller.KeyID, time.Now()
	entry.Surface, entry.RequestModel = t.Surface, t.Model
	a, kind := &Attempt{Entry: entry, tab: t, hold: hold}, telemetry.Turn
	if entry.Tool {
		kind = telemetry.Call
	}
	ctx, a.span = t.Telemetry.Start(ctx, kind, nil)
	if err != nil {
		a.Settle(ledger.RateLimited)
		return ctx, nil, &llm.Error{Status: http.StatusTooManyRequests, Code: llm.CodeRateLimit}
	}
	return ctx, a, nil
}

// Settle records the attempt and frees its hold. It does not wait for the disk,
// and does nothing the second time.
func (a *Attempt) Settle(status ledger.Status) {
	if a.Status != "" {
		return
	}
	t := a.tab
	a.Status, a.Duration = status, time.Since(a.At)

	t.mu.Lock()
	t.last = t.Ledger.Settle(a.hold, &a.Entry)
	t.bill.Cost, t.bill.Unpriced = t.bill.Cost+a.Cost, t.bill.Unpriced || a.Unpriced
	t.usage.Add(a.Usage)
	t.paid = t.paid || a.Tool && status == ledger.OK
	t.mu.Unlock()

	outcome := telemetry.Outcome{
		Surface: string(t.Surface), Model: a.Model, Provider: a.Provider, Status: string(status),
		HTTPStatus: a.HTTPStatus, Usage: a.Usage, Cost: a.Cost,
	}
	if a.Tool {
		outcome.Model, outcome.Tool = "", a.Model
	}
	a.span.End(outcome)
}

// Total gives what has been settled so far.
func (t *Tab) Total() (llm.Bill, llm.Usage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.bill, t.usage
}

// PaidForCall reports whether a retry of the request would run a call again.
func (t *Tab) PaidForCall() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.paid
}

// Sync returns once everything settled is on disk, even if the client has gone.
func (t *Tab) Sync(ctx context.Context) *llm.Error {
	t.mu.Lock()
	last := t.last
	t.mu.Unlock()
	if err := last.Wait(context.WithoutCancel(ctx)); err != nil {
		return &llm.Error{
			Status: http.StatusServiceUnavailable, Code: llm.CodeGateway, Cause: err,
			Message: "The answer is withheld because the gateway's database could not record its cost. It will be recorded when the database is back.",
		}
	}
	return nil
}

// Keep adds to the request log, if this request is kept.
func (t *Tab) Keep(entry *ledger.Entry, kind requestlog.Kind, body ...[]byte) {
	if t.Log != nil {
		t.Log.Append(requestlog.Record{
			AccountID: t.Caller.Account.ID, RequestID: entry.RequestID, ParentID: entry.ParentID, Kind: kind, Body: body,
		})
	}
}

// Explain gives the client's error for one from the ledger or the database.
func Explain(ctx context.Context, err error) *llm.Error {
	quota := &llm.Error{Status: http.StatusTooManyRequests, Code: llm.CodeQuota}
	switch {
	case errors.Is(err, ledger.ErrNoCredit):
		quota.Message = "Your balance does not cover this request. Ask the gateway's operator to add credit."
	case errors.Is(err, ledger.ErrOverCap):
		quota.Message = "This request would pass your monthly spend cap. Ask the gateway's operator to raise it, or wait for the next month (UTC)."
	case ctx.Err() != nil:
		return llm.Interrupted(ctx)
	default:
		return &llm.Error{
			Status: http.StatusServiceUnavailable, Code: llm.CodeGateway, Retryable: true, RetryAfter: "1", Cause: err,
			Message: "The gateway's database is unavailable, so nothing new can be billed or run. Try again shortly.",
		}
	}
	return quota
}
