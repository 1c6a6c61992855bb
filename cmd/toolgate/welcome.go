package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/connect"
	"github.com/toolgate/toolgate/internal/console"
	"github.com/toolgate/toolgate/internal/gateway"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
)

// welcome says what is served. The demo and a first start with no file also
// make an organization. With a file, stdout may be a service's journal, so no
// key is printed unasked.
func (a *app) welcome(ctx context.Context, cfg *config.Config, g *gateway.Gateway, url string, demo bool) error {
	tools := connect.New(url, nil, g.Tools.List("")).Tools
	a.say("toolgate is serving at %s\n  providers  %s\n  tools      %s\n  database   %s", url,
		cmp.Or(strings.Join(slices.Sorted(maps.Keys(cfg.Providers)), ", "), "none"),
		cmp.Or(strings.Join(tools, ", "), "none (they need a vendor, such as Tako, Parallel or SearXNG)"), g.DB)

	accounts, err := g.Accounts.List(ctx)
	switch {
	case err != nil || len(accounts) > 0:
		return err
	case demo:
		a.say("Other commands reach this demo with: --config %s", cfg.File)
		return a.firstStart(ctx, g, url, ledger.NewOrg{Name: "demo", Credit: new(100 * money.Dollar)},
			"This is a demo. The model, the searches and the money are all simulated, and nothing is kept.")
	case cfg.File == "":
		return a.firstStart(ctx, g, url, ledger.NewOrg{Name: "default"},
			`Made the organization "default" and its first key. The key is shown only this once.`)
	}
	// Without the same file, these commands would work on another database.
	flag := ""
	if cfg.File != config.DefaultFile {
		flag = " --config " + connect.ShellQuote(cfg.File)
	}
	a.say("There is no organization yet. To make one, its key, and a link that signs in to the console:\n"+
		"  toolgate org create default%[1]s\n  toolgate key create --org default%[1]s\n  toolgate login-link --url %[2]s%[1]s", flag, connect.ShellQuote(url))
	return nil
}

func (a *app) firstStart(ctx context.Context, g *gateway.Gateway, url string, first ledger.NewOrg, heading string) error {
	org, err := g.Ledger.CreateOrg(ctx, first)
	if errors.Is(err, account.ErrExists) {
		return nil // another process got there first, and has printed its key
	} else if err != nil {
		return err
	}
	key, _, err := g.Accounts.CreateKey(ctx, org.ID, "first key")
	if err != nil {
		return err
	}
	token, err := g.Accounts.NewLogin(ctx, nil)
	if err != nil {
		return err
	}
	settings := connect.New(url, connect.Pick(g.Catalog, connect.ForCurl), g.Tools.List(org.Name))
	if settings.Model == "" {
		settings.Model = a.installedModel(ctx, g)
	}
	return a.print("\n%s\n\n  export TM_API_KEY=%s\n\nSign in to the console (this link works once):\n\n  %s\n\nSend a request:\n\n  %s\n",
		heading, key, console.LoginLink(url, token), connect.Curl(settings, key))
}

// installedModel asks a server with no built-in list, such as Ollama, for a model that it has.
func (a *app) installedModel(ctx context.Context, g *gateway.Gateway) string {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	provider := g.Catalog.Providers()[0]
	names, _ := listModels(ctx, provider)
	for _, name := range names {
		if !strings.Contains(name, "embed") {
			return provider.Name + "/" + name
		}
	}
	a.say("warning: %s named no model at %s, so put one in place of MODEL in the request below", provider.Name, provider.BaseURL)
	return provider.Name + "/MODEL"
}
