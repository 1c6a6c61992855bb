package provider

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

const longestMessage = 2000

// What providers' messages say, where they have no code for it.
var (
	badKey       = regexp.MustCompile(`(?i)(invalid|incorrect|expired|pass a valid)[ _-]*(x-)?api[ _-]?key|api[ _-]?key (is )?(not valid|invalid|expired)`)
	notTheKey    = regexp.MustCompile(`(?i)flagged|moderat|policy|guardrail|safety|region|country|territory|access to (the |this )?model`)
	badReasoning = regexp.MustCompile(`(?i)signature|encrypted[ _]content|thinking.{0,40}(cannot be modified|bound to)|item .{0,80}rs_`)
	maskedKey    = regexp.MustCompile(`\b(sk|pk|key|gsk|xai)[-_][\w*.-]{8,}|\bAIza[\w-]{10,}|[\w-]*\*{4,}[\w-]*`)
)

func gatewayError(format string, args ...any) *llm.Error {
	return &llm.Error{Status: http.StatusBadGateway, Code: llm.CodeGateway, Message: fmt.Sprintf(format, args...)}
}

// loggable gives a network's error. Any other may quote the bytes of a malformed reply.
func loggable(cause error) error {
	_, network := errors.AsType[net.Error](cause)
	_, certificate := errors.AsType[*tls.CertificateVerificationError](cause)
	if network || certificate || errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return cause
	}
	return errors.New("the reply broke the rules of HTTP or TLS")
}

// unreachable is the failure of a request that got no reply. The cause may name
// the provider's address, so it is logged and not sent.
func (x *exchange) unreachable(cause error) *llm.Error {
	if x.ctx.Err() != nil {
		return llm.Interrupted(x.ctx)
	}
	err := gatewayError("The provider %s could not be reached. If this lasts, the operator should check its base_url.", x.route.Provider.Name)
	err.Retryable, err.Cause = true, loggable(cause)
	return err
}

// broken is the failure of a reply that began and did not finish.
func (x *exchange) broken(cause error) *llm.Error {
	if x.ctx.Err() != nil {
		return llm.Interrupted(x.ctx)
	}
	if errors.Is(cause, errTooLarge) || errors.Is(cause, sse.ErrTooLarge) {
		return gatewayError("The reply of the provider %s is too large: the limits are %d MB whole or in one event, and %d MB streamed.",
			x.route.Provider.Name, maxWhole>>20, maxStream>>20)
	}
	err := gatewayError("The provider %s closed its reply before the answer was finished.", x.route.Provider.Name)
	err.Retryable, err.Cause = true, loggable(cause)
	return err
}

// refused reads a reply whose status is not 200.
func (x *exchange) refused(resp *http.Response) outcome {
	name := x.route.Provider.Name
	if resp.StatusCode < http.StatusBadRequest {
		return outcome{gatewayError("The provider %s answered with the status %d. The operator should check its base_url.", name, resp.StatusCode), anotherRoute}
	}
	body, _ := x.readAll(-1, maxError)
	err := wire.ReadError(resp.StatusCode, body)
	if text := string(body); err.Message == "" && !strings.ContainsAny(text, "<{") {
		err.Message = text
	}
	err.RetryAfter = resp.Header.Get("Retry-After")
	return x.judge(err, resp.Header)
}

// judge makes a provider's own error fit to show, and says what may mend it.
func (x *exchange) judge(err *llm.Error, header http.Header) outcome {
	if err == nil {
		return outcome{}
	}
	if err.Code == llm.CodeGateway {
		return outcome{err, anotherRoute}
	}
	name, status := x.route.Provider.Name, err.Status
	if status == http.StatusUnauthorized || status == http.StatusForbidden && !notTheKey.MatchString(err.Message) ||
		status == http.StatusBadRequest && badKey.MatchString(err.Message) {
		// Its message is not passed on, since those often quote the key.
		return outcome{gatewayError("The provider %s refused the operator's API key (status %d). Your own key is fine: "+
			"the operator must check the api_key of that provider.", name, status), anotherRoute}
	}
	err.Message = cmp.Or(x.withoutSecrets(err.Message), fmt.Sprintf("The provider %s failed with the status %d.", name, status))
	if !isWord(err.Code) {
		err.Code = defaultCode(status)
	}
	passing := status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError
	err.Retryable = passing && err.Code != llm.CodeQuota && header.Get("X-Should-Retry") != "false"

	switch {
	case !passing && (err.Code == llm.CodeContextLength || overflow.MatchString(err.Message)):
		rewordOverflow(err, x.Tab.Surface)
	case status == http.StatusBadRequest && x.protocol != llm.Chat && badReasoning.MatchString(err.Message):
		return outcome{err, withoutReasoning}
	case passing, status == http.StatusNotFound, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		return outcome{err, anotherRoute}
	}
	return outcome{err: err}
}

func isWord(code string) bool {
	return code != "" && len(code) <= 64 && !strings.ContainsFunc(code, func(r rune) bool { return r <= ' ' || r > '~' })
}

func defaultCode(status int) string {
	switch status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestEntityTooLarge:
		return llm.CodeInvalidRequest
	case http.StatusTooManyRequests:
		return llm.CodeRateLimit
	default:
		return llm.CodeProvider
	}
}

func (x *exchange) withoutSecrets(message string) string {
	const shortestSecret = 6
	secrets := []string{x.route.Provider.APIKey}
	for _, value := range x.route.Provider.Headers {
		secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
	}
	for _, secret := range secrets {
		if len(secret) >= shortestSecret {
			message = strings.ReplaceAll(message, secret, "[key]")
		}
	}
	return maskedKey.ReplaceAllLiteralString(strings.ToValidUTF8(message[:min(len(message), longestMessage)], ""), "[key]")
}
