package ledger

import (
	"cmp"
	"crypto/sha256"
	"math/bits"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/money"
)

// round is one transaction: either a batch of charges, or holds.
type round struct {
	batch   *batch
	shares  []*share // by account id, which is the order of locking on every node
	restate bool     // forget this node's holds in the database, and record them afresh
}

// record is a row of the holds table.
type record struct{ held, spare money.Nanos }

// share is one account's part in a round.
type share struct {
	purse   *purse
	asks    []*ask
	charges totals

	// From the purse, when the round was taken.
	taken     time.Time
	claimed   money.Nanos // open holds and unwritten charges
	keptSpare money.Nanos // spare money that turns may take while the round runs
	nextTurn  money.Nanos // what another turn is likely to ask for; 0 if none is expected soon

	// From the database, under the account's lock.
	terms               terms
	balance, monthSpend money.Nanos
	others              record
	windows             map[string]*window

	// What the round decided.
	record record
	lend   bool
}

// include returns the purse's share of the round. The ledger's mutex must be held.
func (r *round) include(p *purse, now time.Time) *share {
	i, found := slices.BinarySearchFunc(r.shares, p.accountID, func(s *share, id int64) int {
		return cmp.Compare(s.purse.accountID, id)
	})
	if found {
		return r.shares[i]
	}
	s := &share{purse: p, taken: now, claimed: p.held + p.owed}
	if now.Sub(p.turns[1]) < lendFor {
		s.nextTurn = p.lastTurn
	}
	// Half of the spare money stays in use, so that turns need not wait for this
	// round. None does when holds are being decided: they must see all that is left.
	if len(p.asks) == 0 && now.Before(p.lentUntil) {
		s.keptSpare = max(p.ceiling-s.claimed, 0) / 2
	}
	p.ceiling = 0
	if s.keptSpare > 0 {
		p.ceiling = s.claimed + s.keptSpare
	}
	r.shares = slices.Insert(r.shares, i, s)
	return s
}

func (w *writer) transact(r *round) error {
	w.pipe.Begin(r.batch != nil)
	for _, s := range r.shares {
		w.pipe.Lock(`SELECT 1 FROM accounts WHERE id = ?`, s.purse.accountID)
	}
	now := w.now()
	for _, s := range r.shares {
		w.readAccount(s, now)
		w.readWindows(s, now)
	}
	// The locks have waited out the earlier try, so what is not here now never will be.
	written := r.batch == nil
	if !written && r.batch.tried {
		first := &r.batch.rows[0]
		request := first.request()
		w.pipe.Query(func([]int64) { written = true },
			`SELECT 1 FROM entries WHERE account_id = ? AND request_id = ? AND seq = ?`, first.AccountID, request[:], first.seq)
	}
	if err := w.pipe.Flush(); err != nil {
		return err
	}

	if r.restate {
		w.pipe.Exec(`DELETE FROM holds WHERE node_id = ?`, w.node)
	}
	if !written {
		r.batch.tried = true
		w.writeEntries(r.batch.rows)
	}
	for _, s := range r.shares {
		if !written {
			w.writeTotals(s, now)
		}
		s.decide()
		w.writeWindows(s, now)
		if s.record != s.purse.recorded {
			w.pipe.Exec(`INSERT INTO holds VALUES (?, ?, ?, ?)
				ON CONFLICT (account_id, node_id) DO UPDATE SET held = excluded.held, spare = excluded.spare`,
				s.purse.accountID, w.node, int64(s.record.held), int64(s.record.spare))
		}
	}
	return w.pipe.Commit()
}

func (w *writer) readAccount(s *share, now time.Time) {
	id := s.purse.accountID
	w.pipe.Query(func(row []int64) {
		s.terms = terms{prepaid: row[0] == 1, monthlyCap: money.Nanos(row[1])}
		s.balance, s.monthSpend = money.Nanos(row[2]), money.Nanos(row[3])
	}, `SELECT CASE WHEN balance IS NULL THEN 0 ELSE 1 END, coalesce(monthly_cap, -1), coalesce(balance, 0),
			coalesce((SELECT cost FROM monthly_spend WHERE account_id = id AND month = ?), 0)
		FROM accounts WHERE id = ?`, monthOf(now), id)
	w.pipe.Query(func(row []int64) {
		s.others.held += money.Nanos(row[0])
		s.others.spare += money.Nanos(row[1])
	}, `SELECT held, spare FROM holds WHERE account_id = ? AND node_id <> ?`, id, w.node)
}

