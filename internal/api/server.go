// Package api serves the model and account endpoints over HTTP.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/telemetry"
	"github.com/toolgate/toolgate/internal/tool"
)

// Options are the parts that the endpoints stand on.
type Options struct {
	Catalog    *catalog.Catalog
	Tools      *tool.Registry
	Accounts   *account.Service
	Ledger     *ledger.Ledger
	RequestLog *requestlog.Log
	Telemetry  *telemetry.Telemetry
	Logger     *slog.Logger
	Transport  http.RoundTripper
	SealKey    []byte

	Live      bool // stream live unless a request says otherwise
	Simulated bool // say on every response that the data is simulated
	Limits    Limits
}

// Limits bound a request. The first two bind only those with server tools.
type Limits struct {
	WholeAnswer     time.Duration
	StreamedAnswer  time.Duration // of silence, when the stream is live
	KeepAlive       time.Duration
	ProviderSilence time.Duration
	RequestBody     int64
}

// Server is the handler of the endpoints.
type Server struct {
	Options
	client provider.Client
	spare  spareBodies
}

// New returns a server.
func New(options Options) *Server {
	return &Server{Options: options, client: provider.Client{Transport: options.Transport, Silence: options.Limits.ProviderSilence}}
}

type endpoint struct {
	method  string
	surface llm.Protocol // whose error envelope it uses
	serve   func(*exchange) *llm.Error
}

var endpoints = map[string]endpoint{
	"/chat/completions":      {http.MethodPost, llm.Chat, (*exchange).serveModel},
	"/messages":              {http.MethodPost, llm.Messages, (*exchange).serveModel},
	"/messages/count_tokens": {http.MethodPost, llm.Messages, (*exchange).serveCount},
	"/responses":             {http.MethodPost, llm.Responses, (*exchange).serveModel},
	"/conversations":         {http.MethodPost, llm.Responses, (*exchange).serveConversation},
	"/models":                {http.MethodGet, llm.Chat, (*exchange).serveModels},
	"/generation":            {http.MethodGet, llm.Chat, (*exchange).serveGeneration},
	"/usage":                 {http.MethodGet, llm.Chat, (*exchange).serveUsage},
	"/key":                   {http.MethodGet, llm.Chat, (*exchange).serveKey},
}

// route finds a path's endpoint. SDKs disagree on whether a base URL ends in
// /v1, so it may come once, twice or not at all.
func route(path string) (name string, e endpoint, found bool) {
	name = strings.TrimSuffix(path, "/")
	for range 2 {
		name = strings.TrimPrefix(strings.Replace(name, "//", "/", 1), "/v1")
	}
	if strings.HasPrefix(name, "/models/") {
		return name, endpoints["/models"], true
	}
	e, found = endpoints[name]
	return name, e, found
}

// Serves reports whether a path is the server's to answer, if only with a 404.
func Serves(path string) bool {
	_, _, found := route(path)
	return found || path == "/v1" || strings.HasPrefix(path, "/v1/") ||
		strings.HasSuffix(path, "/chat/completions") || strings.HasSuffix(path, "/v1/messages") || strings.HasSuffix(path, "/v1/responses")
}

type callerKey struct{}

// WithCaller returns a context whose requests need no key.
func WithCaller(ctx context.Context, caller *account.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, e, found := route(r.URL.Path)
	x := s.newExchange(w, r, name, e.surface)
	defer x.close()

	var err *llm.Error
	switch {
	case !found:
		err = &llm.Error{Status: http.StatusNotFound, Code: llm.CodeNotFound,
			Message: "There is no such endpoint. Models are served at POST /v1/chat/completions, /v1/messages and /v1/responses."}
	case strings.EqualFold(r.Header.Get("Upgrade"), "websocket"):
		// This status makes Codex fall back to HTTP at once.
		err = &llm.Error{Status: http.StatusUpgradeRequired, Code: llm.CodeInvalidRequest, Message: "WebSocket is not served. Use HTTP."}
	case r.Method != e.method:
		w.Header().Set("Allow", e.method)
		err = &llm.Error{Status: http.StatusMethodNotAllowed, Code: llm.CodeInvalidRequest, Message: "This endpoint takes only " + e.method + "."}
	default:
		if err = x.authenticate(); err == nil {
			err = e.serve(x)
		}
	}
	if err != nil {
		x.fail(err)
	}
	x.releaseBody() // not after a panic, which may leave calls running
}

func (x *exchange) authenticate() *llm.Error {
	if caller, ok := x.ctx.Value(callerKey{}).(*account.Caller); ok {
		x.tab.Caller = caller
		return nil
	}
	bearer := strings.TrimSpace(x.r.Header.Get("Authorization"))
	if scheme, key, _ := strings.Cut(bearer, " "); strings.EqualFold(scheme, "Bearer") {
		bearer = strings.TrimSpace(key)
	}
	refusal := `No API key was sent. Send a toolgate key (tm_vk_…) as "Authorization: Bearer KEY" or as "x-api-key: KEY".`
	// Claude Code sends both when a vendor's key is also in its environment.
	for _, key := range [...]string{bearer, strings.TrimSpace(x.r.Header.Get("X-Api-Key"))} {
		if key == "" {
			continue
		}
		caller, err := x.Accounts.Authenticate(x.ctx, key)
		if err == nil {
			x.tab.Caller = caller
			return nil
		}
		if !errors.Is(err, account.ErrUnknownKey) {
			return meter.Explain(x.ctx, err)
		}
		refusal = "The API key is not known to this gateway, or was revoked. A toolgate key starts with tm_vk_, " +
			"and the operator makes one with: toolgate key create --org NAME"
	}
	return &llm.Error{Status: http.StatusUnauthorized, Code: llm.CodeInvalidKey, Message: refusal}
}
