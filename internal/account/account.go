// Package account keeps organizations, personal accounts, their keys and
// members, and who is signed in to the console.
package account

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// Account is who pays: an organization, or one person. A name is unique within
// each of the two kinds. Values are shared between requests, so never change one.
type Account struct {
	ID                            int64
	Name                          string
	Personal, Prepaid, RequestLog bool
	MonthlyCap                    *money.Nanos
	CreatedAt                     time.Time
}

// Metered reports whether the account has a balance or a cap to run out of.
func (a *Account) Metered() bool { return a.Prepaid || a.MonthlyCap != nil }

const accountColumns = `a.id, a.name, a.personal, a.balance IS NOT NULL, a.request_log, a.monthly_cap, a.created_at`

func (a *Account) fields() []any {
	return []any{&a.ID, &a.Name, &a.Personal, &a.Prepaid, &a.RequestLog, &a.MonthlyCap, &a.CreatedAt}
}

func scanAccount(row store.Row) (*Account, error) {
	a := new(Account)
	if err := row.Scan(a.fields()...); err != nil {
		return nil, err
	}
	return a, nil
}

// Service reads and changes accounts. It is safe for concurrent use.
type Service struct {
	db  *store.DB
	now func() time.Time

	mu         sync.RWMutex
	callers    map[digest]cachedCaller
	generation int // counts the calls of Invalidate
	closed     bool
	lookups    singleflight.Group
	background sync.WaitGroup
}

// New returns the service for db.
func New(db *store.DB) *Service {
	return &Service{db: db, now: time.Now, callers: map[digest]cachedCaller{}}
}

// Close waits until the keys' times of last use are written.
func (s *Service) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.background.Wait()
}

// Insert adds an account within tx and returns its id. It starts with no balance,
// which is the ledger's to give.
func Insert(ctx context.Context, tx store.Tx, a Account) (id int64, err error) {
	name, err := cleanName(a.Name)
	if err != nil {
		return 0, err
	}
	if err := checkCap(a.MonthlyCap); err != nil {
		return 0, err
	}
	err = tx.Row(ctx, `INSERT INTO accounts (name, personal, monthly_cap, request_log, created_at)
		VALUES (?, ?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING id`,
		name, a.Personal, a.MonthlyCap, a.RequestLog, time.Now()).Scan(&id)
	if errors.Is(err, store.ErrNoRows) {
		return 0, Refusal(ErrExists, "an organization named %q already exists", name)
	}
	return id, err
}

// Get returns the account with this id.
func (s *Service) Get(ctx context.Context, id int64) (*Account, error) {
	a, err := scanAccount(s.db.Row(ctx, `SELECT `+accountColumns+` FROM accounts a WHERE id = ?`, id))
	return a, orNotFound(err, "there is no account %d", id)
}

// Org returns the organization with this name.
func (s *Service) Org(ctx context.Context, name string) (*Account, error) {
	a, err := s.named(ctx, name, false)
	return a, orNotFound(err, "there is no organization named %q", name)
}

// Personal returns a person's own account, which it makes if it is new.
func (s *Service) Personal(ctx context.Context, name string) (*Account, error) {
	err := s.db.Write(ctx, func(tx store.Tx) error {
		_, err := Insert(ctx, tx, Account{Name: name, Personal: true, RequestLog: true})
		return err
	})
	if err != nil && !errors.Is(err, ErrExists) {
		return nil, err
	}
	return s.named(ctx, name, true)
}

func (s *Service) named(ctx context.Context, name string, personal bool) (*Account, error) {
	return scanAccount(s.db.Row(ctx, `SELECT `+accountColumns+` FROM accounts a WHERE personal = ? AND name = ?`,
		personal, strings.TrimSpace(name)))
}

// List returns the organizations and then the personal accounts, each by name.
func (s *Service) List(ctx context.Context) ([]*Account, error) {
	return store.All(ctx, s.db.Reader, scanAccount, `SELECT `+accountColumns+` FROM accounts a ORDER BY personal, lower(name), id`)
}

// SetCap sets the most that an account may spend in a UTC month; nil removes the cap.
func (s *Service) SetCap(ctx context.Context, id int64, limit *money.Nanos) error {
	if err := checkCap(limit); err != nil {
		return err
	}
	defer s.Invalidate()
	changed, err := s.db.Exec(ctx, `UPDATE accounts SET monthly_cap = ? WHERE id = ?`, limit, id)
	if err == nil && changed == 0 {
		return Refusal(ErrNotFound, "there is no account %d", id)
	}
	return err
}
