package ledger

import "time"

const rateWindow = time.Minute

// window is an account's calls to one vendor in the last minute. Each round adds
// a row with the running count, so two rows give the total however high the limit.
type window struct {
	before, after int64 // the running count at the window's start, and now
	latest        int64 // when the last row was added
	added         int64 // by this round
}

func (w *window) calls() int64 { return w.after - w.before + w.added }

func (w *writer) readWindows(s *share, now time.Time) {
	for _, a := range s.asks {
		if a.PerMinute <= 0 || s.windows[a.Vendor] != nil {
			continue
		}
		if s.windows == nil {
			s.windows = map[string]*window{}
		}
		v := new(window)
		s.windows[a.Vendor] = v
		const recent = ` FROM vendor_calls WHERE account_id = ? AND vendor = ? AND called_at > ? ORDER BY called_at`
		args := []any{s.purse.accountID, a.Vendor, now.Add(-rateWindow).UnixMicro()}
		w.pipe.Query(func(row []int64) { v.before = row[0] }, `SELECT count_before`+recent+` LIMIT 1`, args...)
		w.pipe.Query(func(row []int64) { v.after, v.latest = row[0], row[1] },
			`SELECT count_after, called_at`+recent+` DESC LIMIT 1`, args...)
	}
}

func (w *writer) writeWindows(s *share, now time.Time) {
	for vendor, v := range s.windows {
		if v.added == 0 {
			continue
		}
		w.pipe.Exec(`DELETE FROM vendor_calls WHERE account_id = ? AND vendor = ? AND called_at <= ?`,
			s.purse.accountID, vendor, now.Add(-rateWindow).UnixMicro())
		// Rows stay in the order of their counts even if the nodes' clocks differ.
		w.pipe.Exec(`INSERT INTO vendor_calls VALUES (?, ?, ?, ?, ?)`,
			s.purse.accountID, vendor, max(now.UnixMicro(), v.latest+1), v.after, v.after+v.added)
	}
}
