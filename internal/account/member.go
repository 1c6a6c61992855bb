package account

import (
	"context"
	"net/mail"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

// Member is a person who may sign in to one account's console.
type Member struct {
	ID        int64     `json:"-"`
	AccountID int64     `json:"-"`
	Name      string    `json:"name"`
	Email     string    `json:"email"` // in lower case; empty if there is none
	CreatedAt time.Time `json:"created_at"`
}

const memberColumns = `id, account_id, name, email, created_at`

func scanMember(row store.Row) (*Member, error) {
	m := new(Member)
	if err := row.Scan(&m.ID, &m.AccountID, &m.Name, &m.Email, &m.CreatedAt); err != nil {
		return nil, err
	}
	return m, nil
}

// PutMember adds a member, or returns the one of that name. An email that is not empty replaces the old one.
func (s *Service) PutMember(ctx context.Context, accountID int64, name, email string) (member *Member, err error) {
	if name, err = cleanName(name); err != nil {
		return nil, err
	}
	if email = FoldEmail(email); email != "" {
		if parsed, err := mail.ParseAddress(email); err != nil || parsed.Address != email || len(email) > 254 {
			return nil, Refusal(ErrInvalid, "the email must be a plain address, such as name@example.com")
		}
	}
	err = s.db.Write(ctx, func(tx store.Tx) error {
		member, err = scanMember(tx.Row(ctx, `INSERT INTO members (account_id, name, email, created_at) VALUES (?, ?, ?, ?)
			ON CONFLICT (account_id, name) DO UPDATE SET email = coalesce(nullif(excluded.email, ''), members.email)
			RETURNING `+memberColumns, accountID, name, email, s.now()))
		return err
	})
	return member, err
}

// FoldEmail gives the form in which addresses are compared. It lowers ASCII letters
// only: Unicode's rules would make two different addresses equal.
func FoldEmail(email string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, strings.TrimSpace(email))
}

// Members lists an account's members by name.
func (s *Service) Members(ctx context.Context, accountID int64) ([]*Member, error) {
	return store.All(ctx, s.db.Reader, scanMember,
		`SELECT `+memberColumns+` FROM members WHERE account_id = ? ORDER BY lower(name), id`, accountID)
}

// MembersByEmail lists the memberships of an address, oldest first.
func (s *Service) MembersByEmail(ctx context.Context, email string) ([]*Member, error) {
	return store.All(ctx, s.db.Reader, scanMember,
		`SELECT `+memberColumns+` FROM members WHERE email = ? AND email <> '' ORDER BY id`, FoldEmail(email))
}

// RemoveMember removes a member, and with them their sessions and unused links.
func (s *Service) RemoveMember(ctx context.Context, accountID int64, name string) error {
	changed, err := s.db.Exec(ctx, `DELETE FROM members WHERE account_id = ? AND name = ?`, accountID, strings.TrimSpace(name))
	if err == nil && changed == 0 {
		return Refusal(ErrNotFound, "there is no member named %q", name)
	}
	return err
}
