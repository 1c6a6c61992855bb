package modelsim

import (
	"cmp"
	"fmt"
	"net/http"
)

// object is a JSON object on its way out. The simulator spells out the wire
// formats literally, so that they can be compared with the vendors' documents.
type object = map[string]any

// failure is an error, before a protocol has put it in its envelope.
type failure struct {
	status               int
	message, param, code string
	tokens, limit        int // set for a context overflow
}

var anthropicErrorTypes = map[int]string{
	400: "invalid_request_error", 401: "authentication_error", 402: "billing_error",
	403: "permission_error", 404: "not_found_error", 409: "conflict_error",
	413: "request_too_large", 429: "rate_limit_error", 504: "timeout_error", 529: "overloaded_error",
}

func (f *failure) envelope(p Protocol) object {
	if p != Messages {
		return object{"error": f.openAI()}
	}
	message := f.message
	if f.limit > 0 {
		message = fmt.Sprintf("prompt is too long: %d tokens > %d maximum", f.tokens, f.limit)
	}
	return object{
		"type":       "error",
		"error":      object{"type": cmp.Or(anthropicErrorTypes[f.status], "api_error"), "message": message},
		"request_id": "req_simulated",
	}
}

func (f *failure) openAI() object {
	message, kind, code := f.message, "invalid_request_error", f.code
	switch {
	case f.limit > 0:
		code = "context_length_exceeded"
		message = fmt.Sprintf("This model's maximum context length is %d tokens. However, your messages resulted in %d tokens.", f.limit, f.tokens)
	case f.status == http.StatusUnauthorized:
		code = "invalid_api_key"
	case f.status == http.StatusTooManyRequests:
		kind, code = "requests", "rate_limit_exceeded"
	case f.status >= 500:
		kind, code = "server_error", "server_error"
	}
	return object{"message": message, "type": kind, "param": nullable(f.param), "code": nullable(code)}
}

func nullable(s string) any {
	if s == "" {
		return nil
	}
	return s
}
