package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

// Container is what an account has paid for a container of its provider's.
type Container struct {
	ID        string
	GB        int64
	PaidUntil time.Time
}

// Container looks up one of the account's containers. One that is new has only its ID.
func (b *Books) Container(ctx context.Context, accountID int64, id string) (Container, error) {
	c := Container{ID: id}
	err := b.db.Row(ctx, `SELECT gb, paid_until FROM containers WHERE account_id = ? AND hash = ?`, accountID, objectHash(id)).Scan(&c.GB, &c.PaidUntil)
	if errors.Is(err, store.ErrNoRows) {
		err = nil
	}
	return c, err
}

func (w *writer) writeContainers(e *Entry) {
	for _, c := range e.Containers {
		w.pipe.Exec(`INSERT INTO containers VALUES (?, ?, ?, ?)
			ON CONFLICT (account_id, hash) DO UPDATE SET gb = excluded.gb, paid_until = excluded.paid_until`,
			e.AccountID, objectHash(c.ID), c.GB, c.PaidUntil.UnixMicro())
	}
}
