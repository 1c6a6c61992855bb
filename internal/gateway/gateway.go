// Package gateway builds every part from a configuration, and joins them into
// one HTTP server.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/admin"
	"github.com/toolgate/toolgate/internal/api"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/console"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/telemetry"
	"github.com/toolgate/toolgate/internal/tool/toolset"
	"github.com/toolgate/toolgate/internal/transport"
)

// Options are what the configuration does not say.
type Options struct {
	Logger    *slog.Logger       // nil discards the log
	Dial      transport.DialFunc // reaches providers and vendors; nil for the network
	Simulated bool               // every response and page says that its data is simulated
	Version   string
}

// Gateway is a running node. It is an [http.Handler] for everything public.
type Gateway struct {
	DB         *store.DB
	Accounts   *account.Service
	Ledger     *ledger.Ledger
	RequestLog *requestlog.Log
	Catalog    *catalog.Catalog
	Tools      *toolset.Set

	config      *config.Config
	logger      *slog.Logger
	telemetry   *telemetry.Telemetry
	certificate *certificate // nil without TLS
	api         *api.Server
	rest        http.Handler

	requests context.Context // the parent of every request's context
	abort    context.CancelFunc
	handling sync.RWMutex // read-locked by each request, so that Close can wait for them all
	closers  []func() error
}

// New opens the database and starts the node's background work. It reaches no
// provider or vendor. The caller must call Close.
func New(ctx context.Context, cfg *config.Config, options Options) (*Gateway, error) {
	g := &Gateway{config: cfg, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler))}
	g.requests, g.abort = context.WithCancel(context.Background())
	if err := g.build(ctx, options); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

// Check finds the mistakes that New would, short of opening the database. The
// caller must close the tools.
func Check(cfg *config.Config, outbound http.RoundTripper) (*catalog.Catalog, *toolset.Set, error) {
	models, modelsErr := catalog.New(cfg)
	tools, toolsErr := toolset.New(cfg, outbound)
	_, tlsErr := newCertificate(cfg)
	return models, tools, errors.Join(modelsErr, toolsErr, tlsErr)
}

func (g *Gateway) build(ctx context.Context, options Options) (err error) {
	cfg, outbound := g.config, transport.New(options.Dial)
	g.onClose(func() error { outbound.CloseIdleConnections(); return nil })
	if g.Catalog, g.Tools, err = Check(cfg, outbound); err != nil {
		return err
	}
	g.onClose(g.Tools.Close)
	if g.certificate, err = newCertificate(cfg); err != nil {
		return err
	}
	if g.telemetry, err = telemetry.New(ctx, options.Version, g.logger); err != nil {
		return err
	}
	g.onClose(func() error {
		if err := within(3*time.Second, g.telemetry.Close); err != nil {
			g.logger.Warn("the last spans were not exported", "error", err)
		}
		return nil
	})
	if err = g.openStorage(ctx); err != nil {
		return err
	}
	sealKey, err := g.Accounts.Secret(ctx, "seal")
	if err != nil {
		return err
	}

	g.api = api.New(api.Options{
		Catalog: g.Catalog, Tools: g.Tools.Registry, Accounts: g.Accounts, Ledger: g.Ledger, RequestLog: g.RequestLog,
		Telemetry: g.telemetry, Logger: g.logger, Transport: outbound, SealKey: sealKey,
		Live: cfg.Stream == config.StreamLive, Simulated: options.Simulated,
		Limits: api.Limits{
			WholeAnswer:     cfg.Limits.WholeAnswer,
			StreamedAnswer:  cfg.Limits.StreamedAnswer,
			KeepAlive:       cfg.Limits.KeepAlive,
			ProviderSilence: cfg.Limits.ProviderSilence,
			RequestBody:     int64(cfg.Limits.RequestBodyMB) << 20,
		},
	})
	g.rest = g.routes(
		admin.New(admin.Options{
			Token: cfg.Admin.Token, Accounts: g.Accounts, Books: g.Ledger.Books, RequestLog: g.RequestLog, Logger: g.logger,
		}),
		console.New(console.Options{
			Accounts: g.Accounts, Ledger: g.Ledger, RequestLog: g.RequestLog, Catalog: g.Catalog, Tools: g.Tools.Registry,
			API: g.api, Logger: g.logger, PublicURL: cfg.PublicURL, OIDC: (*console.OIDC)(cfg.OIDC), Simulated: options.Simulated,
			TakoURL: cmp.Or(cfg.Vendors.Tako, &config.Vendor{}).BaseURL,
		}))
	return nil
}

// flushLimit is how long Close keeps trying to write charges to a database that is down.
const flushLimit = 30 * time.Second

func (g *Gateway) openStorage(ctx context.Context) (err error) {
	if g.DB, err = store.Open(ctx, g.config.Database); err != nil {
		return err
	}
	g.onClose(g.DB.Close)
	g.Accounts = account.New(g.DB)
	g.onClose(func() error { g.Accounts.Close(); return nil })

	g.RequestLog, err = requestlog.Open(ctx, g.DB, g.Accounts, requestlog.Options{
		Retention: time.Duration(g.config.RequestLog.KeepDays) * 24 * time.Hour,
		MaxBytes:  int64(g.config.RequestLog.MaxMB) << 20,
		Logger:    g.logger,
	})
	if err != nil {
		return err
	}
	g.onClose(g.RequestLog.Close)
	g.RequestLog.Start()
	g.telemetry.Count("request_log_dropped", "Records that the request log could not keep up with.", g.RequestLog.Dropped)

	if g.Ledger, err = ledger.Start(ctx, g.DB, g.Accounts, g.logger); err != nil {
		return err
	}
	g.onClose(func() error { return within(flushLimit, g.Ledger.Close) })
	return nil
}

func (g *Gateway) onClose(closer func() error) { g.closers = append(g.closers, closer) }

// Close aborts any requests that Serve has in flight, writes every charge, and
// stops the parts in the reverse of the order in which they started.
func (g *Gateway) Close() error {
	g.Abort()
	g.handling.Lock()
	defer g.handling.Unlock()
	var errs []error
	for _, closer := range slices.Backward(g.closers) {
		errs = append(errs, closer())
	}
	g.closers = nil
	return errors.Join(errs...)
}

func within(limit time.Duration, do func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return do(ctx)
}
