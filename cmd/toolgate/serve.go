package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/gateway"
	"github.com/toolgate/toolgate/internal/telemetry"
)

func (a *app) serveCommand() *cobra.Command {
	var address string
	var demo bool
	cmd := command("serve", "Run the gateway and its console", func(ctx context.Context, _ []string) (err error) {
		if address != "" {
			if address, err = config.ListenAddress(address); err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
		}
		relaxCollector()
		if demo {
			return a.serveDemo(ctx, address)
		}
		return a.serveReal(ctx, address)
	})
	cmd.Flags().StringVar(&address, "listen", "", "the `ADDR` to listen at (default: the configuration's, or 127.0.0.1:8080)")
	cmd.Flags().BoolVar(&demo, "demo", false, "serve a simulated model and vendors from a throwaway database")
	return cmd
}

func (a *app) serveReal(ctx context.Context, address string) error {
	cfg, err := a.load()
	if err != nil {
		return err
	}
	a.warn(cfg)
	if err := a.needProvider(cfg); err != nil {
		return err
	}
	if address != "" {
		cfg.Listen = address
	}
	listener, err := listen(cfg.Listen, "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()
	return a.serve(ctx, cfg, listener, false)
}

// needProvider refuses an environment with no provider. A file may list none on purpose.
func (a *app) needProvider(cfg *config.Config) error {
	switch {
	case len(cfg.Providers) > 0:
	case cfg.File != "":
		a.say("warning: %s lists no providers, so no model is served. Add one there, or try: toolgate serve --demo", cfg.File)
	default:
		return fmt.Errorf("no model provider is set up. There is no %s here, and none of these variables holds a provider's key or address:\n  %s\n"+
			"Export one of them (a .env file is not read), or try toolgate with no key and no network:\n  toolgate serve --demo",
			config.DefaultFile, strings.Join(config.ProviderVariables(), "\n  "))
	}
	return nil
}

// windowsAddressInUse is WSAEADDRINUSE, which is not [syscall.EADDRINUSE] there.
const windowsAddressInUse = syscall.Errno(10048)

func listen(address, setting string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE), errors.Is(err, windowsAddressInUse):
		return nil, fmt.Errorf("the address %s is already in use, perhaps by another toolgate. Stop that program, or choose another port with %s", address, setting)
	case err != nil:
		return nil, fmt.Errorf("%w. Choose another address with %s", err, setting)
	}
	return listener, nil
}

// serve runs a gateway until a signal comes or ctx ends.
func (a *app) serve(ctx context.Context, cfg *config.Config, listener net.Listener, demo bool) (err error) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	defer signal.Stop(signals)
	// Otherwise a log reader that exits would kill the process, and the requests in flight.
	signal.Ignore(syscall.SIGPIPE)

	var level slog.Level
	if err := level.UnmarshalText([]byte(cfg.LogLevel)); err != nil {
		return err
	}
	log := telemetry.NewLog(a.stderr, level, a.terminal)
	defer log.Flush()
	g, err := gateway.New(ctx, cfg, gateway.Options{Logger: log.Logger, Simulated: demo, Version: buildVersion()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()

	if cfg.Metrics.Listen != "" {
		private, err := listen(cfg.Metrics.Listen, "metrics.listen")
		if err != nil {
			return err
		}
		g.ServeMetrics(private)
		a.say("Metrics are at http://%s/metrics", private.Addr())
	}
	if err := a.welcome(ctx, cfg, g, cfg.URL(listener.Addr().String()), demo); err != nil {
		return err
	}

	serving, drain := context.WithCancel(ctx)
	defer drain()
	served := make(chan error, 1)
	go func() { served <- g.Serve(serving, listener) }()
	for {
		select {
		case err := <-served:
			return err
		case <-signals:
			if serving.Err() != nil {
				g.Abort()
				continue
			}
			log.Info("stopping once the requests in flight end; a second signal cuts them short", "limit", gateway.DrainLimit.String())
			drain()
		}
	}
}
