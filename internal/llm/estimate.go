package llm

import "strings"

const (
	bytesPerToken = 4
	mediaTokens   = 1600 // about what a full-size image costs
)

// Tokens estimates the tokens in so many bytes of text.
func Tokens(bytes int64) int64 { return (bytes + bytesPerToken - 1) / bytesPerToken }

// PromptTokens estimates the prompt in a request's JSON. Inline images and
// files count as one picture each, not by the length of their base64.
func PromptTokens(body string) int64 {
	// Any picture is longer than two strides, so looking once a stride finds them all.
	const stride, window = 2048, 64
	text, media := len(body), int64(0)
	for at, done := stride, 0; at+window <= len(body); at += stride {
		if strings.ContainsFunc(body[at:at+window], endsData) {
			continue
		}
		start := done + strings.LastIndexFunc(body[done:at], endsData) + 1
		if done = len(body); strings.Contains(body[at:], `"`) {
			done = at + strings.IndexByte(body[at:], '"')
		}
		if isInline(body[:start]) && strings.IndexByte(body[start:done], ' ') < 0 {
			text, media = text-(done-start), media+1
		}
		at = done
	}
	return Tokens(int64(text)) + media*mediaTokens
}

// endsData reports whether r cannot be in base64, escaped or wrapped as it may be.
func endsData(r rune) bool { return r > 'z' || r < '+' || r == ',' || r == '.' || r == ':' || r == ';' }

// isInline reports whether data that follows before is a value of its own, and not part of some text.
func isInline(before string) bool {
	if head, isURL := strings.CutSuffix(before, ";base64,"); isURL {
		quote := strings.LastIndexByte(head, '"')
		if !strings.HasPrefix(head[quote+1:], "data:") {
			return false
		}
		before = head[:quote+1]
	}
	key := strings.TrimRight(before, `": `)
	return strings.HasSuffix(before, `"`) && !strings.HasSuffix(before, `\"`) && (strings.HasSuffix(key, "data") || strings.HasSuffix(key, "url"))
}
