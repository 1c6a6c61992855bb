// Package admin is the HTTP API through which a billing system manages
// organizations, keys, members, caps and credit.
package admin

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/store"
)

const maxBody = 64 << 10

// Options are the API's token and what it works on.
type Options struct {
	Token      string // with none, the API is off
	Accounts   *account.Service
	Books      *ledger.Books
	RequestLog *requestlog.Log
	Logger     *slog.Logger
}

type server struct {
	Options
	mux *http.ServeMux
}

// reply is a status, and a body to send as JSON unless it is nil.
type reply struct {
	status int
	body   any
}

type handler func(*http.Request) (reply, error)

// New returns the handler of every path under /admin/.
func New(options Options) http.Handler {
	s := &server{Options: options, mux: http.NewServeMux()}
	for path, methods := range map[string]map[string]handler{
		"/orgs":                        {"GET": s.listOrgs, "POST": s.createOrg},
		"/orgs/{org}":                  {"GET": s.inOrg(s.getOrg), "PATCH": s.inOrg(s.updateOrg)},
		"/orgs/{org}/credits":          {"GET": s.inOrg(s.listCredits), "POST": s.inOrg(s.grantCredit)},
		"/orgs/{org}/usage":            {"GET": s.inOrg(s.getUsage)},
		"/orgs/{org}/keys":             {"GET": s.inOrg(s.listKeys), "POST": s.inOrg(s.createKey)},
		"/orgs/{org}/members":          {"GET": s.inOrg(s.listMembers), "POST": s.inOrg(s.putMember)},
		"/orgs/{org}/members/{member}": {"DELETE": s.inOrg(s.removeMember)},
		"/keys/{id}":                   {"GET": s.getKey, "DELETE": s.revokeKey},
	} {
		s.mux.Handle("/admin/v1"+path, s.route(methods))
	}
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		s.refuse(w, r, account.Refusal(account.ErrNotFound, "the admin API has no such path; it starts at /admin/v1/orgs"))
	})
	return s
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	if w.Header().Get("X-Request-Id") == "" {
		w.Header().Set("X-Request-Id", ledger.NewID().String())
	}
	switch {
	case s.Token == "":
		s.refuse(w, r, account.Refusal(account.ErrNotFound, "the admin API is off, because no admin token is configured"))
	case !Authorized(r, s.Token):
		w.Header().Set("WWW-Authenticate", "Bearer")
		s.refuse(w, r, &llm.Error{Status: http.StatusUnauthorized, Code: "invalid_admin_token",
			Message: "send the admin token as Authorization: Bearer TOKEN; an API key does not work here"})
	default:
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)
		s.mux.ServeHTTP(w, r)
	}
}

// Authorized reports whether r bears token, which is never so if token is empty.
// It compares hashes, so that its time reveals neither the token nor its length.
func Authorized(r *http.Request, token string) bool {
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(strings.TrimSpace(sent))), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer") && token != ""
}

func (s *server) route(methods map[string]handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		handle := methods[r.Method]
		if handle == nil {
			for method := range methods {
				w.Header().Add("Allow", method)
			}
			s.refuse(w, r, &llm.Error{Status: http.StatusMethodNotAllowed, Code: llm.CodeInvalidRequest,
				Message: "this path does not take " + r.Method})
			return
		}
		result, err := handle(r)
		if err != nil {
			s.refuse(w, r, err)
			return
		}
		if r.Method != http.MethodGet {
			s.Logger.Info("admin API change", "request_id", w.Header().Get("X-Request-Id"),
				"method", r.Method, "route", r.Pattern, "org", r.PathValue("org"))
		}
		send(w, result)
	}
}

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
