package ledger

import (
	"time"

	"github.com/toolgate/toolgate/internal/money"
)

const secondsPerDay = 24 * 60 * 60

func dayOf(t time.Time) int64 { return t.Unix() / secondsPerDay }

func dayStart(day int64) time.Time { return time.Unix(day*secondsPerDay, 0).UTC() }

func monthOf(t time.Time) int64 {
	year, month, _ := t.UTC().Date()
	return int64(year-1970)*12 + int64(month-1)
}

func monthStart(month int64) time.Time {
	return time.Date(1970, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC)
}

// Tally sums some entries.
type Tally struct {
	Attempts, Unpriced             int64
	PromptTokens, CompletionTokens int64
	Cost                           money.Nanos
}

type dayKey struct {
	day         int64
	keyID, item string
	tool        bool
}

type monthTotal struct {
	cost   money.Nanos
	maxLag time.Duration
}

// totals is what one account's entries add to its balance and its running totals.
type totals struct {
	cost   money.Nanos
	months map[int64]monthTotal
	days   map[dayKey]*Tally
}

func (t *totals) add(e *Entry) {
	if t.months == nil {
		t.months, t.days = map[int64]monthTotal{}, map[dayKey]*Tally{}
	}
	t.cost += e.Cost

	month := monthOf(e.At)
	total := t.months[month]
	t.months[month] = monthTotal{total.cost + e.Cost, max(total.maxLag, e.At.Sub(e.request().Time()))}

	key := dayKey{dayOf(e.At), e.KeyID, e.Item(), e.Tool}
	day := t.days[key]
	if day == nil {
		day = new(Tally)
		t.days[key] = day
	}
	day.Attempts++
	day.PromptTokens += e.Usage.Prompt()
	day.CompletionTokens += e.Usage.Output
	day.Cost += e.Cost
	if e.Unpriced {
		day.Unpriced++
	}
}
