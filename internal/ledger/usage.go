package ledger

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// Attempt is an entry as its account's keys may read it.
type Attempt struct {
	Provider         string         `json:"provider"`
	Model            string         `json:"model"`
	Status           Status         `json:"status"`
	HTTPStatus       int            `json:"http_status,omitempty"`
	CreatedAt        time.Time      `json:"created_at"`
	DurationMS       int64          `json:"duration_ms"`
	PromptTokens     int64          `json:"prompt_tokens"` // cached or not
	CompletionTokens int64          `json:"completion_tokens"`
	CacheReadTokens  int64          `json:"cache_read_tokens"`
	CacheWriteTokens int64          `json:"cache_write_tokens"`
	ReasoningTokens  int64          `json:"reasoning_tokens"`
	Cost             *money.Nanos   `json:"cost"` // nil if unpriced
	ServerToolUse    *ServerToolUse `json:"server_tool_use"`
	ServerToolFee    money.Nanos    `json:"server_tool_fee_usd"`
	Estimated        bool           `json:"estimated,omitempty"`
	Unpriced         bool           `json:"unpriced,omitempty"`
}

// ServerToolUse counts what an attempt was billed for, apart from tokens.
type ServerToolUse struct {
	WebSearchRequests int64 `json:"web_search_requests,omitempty"`
	WebFetchRequests  int64 `json:"web_fetch_requests,omitempty"`
}

func (e *Entry) attempt() Attempt {
	a := Attempt{
		Provider:         e.Provider,
		Model:            e.Model,
		Status:           e.Status,
		HTTPStatus:       e.HTTPStatus,
		CreatedAt:        e.At,
		DurationMS:       e.Duration.Milliseconds(),
		PromptTokens:     e.Usage.Prompt(),
		CompletionTokens: e.Usage.Output,
		CacheReadTokens:  e.Usage.CacheRead,
		CacheWriteTokens: e.Usage.CacheWrites(),
		ReasoningTokens:  e.Usage.Reasoning,
		Cost:             known(e.Cost, e.Unpriced),
		ServerToolFee:    e.ToolFee,
		Estimated:        e.Estimated,
		Unpriced:         e.Unpriced,
	}
	if use := (ServerToolUse{max(e.Searches, e.Usage.WebSearches), e.Fetches}); use != (ServerToolUse{}) {
		a.ServerToolUse = &use
	}
	return a
}

func known(cost money.Nanos, unpriced bool) *money.Nanos {
	if unpriced {
		return nil
	}
	return &cost
}

// Generation is a request, or one of its turns, as its account's keys may read it.
type Generation struct {
	ID        ID           `json:"id"`
	ParentID  ID           `json:"parent_id"`
	CreatedAt time.Time    `json:"created_at"`
	Model     string       `json:"model"`
	TotalCost *money.Nanos `json:"total_cost"` // with its turns'; nil if any attempt is unpriced
	TurnIDs   []ID         `json:"turn_ids"`
	Attempts  []Attempt    `json:"attempts"`
	Estimated bool         `json:"estimated,omitempty"`
	Unpriced  bool         `json:"unpriced,omitempty"`
}

// Generation finds one of the account's requests or turns. Anyone else's is [ErrNotFound].
func (b *Books) Generation(ctx context.Context, accountID int64, id ID) (*Generation, error) {
	rows, err := b.rowsOf(ctx, accountID, id)
	if err != nil {
		return nil, err
	}
	g := &Generation{ID: id, TurnIDs: []ID{}, Attempts: []Attempt{}}
	if request := rows[0].request(); request != id {
		g.ParentID = request
		rows = slices.DeleteFunc(rows, func(r *row) bool { return r.RequestID != id })
	}
	sum := summarize(id, rows)
	g.CreatedAt, g.Model, g.TotalCost = sum.At.Truncate(time.Second), sum.Model, known(sum.Cost, sum.Unpriced)
	g.Estimated, g.Unpriced = sum.Estimated, sum.Unpriced
	for _, r := range rows {
		if r.RequestID == id {
			g.Attempts = append(g.Attempts, r.attempt())
		} else if !slices.Contains(g.TurnIDs, r.RequestID) {
			g.TurnIDs = append(g.TurnIDs, r.RequestID)
		}
	}
	return g, nil
}