func (w *writer) writeEntries(rows []row) {
	w.values, w.detail = w.values[:0], w.detail[:0]
	for i := range rows {
		r := &rows[i]
		start := len(w.detail)
		w.detail = r.appendDetail(w.detail)
		w.values = r.appendValues(w.values, w.detail[start:])
		w.writeContainers(&r.Entry)
		for _, object := range r.Objects {
			request := r.request()
			w.pipe.Exec(`INSERT INTO objects VALUES (?, ?, ?, ?)
				ON CONFLICT (account_id, hash) DO UPDATE SET provider = excluded.provider, request_id = excluded.request_id`,
				r.AccountID, objectHash(object), r.Provider, request[:])
		}
	}
	w.pipe.Insert("entries", entryWidth, w.values)
}

// objectHash gives a provider's id, which can be anything, a fixed size.
func objectHash(object string) []byte {
	sum := sha256.Sum256([]byte(object))
	return sum[:16]
}

func (w *writer) writeTotals(s *share, now time.Time) {
	id := s.purse.accountID
	if s.terms.prepaid && s.charges.cost > 0 {
		s.balance -= s.charges.cost
		w.pipe.Exec(`UPDATE accounts SET balance = ? WHERE id = ?`, int64(s.balance), id)
	}
	s.monthSpend += s.charges.months[monthOf(now)].cost
	for month, total := range s.charges.months {
		w.pipe.Exec(`INSERT INTO monthly_spend AS m VALUES (?, ?, ?, ?) ON CONFLICT (account_id, month) DO UPDATE
			SET cost = m.cost + excluded.cost,
				max_lag = CASE WHEN excluded.max_lag > m.max_lag THEN excluded.max_lag ELSE m.max_lag END`,
			id, month, int64(total.cost), total.maxLag.Microseconds())
	}
	for key, day := range s.charges.days {
		w.pipe.Exec(`INSERT INTO daily_spend AS d VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
			ON CONFLICT (account_id, day, key_id, item, tool) DO UPDATE
			SET attempts = d.attempts + excluded.attempts, unpriced = d.unpriced + excluded.unpriced,
				prompt_tokens = d.prompt_tokens + excluded.prompt_tokens,
				completion_tokens = d.completion_tokens + excluded.completion_tokens, cost = d.cost + excluded.cost`,
			id, key.day, key.keyID, key.item, key.tool,
			day.Attempts, day.Unpriced, day.PromptTokens, day.CompletionTokens, int64(day.Cost))
	}
}

// decide grants or refuses the asks in order, and works out what to record.
func (s *share) decide() {
	metered := s.terms.prepaid || s.terms.monthlyCap != noCap
	s.record = record{held: s.claimed - s.charges.cost, spare: s.keptSpare}
	for _, a := range s.asks {
		a.err, a.again = nil, false
		window := s.windows[a.Vendor]
		switch {
		case a.PerMinute > 0 && window.calls() >= int64(a.PerMinute):
			a.err = ErrRateLimited
		case a.Max > 0 && metered:
			s.grant(a)
		}
		if a.err == nil && a.PerMinute > 0 {
			window.added++
		}
	}
	if !metered {
		s.record = record{}
		return
	}
	left, _ := s.left()
	if spare := rounded(left / lendShare); s.nextTurn > 0 && spare >= max(s.nextTurn, s.keptSpare) {
		s.record.spare, s.lend = spare, true
	}
}

// rounded keeps an amount's first few bits, so that the record of a busy account seldom needs writing.
func rounded(amount money.Nanos) money.Nanos {
	dropped := max(bits.Len64(uint64(max(amount, 0)))-6, 0)
	return amount >> dropped << dropped
}

func (s *share) grant(a *ask) {
	need := max(a.Min, 1)
	left, refusal := s.left()
	if left >= need {
		a.claim.amount = min(left, a.Max)
		s.record.held += a.claim.amount
		return
	}
	a.err = refusal
	// What a node with spare money has recorded may be out of date, until it gives that back.
	a.again = s.others.spare > 0 && left+s.others.spare+s.others.held >= need && s.taken.Sub(a.since) < askFor
}

// left returns what nobody has set aside, and the refusal of the tighter limit.
func (s *share) left() (money.Nanos, error) {
	aside := s.others.held + s.others.spare + s.record.held
	underCap := s.terms.monthlyCap - s.monthSpend
	if s.terms.prepaid && (s.terms.monthlyCap == noCap || s.balance <= underCap) {
		return s.balance - aside, ErrNoCredit
	}
	return underCap - aside, ErrOverCap
}
