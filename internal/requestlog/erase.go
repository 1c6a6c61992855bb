package requestlog

import (
	"context"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/store"
)

const sweepEvery = time.Minute

// SetEnabled turns an account's logging on or off. Off also erases what is
// stored, and no node will write a record that it still has in memory.
func (l *Log) SetEnabled(ctx context.Context, accountID int64, on bool) error {
	var optedOutAt int64
	if !on {
		optedOutAt = l.now().UnixMicro()
	}
	changed, err := l.main.Exec(ctx, `UPDATE accounts SET request_log = ?,
		opted_out_at = coalesce(nullif(CAST(? AS BIGINT), 0), opted_out_at) WHERE id = ?`, on, optedOutAt, accountID)
	l.accounts.Invalidate()
	switch {
	case err != nil:
		return err
	case changed == 0:
		return account.Refusal(account.ErrNotFound, "there is no such account")
	case on:
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	if _, err := l.remove(ctx, `account_id = ?`, accountID); err != nil {
		return err
	}
	return l.db.Scrub(ctx)
}

func (l *Log) keepSweeping(ctx context.Context) {
	// A backup that left the records out still has their total size.
	l.report(ctx, l.exclusively(ctx, func(tx store.Tx) error {
		_, err := tx.Exec(ctx, `UPDATE log_size SET total = 0 WHERE total > 0 AND NOT EXISTS (SELECT 1 FROM log_blocks)`)
		return err
	}))
	for {
		l.report(ctx, l.sweep(ctx))
		select {
		case <-time.After(min(sweepEvery, max(l.options.Retention, time.Second))):
		case <-ctx.Done():
			return
		}
	}
}

func (l *Log) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		l.options.Logger.Warn("old records could not be removed from the request log", "error", err)
	}
}

// sweep removes what has expired, and finishes any opt-out that was interrupted.
func (l *Log) sweep(ctx context.Context) error {
	removed, err := l.remove(ctx, `created_at < ?`, l.oldest())
	if err != nil {
		return err
	}
	type optOut struct{ accountID, at int64 }
	optOuts, err := store.All(ctx, l.main.Reader, func(row store.Row) (o optOut, err error) {
		err = row.Scan(&o.accountID, &o.at)
		return o, err
	}, `SELECT id, opted_out_at FROM accounts WHERE opted_out_at >= ?`, l.oldest())
	if err != nil {
		return err
	}
	for _, o := range optOuts {
		some, err := l.remove(ctx, `account_id = ? AND created_at <= ?`, o.accountID, o.at)
		if err != nil {
			return err
		}
		removed = removed || some
	}
	if err := l.shrink(ctx); err != nil || !removed {
		return err
	}
	return l.db.Scrub(ctx)
}

// oldest is the time of the oldest record that may be kept.
func (l *Log) oldest() time.Time { return l.now().Add(-l.options.Retention) }

// shrink removes the oldest blocks until the log is within its size limit.
func (l *Log) shrink(ctx context.Context) error {
	_, err := l.removeEach(ctx, func(tx store.Tx) ([]int64, error) {
		return store.All(ctx, tx.Reader, store.Column[int64], `SELECT id FROM
			(SELECT id, sum(size) OVER (ORDER BY id) - size AS older FROM (SELECT id, size FROM log_blocks ORDER BY id LIMIT ?) oldest) summed
			WHERE older < (SELECT total FROM log_size) - ?`, removeAtOnce, l.options.MaxBytes)
	})
	return err
}

// remove deletes the blocks that meet a condition, and reports whether there were any.
func (l *Log) remove(ctx context.Context, condition string, args ...any) (bool, error) {
	return l.removeEach(ctx, func(tx store.Tx) ([]int64, error) {
		return store.All(ctx, tx.Reader, store.Column[int64], `SELECT id FROM log_blocks WHERE `+condition+` LIMIT ?`, append(args, removeAtOnce)...)
	})
}

// removeAtOnce keeps each transaction short, so that writers get their turn.
const removeAtOnce = 64

func (l *Log) removeEach(ctx context.Context, next func(store.Tx) ([]int64, error)) (removed bool, err error) {
	for more := true; more && err == nil; {
		err = l.exclusively(ctx, func(tx store.Tx) error {
			ids, err := next(tx)
			if more = len(ids) == removeAtOnce; len(ids) == 0 {
				return err
			}
			removed = true
			return deleteBlocks(ctx, tx, ids)
		})
	}
	return removed, err
}

func deleteBlocks(ctx context.Context, tx store.Tx, ids []int64) error {
	list := store.Placeholders(1, len(ids))
	args := make([]any, len(ids))
	for i, id := range ids {
		args[i] = id
	}
	for _, statement := range []string{
		`UPDATE log_size SET total = total - (SELECT sum(size) FROM log_blocks WHERE id IN ` + list + `)`,
		`DELETE FROM log_requests WHERE block_id IN ` + list,
		`DELETE FROM log_blocks WHERE id IN ` + list,
	} {
		if _, err := tx.Exec(ctx, statement, args...); err != nil {
			return err
		}
	}
	return nil
}
