package main

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// demoConfig takes the gateway's address and then the simulators'.
const demoConfig = `listen: %q
database: demo.db
providers:
  simulated: {protocols: [chat, messages, responses], base_url: "http://%[2]s/v1"}
models:
  demo:
    routes: [simulated/demo]
    price: {input: 1, output: 5, cache_read: 0.1, cache_write: 1.25}
    quirks: {no_hosted_search: true, system_messages: true}
vendors:
  tako: {api_key: simulated, base_url: "http://%[2]s/tako"}
  parallel: {api_key: simulated, base_url: "http://%[2]s/parallel", search_modes: [turbo, fast, basic, advanced]}
  searxng: {base_url: "http://%[2]s/searxng"}
`

// serveDemo serves simulators on loopback, and a gateway that reaches them as it
// would the real services. It reads no configuration and no provider's key.
func (a *app) serveDemo(ctx context.Context, address string) error {
	if a.configFile != "" {
		a.say("warning: --demo does not read %s", a.configFile)
	}
	listener, err := listen(cmp.Or(address, config.DefaultListen), "--listen")
	if err != nil {
		return err
	}
	defer listener.Close()
	loopback, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	simulators := &http.Server{Handler: simulatorRoutes(), ReadHeaderTimeout: 10 * time.Second}
	go simulators.Serve(loopback) //nolint:errcheck // it ends only when closed
	defer simulators.Close()

	dir, err := os.MkdirTemp("", "toolgate-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, config.DefaultFile)
	if err := os.WriteFile(file, fmt.Appendf(nil, demoConfig, listener.Addr(), loopback.Addr()), 0o600); err != nil {
		return err
	}
	cfg, err := config.Load(file, a.getenv)
	if err != nil {
		return err
	}
	return a.serve(ctx, cfg, listener, true)
}

func simulatorRoutes() http.Handler {
	// Slow enough to watch in the Playground.
	vendor := vendorsim.Options{Delay: 200 * time.Millisecond}
	mux := http.NewServeMux()
	mux.Handle("/v1/", modelsim.New(modelsim.Options{WordDelay: 15 * time.Millisecond}))
	mux.Handle("/tako/", http.StripPrefix("/tako", vendorsim.Tako(vendor)))
	mux.Handle("/parallel/", http.StripPrefix("/parallel", vendorsim.Parallel(vendor)))
	mux.Handle("/searxng/", http.StripPrefix("/searxng", vendorsim.SearXNG(vendor)))
	return mux
}
