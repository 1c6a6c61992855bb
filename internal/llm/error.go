package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
)

// The codes sent in error.code and x-tm-error-code.
const (
	CodeInvalidRequest  = "invalid_request"
	CodeToolUnsupported = "server_tool_unsupported"
	CodeGateway         = "gateway_error"
	CodeQuota           = "insufficient_quota"
	CodeInvalidKey      = "invalid_api_key"
	CodeNotFound        = "not_found"
	CodeModelNotFound   = "model_not_found"
	CodeContextLength   = "context_length_exceeded"
	CodeRateLimit       = "rate_limit_exceeded"
	CodeProvider        = "provider_error"
)

// Error is a failure that the client is told about, in its surface's envelope.
type Error struct {
	Status     int
	Code       string
	Param      string // the field or header at fault, if any
	Message    string // safe to show
	RetryAfter string // the provider's Retry-After header
	Retryable  bool   // sending the same request again may succeed, and costs nothing twice
	Cause      error  // logged, never sent
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }
func (e *Error) Unwrap() error { return e.Cause }

// Invalid is a 400 invalid_request about the field or header param.
func Invalid(param, format string, args ...any) *Error {
	return &Error{
		Status:  http.StatusBadRequest,
		Code:    CodeInvalidRequest,
		Param:   param,
		Message: fmt.Sprintf(format, args...),
	}
}

// StatusClientGone is logged for a request whose client hung up. No one receives it.
const StatusClientGone = 499

// Interrupted says why ctx has ended: with the *Error that is its cause, or
// else because the client is gone.
func Interrupted(ctx context.Context) *Error {
	if cause, ok := errors.AsType[*Error](context.Cause(ctx)); ok {
		copied := *cause
		return &copied
	}
	return &Error{Status: StatusClientGone, Code: CodeGateway, Message: "The request was stopped before it finished."}
}
