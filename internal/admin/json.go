package admin

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/store"
)

func send(w http.ResponseWriter, r reply) {
	if r.body == nil {
		w.WriteHeader(r.status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // fails only if the client has gone
}

type list[T any] struct {
	Data []T `json:"data"`
}

type errorBody struct {
	Error errorDetail `json:"error"`
}

type errorDetail struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Param   string `json:"param,omitempty"`
}

func (s *server) refuse(w http.ResponseWriter, r *http.Request, err error) {
	e := explain(err)
	if e.Status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.Logger.Error("admin API failure", "request_id", w.Header().Get("X-Request-Id"), "route", r.Pattern, "error", err)
	}
	w.Header().Set("X-Tm-Error-Code", e.Code)
	send(w, reply{e.Status, errorBody{errorDetail{e.Code, e.Message, e.Param}}})
}

func explain(err error) *llm.Error {
	if e, ok := errors.AsType[*llm.Error](err); ok {
		return e
	}
	e := &llm.Error{Message: err.Error()}
	switch {
	case errors.Is(err, account.ErrInvalid):
		e.Status, e.Code = http.StatusBadRequest, llm.CodeInvalidRequest
	case errors.Is(err, account.ErrNotFound):
		e.Status, e.Code = http.StatusNotFound, llm.CodeNotFound
	case errors.Is(err, account.ErrExists), errors.Is(err, ledger.ErrConflict):
		e.Status, e.Code = http.StatusConflict, "conflict"
	case errors.Is(err, store.ErrUnavailable):
		e.Status, e.Code, e.Message = http.StatusServiceUnavailable, llm.CodeGateway, "the database is unavailable; try again"
	default:
		e.Status, e.Code, e.Message = http.StatusInternalServerError, llm.CodeGateway, "something went wrong; the gateway's log has the cause"
	}
	return e
}

// decode reads one JSON object with no unknown field. An empty body is an empty object.
func decode(r *http.Request, into any) error {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return &llm.Error{Status: http.StatusRequestEntityTooLarge, Code: llm.CodeInvalidRequest, Message: "the body is larger than 64 KB"}
	} else if err != nil {
		return llm.Invalid("", "the body could not be read")
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return llm.Invalid("", "the body must be a JSON object")
		}
		return llm.Invalid(wrong.Field, "%s must be a %s, not a %s", wrong.Field, wrong.Type.Kind(), wrong.Value)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return llm.Invalid("", "the body is not valid: %s", strings.TrimPrefix(err.Error(), "json: "))
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return llm.Invalid("", "the body must be one JSON object, with nothing after it")
	}
	return nil
}