const (
	defaultLimit = 100
	maxLimit     = 1000
)

// Query selects a page of attempts. The zero Query selects the newest hundred.
type Query struct {
	From, To time.Time // when the attempt started: From is included and To is not
	Limit    int
	after    position
}

// ParseQuery reads from, to, limit and after.
func ParseQuery(values url.Values) (q Query, _ *llm.Error) {
	var refusal *llm.Error
	if q.From, refusal = parseTime(values, "from", 0); refusal != nil {
		return q, refusal
	}
	if q.To, refusal = parseTime(values, "to", 1); refusal != nil {
		return q, refusal
	}
	if !q.To.IsZero() && q.To.Before(q.From) {
		return q, llm.Invalid("to", "to is earlier than from")
	}
	var err error
	if text := values.Get("limit"); text != "" {
		if q.Limit, err = strconv.Atoi(text); err != nil || q.Limit < 1 {
			return q, llm.Invalid("limit", "limit must be a whole number, at least 1")
		}
		q.Limit = min(q.Limit, maxLimit)
	}
	if text := values.Get("after"); text != "" {
		request, seq, _ := strings.Cut(text, "_")
		if q.after.request, err = ParseID(request); err == nil {
			q.after.seq, err = strconv.ParseInt(seq, 36, 64)
		}
		if err != nil {
			return q, llm.Invalid("after", "after must be the value of next in the previous page")
		}
	}
	return q, nil
}

// parseTime reads a parameter. To a bare date it adds days, so that to can mean the end of its day.
func parseTime(values url.Values, name string, days int) (time.Time, *llm.Error) {
	text := values.Get(name)
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, days), nil
	}
	// The plus of an offset arrives as a space unless the client encoded it.
	if t, err := time.Parse(time.RFC3339, strings.ReplaceAll(text, " ", "+")); err == nil {
		return t, nil
	}
	if seconds, err := strconv.ParseUint(text, 10, 36); err == nil {
		return time.Unix(int64(seconds), 0), nil
	}
	return time.Time{}, llm.Invalid(name, "%s must be a time like 2027-01-02T15:04:05Z, a date like 2027-01-02, or Unix seconds", name)
}

// UsagePage is an account's standing and some of its attempts.
type UsagePage struct {
	Standing
	Data []UsageRow `json:"data"`
	Next *string    `json:"next"` // the next page's after
}

// UsageRow is an attempt and where it belongs.
type UsageRow struct {
	RequestID ID     `json:"request_id"`
	ParentID  ID     `json:"parent_id"`
	KeyID     string `json:"key_id"`
	Attempt
}

// Usage returns the account's standing and a page of its attempts, as of one
// moment. The newest request comes first, with its last attempt first.
func (b *Books) Usage(ctx context.Context, a *account.Account, q Query) (*UsagePage, error) {
	if q.Limit <= 0 {
		q.Limit = defaultLimit
	}
	usage := &UsagePage{Data: []UsageRow{}}
	var rows []*row
	err := b.db.Snapshot(ctx, func(r store.Reader) (err error) {
		if usage.Standing, err = b.standing(ctx, r, a.ID); err == nil {
			rows, err = page(ctx, r, a.ID, q.From, q.To, q.after, q.Limit+1)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(rows) > q.Limit {
		rows = rows[:q.Limit]
		last := rows[q.Limit-1].position()
		usage.Next = new(last.request.String() + "_" + strconv.FormatInt(last.seq, 36))
	}
	for _, r := range rows {
		usage.Data = append(usage.Data, UsageRow{r.RequestID, r.ParentID, r.KeyID, r.attempt()})
	}
	return usage, nil
}
