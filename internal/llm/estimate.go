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
	// Only encoded data runs this long without a space, a quote or a line break.
	const longestWord = 2048
	var text, media int64
	for len(body) > longestWord {
		if gap := strings.LastIndexAny(body[:longestWord], ` "\`); gap >= 0 || !isBase64(body[longestWord/2:longestWord]) {
			if gap < 0 {
				gap = longestWord - 1
			}
			text, body = text+int64(gap)+1, body[gap+1:]
			continue
		}
		_, body, _ = strings.Cut(body, `"`)
		media++
	}
	return Tokens(text+int64(len(body))) + media*mediaTokens
}

func isBase64(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > 'z' || r < '+' || r == ',' || r == '.' })
}
