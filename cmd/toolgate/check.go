package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/gateway"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/toolset"
	"github.com/toolgate/toolgate/internal/transport"
)

func (a *app) checkCommand() *cobra.Command {
	var live bool
	cmd := command("check", "Validate the configuration", func(ctx context.Context, _ []string) error {
		cfg, err := a.load()
		if err != nil {
			return err
		}
		models, tools, err := gateway.Check(cfg, transport.New(nil))
		if err != nil {
			return err
		}
		defer tools.Close()
		a.warn(cfg)
		if err := a.needProvider(cfg); err != nil {
			return err
		}
		if live {
			return a.checkLive(ctx, cfg, models, tools)
		}
		return a.describe(cfg, models, tools)
	})
	cmd.Flags().BoolVar(&live, "live", false, "also try each provider's key and each tool, after saying what that costs")
	return cmd
}

// configuredRoutes visits the routes of the models in the file, by model name.
func configuredRoutes(cfg *config.Config, models *catalog.Catalog, each func(*catalog.Model, *catalog.Route)) {
	for _, name := range slices.Sorted(maps.Keys(cfg.Models)) {
		model := models.Find(name)
		for _, route := range model.Routes {
			each(model, route)
		}
	}
}

func (a *app) describe(cfg *config.Config, models *catalog.Catalog, tools *toolset.Set) error {
	var rows [][]string
	for _, p := range models.Providers() {
		rows = append(rows, []string{"provider", p.Name, fmt.Sprintf("%s %s", p.BaseURL, p.Protocols)})
	}
	configuredRoutes(cfg, models, func(model *catalog.Model, route *catalog.Route) {
		price := "no price, so prepaid and capped accounts cannot use it"
		if route.Price != nil {
			now := route.Price.At(time.Now())
			price = fmt.Sprintf("$%s in and $%s out for a million tokens", now.Input, now.Output)
		}
		rows = append(rows, []string{"model", model.Name, fmt.Sprintf("%s/%s, %s", route.Provider.Name, route.Model, price)})
	})
	for _, info := range tools.List("") {
		if info.State != tool.Off {
			rows = append(rows, []string{"tool", info.Type, string(info.State)})
		}
	}
	return errors.Join(a.table(rows), a.print("ok: %s is valid", cmp.Or(cfg.File, "the configuration in the environment")))
}

func (a *app) checkLive(ctx context.Context, cfg *config.Config, models *catalog.Catalog, tools *toolset.Set) error {
	trials := planTrials(cfg, models)
	cost, unpriced := tools.ProbeCost(ctx), ""
	for _, t := range trials {
		if t.route != nil && t.route.Price == nil {
			unpriced = ", plus a few tokens of models that have no price"
		} else if t.route != nil {
			cost += t.route.Price.Cost(trialUsage)
		}
	}
	a.say("This sends one small request to each provider, and calls each tool at each of its vendors.\n"+
		"That will cost at most $%s%s. It is not entered in the ledger.", cost, unpriced)
	if a.terminal && !a.confirm() {
		return errors.New("nothing was sent")
	}

	var running sync.WaitGroup
	for _, t := range trials {
		running.Go(func() { t.run(ctx) })
	}
	probes := tools.Probe(ctx)
	running.Wait()

	var rows [][]string
	failures := 0
	report := func(what, where string, took time.Duration, err error) {
		row := []string{"ok", what, where, took.Round(time.Millisecond).String()}
		if err != nil {
			row[0], row[3] = "FAILED", strings.Join(strings.Fields(err.Error()), " ")
			failures++
		}
		rows = append(rows, row)
	}
	for _, t := range trials {
		report(t.provider.Name, t.what(), t.took, t.err)
	}
	for _, probe := range probes {
		report(probe.Vendor, probe.Tool, probe.Took, probe.Err)
	}
	for _, info := range tools.List("") {
		if info.State == tool.KeyMissing {
			vendor, _, _ := strings.Cut(info.Type, ":")
			report(vendor, info.Type, 0, errors.New("turned on, but its vendor has no api_key"))
		}
	}
	if err := a.table(rows); err != nil || failures == 0 {
		return err
	}
	return fmt.Errorf("%d of %d checks failed", failures, len(rows))
}

func (a *app) confirm() bool {
	fmt.Fprint(a.stderr, "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
