package provider

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
)

// How providers say that a prompt does not fit.
var (
	overflow = regexp.MustCompile(`(?i)prompt is too long|maximum (context|prompt) length|exceeds? (the )?(available |model's )?context (length|window|size|limit)|` +
		`context[ _](length|window)[ _]exceeded|exceeds the maximum number of tokens|exceeded model token limit|prompt exceeds max length`)
	anthropicWords = regexp.MustCompile(`prompt is too long|exceed context limit`)
	tokenCount     = regexp.MustCompile(`\b\d{1,3}(,\d{3})+\b|\b\d{4,9}\b`)
	promptAndLimit = regexp.MustCompile(`(\d+) in (?:the|your) (?:messages|prompt)[,;] (\d+) (?:in|for) the completion`)
)

// rewordOverflow puts a prompt that is too long in the words that the client's
// own vendor uses, which are what make an agent compact its conversation.
func rewordOverflow(err *llm.Error, surface llm.Protocol) {
	err.Status, err.Code = http.StatusBadRequest, llm.CodeContextLength
	original := err.Message
	if (surface == llm.Messages) == anthropicWords.MatchString(original) {
		return
	}
	var counts []int
	for _, digits := range tokenCount.FindAllString(original, -1) {
		n, _ := strconv.Atoi(strings.ReplaceAll(digits, ",", ""))
		counts = append(counts, n)
	}
	if surface != llm.Messages && len(counts) != 2 {
		return
	}
	if len(counts) < 2 {
		err.Message = "prompt is too long: " + original
		return
	}
	most, sent := slices.Min(counts[:2]), slices.Max(counts[:2])
	if surface != llm.Messages {
		err.Message = fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", most, sent)
		return
	}
	err.Message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", sent, most)
	if parts := promptAndLimit.FindStringSubmatch(original); parts != nil && parts[2] != "0" {
		// These words make Claude Code lower its limit, which may be all that it takes.
		err.Message += fmt.Sprintf("; input length and `max_tokens` exceed context limit: %s + %s > %d", parts[1], parts[2], most)
	}
}
