package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// Books reads the ledger and grants credit. It never touches a hold, so any
// process may use it beside a running gateway.
type Books struct {
	db       *store.DB
	accounts *account.Service
	now      func() time.Time
	serving  *Ledger // nil in a command
}

// NewBooks returns the books of db.
func NewBooks(db *store.DB, accounts *account.Service) *Books {
	return &Books{db: db, accounts: accounts, now: time.Now}
}

// Standing is where an account stands.
type Standing struct {
	Balance    *money.Nanos `json:"balance_usd"` // nil unless prepaid; holds are not taken from it
	Held       money.Nanos  `json:"held_usd"`
	MonthSpend money.Nanos  `json:"month_spend_usd"`
	MonthlyCap *money.Nanos `json:"monthly_cap_usd"`
}

// Standing returns an account's standing now.
func (b *Books) Standing(ctx context.Context, accountID int64) (Standing, error) {
	return b.standing(ctx, b.db.Reader, accountID)
}

func (b *Books) standing(ctx context.Context, r store.Reader, accountID int64) (s Standing, err error) {
	var node int64
	var heldHere money.Nanos // fresher than this node's row
	if l := b.serving; l != nil {
		node, heldHere = l.node, l.heldHere(accountID)
	}
	err = r.Row(ctx, `SELECT balance, monthly_cap,
			coalesce((SELECT cost FROM monthly_spend WHERE account_id = id AND month = ?), 0),
			(SELECT CAST(coalesce(sum(held), 0) AS BIGINT) FROM holds WHERE account_id = id AND node_id <> ?)
		FROM accounts WHERE id = ?`, monthOf(b.now()), node, accountID).Scan(&s.Balance, &s.MonthlyCap, &s.MonthSpend, &s.Held)
	if s.Balance != nil || s.MonthlyCap != nil {
		s.Held += heldHere
	}
	return s, orNotFound(err, "account")
}

func orNotFound(err error, what string) error {
	if errors.Is(err, store.ErrNoRows) {
		return account.Refusal(ErrNotFound, "there is no such %s", what)
	}
	return err
}

// KeyInfo tells a caller about their key and its account.
type KeyInfo struct {
	*account.Key
	RequestLog bool `json:"request_log"`
	Standing
}

// Key describes the caller's key.
func (b *Books) Key(ctx context.Context, caller *account.Caller) (*KeyInfo, error) {
	key, err := b.accounts.Key(ctx, caller.KeyID)
	if err != nil {
		return nil, err
	}
	standing, err := b.Standing(ctx, caller.Account.ID)
	if err != nil {
		return nil, err
	}
	return &KeyInfo{Key: key, RequestLog: caller.Account.RequestLog, Standing: standing}, nil
}

// Owner says where an object is stored, and which of the client's requests last named it.
type Owner struct {
	Provider string
	Request  ID
}

// Owners looks up objects by their ids. Those that are not this account's are left out.
func (b *Books) Owners(ctx context.Context, accountID int64, objects ...string) (map[string]Owner, error) {
	if len(objects) == 0 {
		return nil, nil
	}
	args, byHash := []any{accountID}, make(map[string]string, len(objects))
	for _, object := range objects {
		hash := objectHash(object)
		args, byHash[string(hash)] = append(args, hash), object
	}
	owners := map[string]Owner{}
	_, err := store.All(ctx, b.db.Reader, func(row store.Row) (owner Owner, err error) {
		var hash []byte
		err = row.Scan(&hash, &owner.Provider, &owner.Request)
		owners[byHash[string(hash)]] = owner
		return owner, err
	}, `SELECT hash, provider, request_id FROM objects WHERE account_id = ? AND hash IN `+store.Placeholders(1, len(objects)), args...)
	return owners, err
}
