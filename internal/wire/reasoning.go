package wire

import (
	"encoding/base64"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// Carried marks a signature or ciphertext field that the gateway filled in. It
// lets a client of one protocol keep what a provider of another needs back.
const Carried = "tg1."

// Carry packs a reasoning part's own block for a client of another protocol.
func Carry(p *llm.Part) string {
	if p.Raw == "" {
		return Carried
	}
	return Pack(string(p.From) + ":" + string(p.Raw))
}

// Uncarry restores into p what [Carry] packed. It reports false if packed is a
// provider's own value. A damaged one leaves p with its text alone.
func Uncarry(packed string, p *llm.Part) bool {
	content, ours := Unpack(packed)
	if !ours {
		return false
	}
	p.From, p.Raw, p.Signed = "", "", false
	from, raw, _ := strings.Cut(content, ":")
	// The block goes into a provider's request, so a client must not be able to make it anything else.
	if !rawjson.IsValidObject(raw) {
		return true
	}
	block := rawjson.Value(strings.TrimSpace(raw))
	if block.Repeats("type") {
		return true
	}
	switch from + ":" + block.Get("type").Str() {
	case "messages:thinking":
		p.Signed = !block.Get("signature").IsEmpty()
	case "responses:reasoning":
		p.Signed = !block.Get("encrypted_content").IsEmpty()
	case "messages:redacted_thinking", "chat:":
		p.Signed = true
	default:
		return true
	}
	p.From, p.Raw = llm.Protocol(from), block
	return true
}

// Pack gives content as a value that [Unpack] knows for the gateway's.
func Pack(content string) string {
	return Carried + base64.RawURLEncoding.EncodeToString(rawjson.Bytes(content))
}

// Unpack undoes [Pack], and reports whether the value was the gateway's.
func Unpack(packed string) (content string, ours bool) {
	encoded, ours := strings.CutPrefix(packed, Carried)
	if !ours {
		return "", false
	}
	decoded, _ := base64.RawURLEncoding.DecodeString(encoded)
	return rawjson.View(decoded), true
}
