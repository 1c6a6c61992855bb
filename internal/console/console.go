// Package console serves the web console and the Playground: pages rendered
// here, with a little script, and nothing loaded from anywhere else.
package console

import (
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/tool"
)

// Options are the parts that the console stands on.
type Options struct {
	Accounts   *account.Service
	Ledger     *ledger.Ledger
	RequestLog *requestlog.Log
	Catalog    *catalog.Catalog
	Tools      *tool.Registry
	API        http.Handler // answers the Playground's requests
	Logger     *slog.Logger

	PublicURL string // empty: whatever host and port the browser used
	TakoURL   string // where Tako is, if anywhere: its charts may be framed even over plain http
	OIDC      *OIDC  // nil: sign in by link only
	Simulated bool   // every page says that its data is simulated
}

type console struct {
	Options
	issuer atomic.Pointer[oidc.Provider]
}

// A handler answers a visit, or returns an error for the error page to show.
type handler func(*console, *visit) error

// access says who may use a route. Whatever it says, a path with {org} in it
// is open only to that organization's members and the operator.
type access int

const (
	anyone access = iota
	signedIn
	operatorOnly
)

var routes = []struct {
	pattern string
	access  access
	handle  handler
}{
	{"GET /login", anyone, (*console).login},
	{"GET /login/oidc", anyone, (*console).leaveForIssuer},
	{"GET " + callbackPath, anyone, (*console).returnFromIssuer},
	{"POST /logout", anyone, (*console).logout},

	{"GET /{$}", signedIn, (*console).home},
	{"GET /orgs", operatorOnly, (*console).orgs},
	{"POST /orgs", operatorOnly, form((*console).createOrg, (*console).orgs)},
	{"GET /orgs/{org}", signedIn, (*console).home},

	{"GET /orgs/{org}/playground", signedIn, (*console).playground},
	{"POST /orgs/{org}/playground/chat", signedIn, (*console).chat},
	{"POST /orgs/{org}/playground/markdown", signedIn, (*console).renderMarkdown},

	{"GET /orgs/{org}/requests", signedIn, (*console).requests},
	{"GET /orgs/{org}/requests/{request}", signedIn, (*console).request},
	{"GET /orgs/{org}/requests/{request}/receipt", signedIn, (*console).receipt},
	{"GET /orgs/{org}/requests/{request}/bodies/{body}", signedIn, (*console).downloadBody},

	{"GET /orgs/{org}/usage", signedIn, (*console).usage},
	{"GET /orgs/{org}/usage.csv", signedIn, (*console).exportUsage},

	{"GET /orgs/{org}/keys", signedIn, (*console).keys},
	{"POST /orgs/{org}/keys", signedIn, form((*console).createKey, (*console).keys)},
	{"POST /orgs/{org}/keys/{key}/revoke", signedIn, (*console).revokeKey},

	{"GET /orgs/{org}/billing", signedIn, (*console).billing},
	{"POST /orgs/{org}/billing/credit", operatorOnly, form((*console).addCredit, (*console).billing)},
	{"POST /orgs/{org}/billing/cap", operatorOnly, form((*console).setCap, (*console).billing)},

	{"GET /orgs/{org}/models", signedIn, (*console).modelsAndTools},
	{"GET /orgs/{org}/connect", signedIn, (*console).connect},

	{"GET /orgs/{org}/settings", signedIn, (*console).settings},
	{"POST /orgs/{org}/settings/request-log", signedIn, form((*console).setRequestLog, (*console).settings)},
	{"POST /orgs/{org}/settings/members", operatorOnly, form((*console).addMember, (*console).settings)},
	{"POST /orgs/{org}/settings/members/link", operatorOnly, form((*console).linkMember, (*console).settings)},
	{"POST /orgs/{org}/settings/members/remove", operatorOnly, form((*console).removeMember, (*console).settings)},
}

// New returns the console's pages, to be mounted at the root. It does no I/O.
func New(options Options) http.Handler {
	options.PublicURL = strings.TrimRight(options.PublicURL, "/")
	c := &console{Options: options}

	mux := http.NewServeMux()
	for _, route := range routes {
		mux.Handle(route.pattern, c.serve(route.access, route.handle))
	}
	mux.HandleFunc("GET /assets/{version}/{name}", serveAsset)
	mux.Handle("/", c.serve(anyone, func(*console, *visit) error { return errNoPage }))

	sameOrigin := http.NewCrossOriginProtection()
	sameOrigin.SetDenyHandler(c.serve(anyone, func(*console, *visit) error { return errCrossSite }))
	// For a proxy that rewrites Host. This fails only when there is no public address.
	_ = sameOrigin.AddTrustedOrigin(origin(c.PublicURL))
	return c.withPolicy(sameOrigin.Handler(mux))
}

// origin is the scheme and host of an address, or empty if it has none.
func origin(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

// withPolicy adds the headers that confine a page.
func (c *console) withPolicy(next http.Handler) http.Handler {
	charts := strings.TrimSpace("https: " + origin(c.TakoURL))
	policy := "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'; " +
		"frame-src " + charts + "; require-trusted-types-for 'script'; trusted-types console-fragment"

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		// With no-referrer, browsers would send "Origin: null" from our own forms.
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
