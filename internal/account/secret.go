package account

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/toolgate/toolgate/internal/store"
)

// Secret returns 32 random bytes that the database keeps under name, so that
// they are the same on every node and after a restart.
func (s *Service) Secret(ctx context.Context, name string) ([]byte, error) {
	read := s.db.Row(ctx, `SELECT value FROM secrets WHERE name = ?`, name)
	secret, err := store.Column[[]byte](read)
	if !errors.Is(err, store.ErrNoRows) {
		return secret, err
	}
	secret = make([]byte, 32)
	rand.Read(secret)
	if _, err := s.db.Exec(ctx, `INSERT INTO secrets VALUES (?, ?) ON CONFLICT DO NOTHING`, name, secret); err != nil {
		return nil, err
	}
	return store.Column[[]byte](read) // another node may have been first
}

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
