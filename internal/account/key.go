package account

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

const (
	keyPrefix   = "tm_vk_"
	keyLength   = len(keyPrefix) + 48
	shownLength = len(keyPrefix) + 6
)

// Key describes an API key. The key itself is not kept.
type Key struct {
	ID         string     `json:"id"`
	AccountID  int64      `json:"-"`
	Account    string     `json:"account"`
	Personal   bool       `json:"personal"`
	Name       string     `json:"name"`
	Prefix     string     `json:"prefix"` // its first characters, to know it by
	CreatedAt  time.Time  `json:"created_at"`
	LastUsedAt *time.Time `json:"last_used_at"` // to within a minute
	RevokedAt  *time.Time `json:"revoked_at"`
}

const selectKeys = `SELECT k.id, a.id, a.name, a.personal, k.name, k.prefix, k.created_at, k.last_used_at, k.revoked_at
	FROM api_keys k JOIN accounts a ON a.id = k.account_id `

func scanKey(row store.Row) (*Key, error) {
	k := new(Key)
	err := row.Scan(&k.ID, &k.AccountID, &k.Account, &k.Personal, &k.Name, &k.Prefix, &k.CreatedAt, &k.LastUsedAt, &k.RevokedAt)
	if err != nil {
		return nil, err
	}
	return k, nil
}

// CreateKey makes a key, whose name may be empty. The secret cannot be had again.
func (s *Service) CreateKey(ctx context.Context, accountID int64, name string) (secret string, key *Key, err error) {
	if name, err = CleanText("a key's name", name, maxName); err != nil {
		return "", nil, err
	}
	secret = keyPrefix + randomHex(keyLength-len(keyPrefix))
	_, err = s.db.Exec(ctx, `INSERT INTO api_keys (id, hash, account_id, name, prefix, created_at) VALUES (?, ?, ?, ?, ?, ?)`,
		"key_"+randomHex(12), hash(secret), accountID, name, secret[:shownLength], s.now())
	if err != nil {
		return "", nil, err
	}
	key, err = s.Key(ctx, secret)
	return secret, key, err
}

// Keys lists an account's keys, or every account's for id 0, newest first and revoked ones too.
func (s *Service) Keys(ctx context.Context, accountID int64) ([]*Key, error) {
	const order = `ORDER BY k.created_at DESC, k.id`
	if accountID == 0 {
		return store.All(ctx, s.db.Reader, scanKey, selectKeys+order)
	}
	return store.All(ctx, s.db.Reader, scanKey, selectKeys+`WHERE k.account_id = ? `+order, accountID)
}

// Key finds a key of any account by its secret or its id.
func (s *Service) Key(ctx context.Context, keyOrID string) (*Key, error) {
	keyOrID = strings.TrimSpace(keyOrID)
	key, err := scanKey(s.db.Row(ctx, selectKeys+`WHERE k.hash = ?`, hash(keyOrID)))
	// A secret must not reach the database, which may log its queries.
	if errors.Is(err, store.ErrNoRows) && !strings.Contains(keyOrID, keyPrefix) {
		key, err = scanKey(s.db.Row(ctx, selectKeys+`WHERE k.id = ?`, keyOrID))
	}
	return key, orNotFound(err, "there is no such key: give a whole key (%s…) or its id (key_…)", keyPrefix)
}

// RevokeKey ends a key for good. Doing so again changes nothing.
func (s *Service) RevokeKey(ctx context.Context, keyOrID string) (*Key, error) {
	key, err := s.Key(ctx, keyOrID)
	if err != nil {
		return nil, err
	}
	defer s.Invalidate()
	if _, err := s.db.Exec(ctx, `UPDATE api_keys SET revoked_at = ? WHERE id = ? AND revoked_at IS NULL`, s.now(), key.ID); err != nil {
		return nil, err
	}
	return s.Key(ctx, key.ID)
}
