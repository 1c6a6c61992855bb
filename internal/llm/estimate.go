package llm

import (
	"cmp"
	"strings"

	"github.com/toolgate/toolgate/internal/rawjson"
)

const (
	bytesPerToken = 4
	mediaTokens   = 1600 // about what a full-size image costs
)

// Tokens estimates the tokens in so many bytes of text.
func Tokens(bytes int64) int64 { return (bytes + bytesPerToken - 1) / bytesPerToken }

// PromptTokens estimates the prompt in a request's JSON. Inline images and
// files count as one picture each, not by the length of their base64.
func PromptTokens(body rawjson.Pieces) int64 {
	var text, media int64
	var previous string
	for _, piece := range body {
		size, count := inlineMedia(previous, rawjson.View(piece))
		text, media, previous = text+int64(len(piece)-size), media+count, rawjson.View(piece)
	}
	return Tokens(text) + media*mediaTokens
}

// inlineMedia measures and counts the pictures in a piece of JSON that follows previous.
func inlineMedia(previous, body string) (size int, count int64) {
	// Any picture is longer than two strides, so looking once a stride finds them all.
	const stride, window = 2048, 64
	for at, done := stride, 0; at+window <= len(body); at += stride {
		if strings.ContainsFunc(body[at:at+window], endsData) {
			continue
		}
		start := done + strings.LastIndexFunc(body[done:at], endsData) + 1
		if done = len(body); strings.Contains(body[at:], `"`) {
			done = at + strings.IndexByte(body[at:], '"')
		}
		if isInline(cmp.Or(body[:start], previous)) && strings.IndexByte(body[start:done], ' ') < 0 {
			size, count = size+done-start, count+1
		}
		at = done
	}
	return size, count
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
