// Package seal encrypts a server tool's call and result, so that a client can
// carry them through its history without being able to read or forge them.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// Sealer seals for one account. Its key is that account's alone, so another cannot open what it seals.
type Sealer struct {
	Key     []byte // the gateway's secret
	Account int64
}

// record is the sealed form. Clients keep it, so its names must not change.
type record struct {
	ID        string `json:"id"`
	Function  string `json:"function"`
	Arguments string `json:"arguments"`
	Result    string `json:"result"`
	Failed    bool   `json:"failed,omitempty"`
}

// must is for steps that fail only on a key or type of the wrong size.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s Sealer) cipher() cipher.AEAD {
	account := binary.BigEndian.AppendUint64(nil, uint64(s.Account))
	key := must(hkdf.Key(sha256.New, s.Key, account, "sealed call", 32))
	return must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key))))
}

// Seal gives the work as URL-safe text.
func (s Sealer) Seal(w *llm.Work) string {
	plain := must(json.Marshal(record{w.ID, w.Function, w.Arguments.Str(), string(w.Result), w.Failed}))
	return base64.RawURLEncoding.EncodeToString(s.cipher().Seal(nil, nil, plain, nil))
}

// Open undoes Seal. It reports false for text that was changed, or sealed for another account or gateway.
func (s Sealer) Open(sealed string) (*llm.Work, bool) {
	data, err := base64.RawURLEncoding.Strict().DecodeString(sealed)
	if err != nil {
		return nil, false
	}
	var r record
	if plain, err := s.cipher().Open(nil, nil, data, nil); err != nil || json.Unmarshal(plain, &r) != nil {
		return nil, false
	}
	return &llm.Work{ID: r.ID, Function: r.Function, Arguments: rawjson.Quote(r.Arguments), Result: rawjson.Value(r.Result), Failed: r.Failed}, true
}
