package account

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/store"
)

const (
	// cacheLifetime is how long a change made by another process can go unseen.
	cacheLifetime = time.Second
	// lastUsedPrecision spares a busy key a write with every request.
	lastUsedPrecision = time.Minute
)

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
