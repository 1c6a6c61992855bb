package gatewaytest

import (
	"context"
	"io"
	"log"
	"maps"
	"net/http"
	"testing"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// Simulators are the services behind the gateway. Each records what it
// receives. Only Tako and Parallel are on unless the configuration names more.
type Simulators struct {
	Model                                       *modelsim.Server
	Tako, Parallel, SearXNG, Brave, Exa, Tavily *vendorsim.Server
	Upstream                                    string // the URL that they are all under

	network *network
	test    testing.TB
}

func startSimulators(t testing.TB, options Options) *Simulators {
	t.Helper()
	recording := vendorsim.Options{Key: VendorKey, Record: true}
	s := &Simulators{
		Model: modelsim.New(modelsim.Options{APIKey: ProviderKey, Record: true}),
		Tako:  vendorsim.Tako(recording), Parallel: vendorsim.Parallel(recording), SearXNG: vendorsim.SearXNG(recording),
		Brave: vendorsim.Brave(recording), Exa: vendorsim.Exa(recording), Tavily: vendorsim.Tavily(recording),
		network: &network{inMemory: options.InMemory}, test: t,
	}
	handlers := map[string]http.Handler{"model": s.Model}
	for name, vendor := range s.vendors() {
		handlers[name] = vendor
	}
	maps.Copy(handlers, options.Upstreams)
	mux := http.NewServeMux()
	for name, h := range handlers {
		mux.Handle("/"+name, http.StripPrefix("/"+name, h))
		mux.Handle("/"+name+"/", http.StripPrefix("/"+name, h))
	}

	listener := s.network.listen(t)
	s.Upstream = "http://" + listener.Addr().String()
	server := &http.Server{Handler: mux, ErrorLog: log.New(t.Output(), "simulator: ", 0)}
	go server.Serve(listener) //nolint:errcheck // it ends with ErrServerClosed
	t.Cleanup(func() {
		_ = server.Close()
		server.ErrorLog.SetOutput(io.Discard)
		if !options.ExpectRefusals {
			s.checkNothingRefused()
		}
	})
	return s
}

func (s *Simulators) vendors() map[string]*vendorsim.Server {
	return map[string]*vendorsim.Server{
		"tako": s.Tako, "parallel": s.Parallel, "searxng": s.SearXNG, "brave": s.Brave, "exa": s.Exa, "tavily": s.Tavily,
	}
}

// Script queues the model's next turns.
func (s *Simulators) Script(steps ...modelsim.Step) { s.Model.Script(steps...) }

// Turns returns what the model received, and ends the test unless that is n requests.
func (s *Simulators) Turns(n int) []*modelsim.Request {
	s.test.Helper()
	turns := s.Model.Requests()
	if len(turns) != n {
		s.test.Fatalf("the model received %d requests, want %d", len(turns), n)
	}
	return turns
}

// Turn waits for the model to receive the request with the given index.
func (s *Simulators) Turn(index int) *modelsim.Request {
	s.test.Helper()
	ctx, cancel := context.WithTimeout(s.test.Context(), patience)
	defer cancel()
	r := s.Model.Await(ctx, index)
	if r == nil {
		s.test.Fatalf("request %d never reached the model", index)
	}
	return r
}

func (s *Simulators) checkNothingRefused() {
	for _, r := range s.Model.Requests() {
		if r.Refusal != "" {
			s.test.Errorf("the provider refused a request: %s\n%.4000s", r.Refusal, r.Body)
		}
	}
	for name, vendor := range s.vendors() {
		for _, call := range vendor.Calls() {
			if call.Refused != "" {
				s.test.Errorf("%s refused a call: %s\n%s", name, call.Refused, call.Body)
			}
		}
	}
}
