package modelsim

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash"
	"strings"
)

// Signatures and encrypted reasoning are digests of what they vouch for, so
// checking one needs no memory, and one vendor's is worthless to another.

const digestLength = 24

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.StdEncoding.EncodeToString(sum[:])[:digestLength]
}

func signThinking(text, prefix string) string { return "Eu" + digest("thinking", text) + prefix }

func genuineThinking(text, signature string) bool {
	prefix, ok := strings.CutPrefix(signature, signThinking(text, ""))
	return ok && len(prefix) == digestLength
}

const redactedText = "\x00redacted"

func encryptReasoning(nonce string) string {
	nonce = digest(nonce)
	return "gAAAAA" + nonce + digest("reasoning", nonce)
}

func genuineReasoning(content string) bool {
	rest, ok := strings.CutPrefix(content, "gAAAAA")
	return ok && len(rest) == 2*digestLength && rest[digestLength:] == digest("reasoning", rest[:digestLength])
}

const skipThoughtSignature = "skip_thought_signature_validator"

func signCall(name string) string { return "Cs" + digest("thought", name) }

// prefixes returns, for each message and for the end of the conversation, a
// digest of all that precedes it. Cache markers, white space in JSON, earlier
// thinking and deferred tools are no part of it.
func prefixes(r *Request) []string {
	h := sha256.New()
	fmt.Fprintf(h, "%q", r.System)
	for _, t := range r.Tools {
		if !t.Deferred {
			fmt.Fprintf(h, "%q%q", t.Name, t.Description)
			hashJSON(h, t.Schema)
		}
	}
	sums := []string{digest(string(h.Sum(nil)))}
	for _, m := range r.Messages {
		fmt.Fprintf(h, "%q%q%q%q%v", m.Role, m.Text, m.Images, m.Documents, m.Results)
		for _, call := range m.Calls {
			fmt.Fprintf(h, "%q%q", call.ID, call.Name)
			hashJSON(h, call.Arguments)
		}
		sums = append(sums, digest(string(h.Sum(nil))))
	}
	return sums
}

func hashJSON(h hash.Hash, text string) {
	var value any
	_ = json.Unmarshal([]byte(text), &value) // it comes from a valid body, or is empty
	fmt.Fprint(h, value)
}
