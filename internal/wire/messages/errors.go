package messages

import (
	"cmp"
	"net/http"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

var errorTypes = map[int]string{
	http.StatusUnauthorized:          "authentication_error",
	http.StatusPaymentRequired:       "billing_error",
	http.StatusForbidden:             "permission_error",
	http.StatusNotFound:              "not_found_error",
	http.StatusConflict:              "conflict_error",
	http.StatusRequestEntityTooLarge: "request_too_large",
	http.StatusTooManyRequests:       "rate_limit_error",
	http.StatusGatewayTimeout:        "timeout_error",
	wire.StatusOverloaded:            "overloaded_error",
}

func errorType(err *llm.Error) string {
	if err.Status >= http.StatusInternalServerError {
		return cmp.Or(errorTypes[err.Status], "api_error")
	}
	return cmp.Or(errorTypes[err.Status], "invalid_request_error")
}

// AppendError writes Anthropic's error envelope.
func (Codec) AppendError(b *rawjson.Buffer, err *llm.Error, requestID string) {
	wire.AppendErrorFields(b.Raw(`{"type":"error","error":`), err, errorType(err)).Key("request_id").String(requestID).Raw("}")
}

func appendErrorEvent(b *rawjson.Buffer, err *llm.Error, requestID string) {
	kind := errorType(err)
	if !err.Retryable && err.Status >= http.StatusInternalServerError {
		// Claude Code answers the usual 5xx types with three more paid requests.
		kind = llm.CodeGateway
	}
	wire.EndEvent(wire.AppendErrorFields(wire.Event(b, "error").Key("error"), err, kind).Key("request_id").String(requestID))
}
