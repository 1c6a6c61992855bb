// Package gatewaytest runs the real gateway for a test, with simulated
// providers and vendors behind it, and talks to it over HTTP as a client would.
//
// When the test ends it checks that no hold is left, that the ledger verifies,
// and that the simulators refused nothing.
package gatewaytest

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"path/filepath"
	"testing"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/gateway"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
)

// Options change the default set-up.
type Options struct {
	// Config is YAML, merged over [DefaultConfig] mapping by mapping; null
	// removes a setting. A provider or vendor with no base_url gets its
	// simulator's, and its key too unless api_key is written.
	Config string

	// Database is a path or a PostgreSQL URL; by default, a new SQLite file.
	Database string

	// Org describes the organization whose key the gateway's client holds.
	Org Org

	// Upstreams are more servers, each at ${UPSTREAM}/NAME in Config.
	Upstreams map[string]http.Handler

	// InMemory replaces sockets with pipes, so that a gateway started inside
	// synctest.Test runs on the fake clock.
	InMemory bool

	// ExpectRefusals allows the simulators to refuse what the gateway sends.
	ExpectRefusals bool
}

// Org describes an organization. Amounts are in dollars, such as "0.007".
type Org struct {
	Name         string // by default "acme"
	Credit       string // by default "10"; [NotPrepaid] for no balance
	MonthlyCap   string
	NoRequestLog bool
}

// NotPrepaid is the Credit of an organization that has no balance.
const NotPrepaid = "none"

// Gateway is a running gateway. Its Client holds the key of Org.
type Gateway struct {
	Client
	*Simulators
	Org      *account.Account
	Accounts *account.Service
	Books    *ledger.Books
	App      *gateway.Gateway // its parts; nil when it runs as a process
	Log      *Output          // the process log

	options Options
}

// Start runs a gateway inside the test's process, until the test ends.
func Start(t testing.TB, options ...Options) *Gateway {
	t.Helper()
	g := prepare(t, options)
	g.serve()
	g.enrol()
	t.Cleanup(g.CheckLedger) // before the gateway stops, which frees any hold that it leaked
	return g
}

// Node starts another gateway on the same database and simulators.
func (g *Gateway) Node() *Gateway {
	g.t.Helper()
	node := *g
	node.serve()
	g.t.Cleanup(node.CheckLedger)
	return &node
}

func prepare(t testing.TB, options []Options) *Gateway {
	t.Helper()
	g := &Gateway{}
	if len(options) > 0 {
		g.options = options[0]
	}
	if g.options.Database == "" {
		g.options.Database = filepath.Join(t.TempDir(), "toolgate.db")
	}
	g.Simulators = startSimulators(t, g.options)
	g.Client = newClient(t, g.network)
	return g
}

func (g *Gateway) serve() {
	t := g.t
	t.Helper()
	cfg, err := config.Parse(g.configuration(), func(string) string { return "" })
	must(t, err)
	g.Log = &Output{}
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	app, err := gateway.New(ctx, cfg, gateway.Options{Logger: slog.New(slog.NewJSONHandler(g.Log, nil)), Dial: g.network.dial})
	must(t, err)
	listener := g.network.listen(t)
	served := make(chan error, 1)
	go func() { served <- app.Serve(ctx, listener) }()
	g.App, g.Accounts, g.Books, g.URL = app, app.Accounts, app.Ledger.Books, "http://"+listener.Addr().String()

	t.Cleanup(func() {
		g.HTTP.CloseIdleConnections()
		stop()
		if err := <-served; err != nil {
			t.Errorf("serving: %v", err)
		}
		if err := app.Close(); err != nil {
			t.Errorf("closing the gateway: %v", err)
		}
		if t.Failed() {
			t.Logf("the gateway's log:\n%s", g.Log)
		}
	})
}

func (g *Gateway) enrol() {
	g.t.Helper()
	g.Org = g.createOrg(g.options.Org)
	g.Client = g.NewKey(g.Org)
}

// NewOrg makes another organization, and returns a client with its key.
func (g *Gateway) NewOrg(org Org) Client {
	g.t.Helper()
	return g.NewKey(g.createOrg(org))
}

// NewUser returns a client with a personal key.
func (g *Gateway) NewUser(name string) Client {
	g.t.Helper()
	user, err := g.Accounts.Personal(g.t.Context(), name)
	must(g.t, err)
	return g.NewKey(user)
}

// NewKey returns a client with another key of an account.
func (g *Gateway) NewKey(owner *account.Account) Client {
	g.t.Helper()
	secret, _, err := g.Accounts.CreateKey(g.t.Context(), owner.ID, "test")
	must(g.t, err)
	return g.WithKey(secret)
}

func (g *Gateway) createOrg(org Org) *account.Account {
	g.t.Helper()
	dollars := func(text string) *money.Nanos {
		if text == "" || text == NotPrepaid {
			return nil
		}
		amount, err := money.Parse(text)
		must(g.t, err)
		return &amount
	}
	created, err := g.Books.CreateOrg(g.t.Context(), ledger.NewOrg{
		Name: cmp.Or(org.Name, "acme"), Credit: dollars(cmp.Or(org.Credit, "10")),
		MonthlyCap: dollars(org.MonthlyCap), NoRequestLog: org.NoRequestLog,
	})
	must(g.t, err)
	return created
}

// CheckLedger fails the test unless every hold is soon freed and the ledger verifies.
func (g *Gateway) CheckLedger() {
	t, ctx := g.t, context.Background()
	t.Helper()
	accounts, err := g.Accounts.List(ctx)
	must(t, err)
	for _, a := range accounts {
		Eventually(t, "the holds of "+a.Name+" to be freed", func() bool {
			standing, err := g.Books.Standing(ctx, a.ID)
			return err == nil && standing.Held == 0
		})
	}
	report, err := g.Books.Verify(ctx)
	must(t, err)
	if len(report.Differences) > 0 {
		t.Errorf("the ledger does not verify: %q", report.Differences)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
