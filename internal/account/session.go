package account

import (
	"context"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

const (
	// LoginLifetime is how long a sign-in link waits to be used.
	LoginLifetime = time.Hour
	// SessionLifetime is how long a sign-in lasts.
	SessionLifetime = 7 * 24 * time.Hour
)

// The kinds of ticket.
const (
	loginTicket   = "login"
	sessionTicket = "session"
)

// Identity is who is signed in: a member of an account, or else the operator.
type Identity struct {
	Member  *Member
	Account *Account
	Email   string // the address that single sign-on verified; empty after a link that was handed out
}

// Operator reports whether this is the person who runs the gateway.
func (i *Identity) Operator() bool { return i.Member == nil }

// NewLogin returns the token of a one-time sign-in link for member, or for the operator if member is nil.
func (s *Service) NewLogin(ctx context.Context, member *Member) (string, error) {
	return s.NewVerifiedLogin(ctx, member, "")
}

// NewVerifiedLogin is [Service.NewLogin] for someone who is let in because they own an address.
// A member's session then ends when their address changes. For an operator's, the caller must
// check [Identity.Email] on each use.
func (s *Service) NewVerifiedLogin(ctx context.Context, member *Member, email string) (string, error) {
	var memberID *int64
	if member != nil {
		memberID = &member.ID
	}
	token := randomHex(48)
	return token, s.db.Write(ctx, func(tx store.Tx) error {
		if _, err := tx.Exec(ctx, `DELETE FROM tickets WHERE expires_at <= ?`, s.now()); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `INSERT INTO tickets VALUES (?, ?, ?, ?, ?)`,
			hash(token), loginTicket, memberID, FoldEmail(email), s.now().Add(LoginLifetime))
		return err
	})
}

// RedeemLogin trades a link's token for a session's. Of several who try, one
// succeeds; the others get [ErrNotFound].
func (s *Service) RedeemLogin(ctx context.Context, token string) (string, error) {
	const live = ` WHERE hash = ? AND kind = ? AND expires_at > ?`
	const gone = "this sign-in link has been used or has expired"
	// Anyone can call this, so a bad token must not get as far as the write lock.
	if err := s.db.Row(ctx, `SELECT 1 FROM tickets`+live, hash(token), loginTicket, s.now()).Scan(new(int)); err != nil {
		return "", orNotFound(err, gone)
	}
	session := randomHex(48)
	changed, err := s.db.Exec(ctx, `UPDATE tickets SET hash = ?, kind = ?, expires_at = ?`+live,
		hash(session), sessionTicket, s.now().Add(SessionLifetime), hash(token), loginTicket, s.now())
	if err != nil {
		return "", err
	}
	if changed == 0 {
		return "", Refusal(ErrNotFound, gone)
	}
	return session, nil
}

// Session returns who a session's token stands for, or [ErrNotFound].
func (s *Service) Session(ctx context.Context, session string) (*Identity, error) {
	const ended = "the session has ended"
	var memberID *int64
	var email string
	err := s.db.Row(ctx, `SELECT member_id, email FROM tickets WHERE hash = ? AND kind = ? AND expires_at > ?`,
		hash(session), sessionTicket, s.now()).Scan(&memberID, &email)
	if err != nil {
		return nil, orNotFound(err, ended)
	}
	if memberID == nil {
		return &Identity{Email: email}, nil
	}
	member, err := scanMember(s.db.Row(ctx, `SELECT `+memberColumns+` FROM members WHERE id = ?`, *memberID))
	if err != nil {
		return nil, orNotFound(err, ended)
	}
	if email != "" && email != member.Email {
		return nil, Refusal(ErrNotFound, ended)
	}
	account, err := s.Get(ctx, member.AccountID)
	if err != nil {
		return nil, err
	}
	return &Identity{Member: member, Account: account, Email: email}, nil
}

// EndSession signs out.
func (s *Service) EndSession(ctx context.Context, session string) error {
	_, err := s.db.Exec(ctx, `DELETE FROM tickets WHERE hash = ? AND kind = ?`, hash(session), sessionTicket)
	return err
}
