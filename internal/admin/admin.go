// Package admin is the HTTP API through which a billing system manages
// organizations, keys, members, caps and credit.
package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/requestlog"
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
