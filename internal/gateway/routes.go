package gateway

import (
	"context"
	"fmt"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/toolgate/toolgate/internal/admin"
	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/ledger"
)

// The API sets deadlines for what it reads and writes. These bind the rest.
const (
	readLimit  = time.Minute
	writeLimit = 15 * time.Minute
)

func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.handling.RLock()
	defer g.handling.RUnlock()
	// Setting a deadline fails only on a writer that has no connection to stall.
	connection, isAPI := http.NewResponseController(w), api.Serves(r.URL.Path)
	// The server waits for a body even if no handler reads it.
	if r.ContentLength != 0 && (!isAPI || r.Method != http.MethodPost) {
		_ = connection.SetReadDeadline(time.Now().Add(readLimit))
	}
	if isAPI {
		g.api.ServeHTTP(w, r)
		return
	}
	w.Header().Set("X-Request-Id", ledger.NewID().String())
	_ = connection.SetWriteDeadline(time.Now().Add(writeLimit))
	g.rest.ServeHTTP(w, r)
}

func (g *Gateway) routes(adminAPI, console http.Handler) http.Handler {
	mux := g.probes()
	mux.Handle("GET /metrics", g.needsAdminToken(g.telemetry.Handler()))
	mux.Handle("/admin/", adminAPI)
	mux.Handle("/", console)
	return mux
}

// privateRoutes are for the listener that only the operator can reach.
func (g *Gateway) privateRoutes() http.Handler {
	mux := g.probes()
	mux.Handle("GET /metrics", g.telemetry.Handler())
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	mux.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	return mux
}

func (g *Gateway) probes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", g.serveReady)
	return mux
}

// serveReady says whether paid work can start. The log has the reason when it
// cannot, which is not for the public.
func (g *Gateway) serveReady(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	if g.Ledger.Err() != nil || g.DB.Ping(ctx) != nil {
		http.Error(w, "the database is unavailable", http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func (g *Gateway) needsAdminToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case g.config.Admin.Token == "":
			http.Error(w, "metrics are not served here: set admin.token, or read them at metrics.listen", http.StatusNotFound)
		case !admin.Authorized(r, g.config.Admin.Token):
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "send the admin token as Authorization: Bearer TOKEN", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
