package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// Credit is one grant of money to an account.
type Credit struct {
	ID             int64       `json:"id"`
	Amount         money.Nanos `json:"amount_usd"`
	Note           string      `json:"note"`
	IdempotencyKey string      `json:"idempotency_key"` // may be empty
	CreatedAt      time.Time   `json:"created_at"`
}

const creditColumns = `id, amount, note, coalesce(idempotency_key, ''), created_at`

func scanCredit(row store.Row) (c Credit, err error) {
	err = row.Scan(&c.ID, &c.Amount, &c.Note, &c.IdempotencyKey, &c.CreatedAt)
	return c, err
}

// NewOrg describes an organization to make.
type NewOrg struct {
	Name         string
	Credit       *money.Nanos // with one, even of zero, the organization is prepaid
	MonthlyCap   *money.Nanos
	NoRequestLog bool
}

// CreateOrg makes an organization together with its first credit.
func (b *Books) CreateOrg(ctx context.Context, org NewOrg) (*account.Account, error) {
	var id int64
	err := b.db.Write(ctx, func(tx store.Tx) (err error) {
		id, err = account.Insert(ctx, tx, account.Account{Name: org.Name, MonthlyCap: org.MonthlyCap, RequestLog: !org.NoRequestLog})
		if err == nil && org.Credit != nil {
			_, _, err = b.grant(ctx, tx, id, Credit{Amount: *org.Credit, Note: "Opening credit"})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return b.accounts.Get(ctx, id)
}

// Grant adds credit. An account that had no balance is prepaid from then on,
// and is not charged for what it spent before.
//
// If the account already has a credit with the same idempotency key, Grant adds
// nothing. It returns that credit, not fresh, or [ErrConflict] if the amounts differ.
func (b *Books) Grant(ctx context.Context, accountID int64, credit Credit) (granted *Credit, fresh bool, err error) {
	defer b.accounts.Invalidate()
	err = b.db.Write(ctx, func(tx store.Tx) error {
		credit, fresh, err = b.grant(ctx, tx, accountID, credit)
		return err
	})
	if err != nil {
		return nil, false, err
	}
	return &credit, fresh, nil
}

func (b *Books) grant(ctx context.Context, tx store.Tx, accountID int64, c Credit) (_ Credit, fresh bool, err error) {
	if err := c.clean(); err != nil {
		return c, false, err
	}
	var balance *money.Nanos
	if err := tx.LockRow(ctx, `SELECT balance FROM accounts WHERE id = ?`, accountID).Scan(&balance); err != nil {
		return c, false, orNotFound(err, "account")
	}

	earlier, err := scanCredit(tx.Row(ctx, `SELECT `+creditColumns+` FROM credits WHERE account_id = ? AND idempotency_key = ?`,
		accountID, c.IdempotencyKey))
	if err == nil && earlier.Amount != c.Amount {
		err = account.Refusal(ErrConflict, "the idempotency key %q was already used, for a credit of $%s", c.IdempotencyKey, earlier.Amount)
	}
	if !errors.Is(err, store.ErrNoRows) {
		return earlier, false, err
	}

	var spentBefore money.Nanos
	if balance == nil {
		balance = new(money.Nanos)
		err := tx.Row(ctx, `SELECT CAST(coalesce(sum(cost), 0) AS BIGINT) FROM monthly_spend WHERE account_id = ?`, accountID).Scan(&spentBefore)
		if err != nil {
			return c, false, err
		}
	}
	if c.Amount > money.Max || *balance+c.Amount > money.Max {
		return c, false, account.Refusal(account.ErrInvalid, "a balance can be at most $%s", money.Max)
	}
	if _, err := tx.Exec(ctx, `UPDATE accounts SET balance = ? WHERE id = ?`, *balance+c.Amount, accountID); err != nil {
		return c, false, err
	}
	c, err = scanCredit(tx.Row(ctx, `INSERT INTO credits (account_id, amount, spent_before, note, idempotency_key, created_at)
		VALUES (?, ?, ?, ?, nullif(?, ''), ?) RETURNING `+creditColumns,
		accountID, c.Amount, spentBefore, c.Note, c.IdempotencyKey, b.now()))
	return c, true, err
}

func (c *Credit) clean() (err error) {
	if c.Amount < 0 {
		return account.Refusal(account.ErrInvalid, "a credit cannot be negative")
	}
	if c.Note, err = account.CleanText("a note", c.Note, 500); err != nil {
		return err
	}
	c.IdempotencyKey, err = account.CleanText("an idempotency key", c.IdempotencyKey, 255)
	return err
}

// Credits lists an account's credits, newest first.
func (b *Books) Credits(ctx context.Context, accountID int64) ([]Credit, error) {
	return store.All(ctx, b.db.Reader, scanCredit, `SELECT `+creditColumns+` FROM credits WHERE account_id = ? ORDER BY id DESC`, accountID)
}
