package wire

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// StatusOverloaded is Anthropic's status for a provider that is too busy.
const StatusOverloaded = 529

// statusOf gives the status that an error's type or code stands for, when it comes inside a 200.
var statusOf = map[string]int{
	"invalid_request_error":   http.StatusBadRequest,
	"invalid_prompt":          http.StatusBadRequest,
	"context_length_exceeded": http.StatusBadRequest,
	"authentication_error":    http.StatusUnauthorized,
	"invalid_api_key":         http.StatusUnauthorized,
	"billing_error":           http.StatusPaymentRequired,
	"permission_error":        http.StatusForbidden,
	"not_found_error":         http.StatusNotFound,
	"request_too_large":       http.StatusRequestEntityTooLarge,
	"rate_limit_error":        http.StatusTooManyRequests,
	"rate_limit_exceeded":     http.StatusTooManyRequests,
	"insufficient_quota":      http.StatusTooManyRequests,
	"timeout_error":           http.StatusGatewayTimeout,
	"overloaded_error":        StatusOverloaded,
}

// ReadError reads a provider's error in any of the envelopes in use. A status
// of 0 says that it came inside a 200. The message is empty if there is none.
func ReadError(status int, body rawjson.Value) *llm.Error {
	if body.IsArray() {
		body = body.First()
	}
	detail := body.Get("error").Or(body)
	code, kind := detail.Get("code"), detail.Get("type").Str()
	if numeric := int(code.Int()); status == 0 && numeric >= 400 && numeric < 600 {
		status = numeric
	}
	if code.Str() == llm.CodeGateway {
		code = "" // another gateway's, which must not pass for this one's own
	}
	return &llm.Error{
		Status:  cmp.Or(status, statusOf[code.Str()], statusOf[kind], http.StatusBadGateway),
		Code:    strings.Clone(code.Str()),
		Param:   Clip(detail.Get("param").Str()),
		Message: message(detail),
	}
}

func message(detail rawjson.Value) string {
	text := cmp.Or(detail.Get("message").Str(), detail.Str(), detail.Get("detail").Str(), detail.Get("detail").First().Get("msg").Str())
	// OpenRouter keeps its own provider's words apart.
	if raw := detail.Get("metadata").Get("raw").Str(); raw != "" {
		inner := rawjson.Value(raw)
		text += ": " + cmp.Or(inner.Get("error").Or(inner).Get("message").Str(), raw)
	}
	return text
}

// Unreadable is the failure of a reply that is not in the provider's protocol.
func Unreadable() *llm.Error {
	return &llm.Error{Status: http.StatusBadGateway, Code: llm.CodeGateway, Message: "The provider's reply could not be read."}
}

// OpenAI is what the chat and Responses protocols do alike.
type OpenAI struct{}

// AppendError writes OpenAI's error envelope.
func (OpenAI) AppendError(b *rawjson.Buffer, err *llm.Error, _ string) {
	AppendOpenAIError(b.Raw(`{"error":`), err).Raw("}")
}

// AppendOpenAIError writes the object inside OpenAI's error envelope.
func AppendOpenAIError(b *rawjson.Buffer, err *llm.Error) *rawjson.Buffer {
	kind := "invalid_request_error"
	switch {
	case err.Code == llm.CodeQuota:
		kind = llm.CodeQuota
	case err.Status == http.StatusUnauthorized:
		kind = "authentication_error"
	case err.Status == http.StatusForbidden:
		kind = "permission_error"
	case err.Status == http.StatusTooManyRequests:
		kind = "rate_limit_error"
	case err.Status >= http.StatusInternalServerError:
		kind = "server_error"
	}
	return AppendErrorFields(b, err, kind)
}

// AppendErrorFields writes an error's object, with kind for its type.
func AppendErrorFields(b *rawjson.Buffer, err *llm.Error, kind string) *rawjson.Buffer {
	b.Raw(`{"type":`).String(kind).Key("message").String(err.Message).Key("code").String(err.Code).Key("param")
	if err.Param == "" {
		return b.Raw("null}")
	}
	return b.String(err.Param).Raw("}")
}
