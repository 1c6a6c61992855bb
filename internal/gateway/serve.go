package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/toolgate/toolgate/internal/api"
)

const (
	// DrainLimit is how long requests in flight may go on once serving stops.
	DrainLimit = 3 * time.Minute
	// abortLimit is how long an aborted request has to tell its client so.
	abortLimit = 2 * time.Second
)

// Serve answers on the listener until ctx ends. It then lets the requests in
// flight finish, for up to [DrainLimit] or until Abort, and returns nil.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	server := g.newServer(g)
	server.ConnContext, listener = api.ConnContext, api.Listener{Listener: listener}
	stopped := make(chan error, 1)
	go func() {
		if g.certificate == nil {
			stopped <- server.Serve(listener)
			return
		}
		server.TLSConfig = &tls.Config{GetCertificate: g.certificate.get}
		stopped <- server.ServeTLS(listener, "", "")
	}()
	select {
	case err := <-stopped:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}

	draining, cancel := context.WithTimeout(g.requests, DrainLimit)
	defer cancel()
	if server.Shutdown(draining) != nil {
		g.Abort()
		if within(abortLimit, server.Shutdown) != nil {
			server.Close()
		}
	}
	if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Abort stops the requests in flight. Each is billed for what it has used.
func (g *Gateway) Abort() { g.abort() }

// ServeMetrics serves metrics, health and profiles on the listener, to anyone
// who can reach it, until Close.
func (g *Gateway) ServeMetrics(listener net.Listener) {
	server := g.newServer(g.privateRoutes())
	g.onClose(server.Close)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			g.logger.Error("metrics are no longer served", "error", err)
		}
	}()
}

func (g *Gateway) newServer(handler http.Handler) *http.Server {
	return &http.Server{
		Handler:           handler,
		BaseContext:       func(net.Listener) context.Context { return g.requests },
		MaxHeaderBytes:    64 << 10,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		HTTP2:             &http.HTTP2Config{WriteByteTimeout: time.Minute},
		ErrorLog:          slog.NewLogLogger(g.logger.Handler(), slog.LevelWarn),

		// The server's own answer to "OPTIONS *" waits for a body with no deadline.
		DisableGeneralOptionsHandler: true,
	}
}
