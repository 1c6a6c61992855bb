package account

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

const (
	keyPrefix   = "tm_vk_"
	keyLength   = len(keyPrefix) + 48
	shownLength = len(keyPrefix) + 6

	// cacheLifetime is how long a change made by another process can go unseen.
	cacheLifetime = time.Second
	// lastUsedPrecision spares a busy key a write with every request.
	lastUsedPrecision = time.Minute
)

// digest is all that is stored of a key or a token. They are long and random, so a fast hash is enough.
type digest = [sha256.Size]byte

func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func randomHex(digits int) string {
	random := make([]byte, digits/2)
	rand.Read(random)
	return hex.EncodeToString(random)
}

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

// Caller is who sent a request.
type Caller struct {
	Account *Account
	KeyID   string
}

type cachedCaller struct {
	caller  *Caller
	expires time.Time
}

// Authenticate returns a key's caller, or [ErrUnknownKey]. The answer is at most a
// second old. Only good keys are cached, so a new key works at once and bad ones cost no memory.
func (s *Service) Authenticate(ctx context.Context, key string) (*Caller, error) {
	if len(key) != keyLength || !strings.HasPrefix(key, keyPrefix) {
		return nil, ErrUnknownKey
	}
	var text [keyLength]byte // keeps the copy off the heap
	copy(text[:], key)
	sum := sha256.Sum256(text[:])

	s.mu.RLock()
	cached, generation := s.callers[sum], s.generation
	s.mu.RUnlock()
	if s.now().Before(cached.expires) {
		return cached.caller, nil
	}
	return s.refresh(ctx, sum, generation)
}

// refresh shares one query among the requests that find the cache stale together.
func (s *Service) refresh(ctx context.Context, sum digest, generation int) (*Caller, error) {
	lookup := s.lookups.DoChan(string(sum[:])+strconv.Itoa(generation), func() (any, error) {
		return s.lookUp(context.WithoutCancel(ctx), sum, generation)
	})
	select {
	case result := <-lookup:
		return result.Val.(*Caller), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Service) lookUp(ctx context.Context, sum digest, generation int) (*Caller, error) {
	now := s.now()
	caller := &Caller{Account: new(Account)}
	var lastUsed time.Time
	err := s.db.Row(ctx, `SELECT `+accountColumns+`, k.id, k.last_used_at
		FROM api_keys k JOIN accounts a ON a.id = k.account_id WHERE k.hash = ? AND k.revoked_at IS NULL`, sum[:]).
		Scan(append(caller.Account.fields(), &caller.KeyID, &lastUsed)...)
	if errors.Is(err, store.ErrNoRows) {
		return nil, ErrUnknownKey
	} else if err != nil {
		return nil, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if n := len(s.callers); n >= 1024 && n&(n-1) == 0 { // each time that it has doubled
		maps.DeleteFunc(s.callers, func(_ digest, c cachedCaller) bool { return now.After(c.expires) })
	}
	if generation == s.generation {
		s.callers[sum] = cachedCaller{caller, now.Add(cacheLifetime)}
	}
	if now.Sub(lastUsed) >= lastUsedPrecision && !s.closed {
		s.background.Go(func() {
			// If this fails, the next lookup tries again.
			_, _ = s.db.Exec(context.Background(), `UPDATE api_keys SET last_used_at = ? WHERE id = ?`, now, caller.KeyID)
		})
	}
	return caller, nil
}

// Invalidate makes this process see at once a change just made to an account or a key.
func (s *Service) Invalidate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.callers)
	s.generation++
}
