package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/requestlog"
)

func (a *app) orgCommand() *cobra.Command {
	list := command("list", "List the organizations, with balance and spend", a.inDatabase(func(ctx context.Context, db *database, _ []string) error {
		accounts, err := db.accounts.List(ctx)
		if err != nil {
			return err
		}
		return a.printOrgs(ctx, db, accounts...)
	}))
	return group("org", "Manage organizations, their credit and their caps", a.orgCreate(), a.orgCredit(), a.orgSet(), list)
}

// dollars is a flag that holds an amount, or nil for "none".
type dollars struct{ amount *money.Nanos }

func (d *dollars) Type() string { return "USD" }

func (d *dollars) String() string {
	if d.amount == nil {
		return ""
	}
	return d.amount.String()
}

func (d *dollars) Set(text string) error {
	if strings.EqualFold(text, "none") {
		d.amount = nil
		return nil
	}
	amount, err := money.Parse(text)
	d.amount = &amount
	return err
}

func (a *app) orgCreate() *cobra.Command {
	var credit, limit dollars
	var noLog bool
	cmd := command("create NAME", "Make an organization", a.inDatabase(func(ctx context.Context, db *database, args []string) error {
		org, err := db.books.CreateOrg(ctx, ledger.NewOrg{Name: args[0], Credit: credit.amount, MonthlyCap: limit.amount, NoRequestLog: noLog})
		if err != nil {
			return err
		}
		return a.printOrgs(ctx, db, org)
	}))
	cmd.Flags().Var(&credit, "credit", "make it prepaid, with this balance")
	cmd.Flags().Var(&limit, "monthly-cap", "the most that it may spend in a UTC month")
	cmd.Flags().BoolVar(&noLog, "no-request-log", false, "keep none of its prompts or answers")
	return cmd
}

func (a *app) orgCredit() *cobra.Command {
	var credit ledger.Credit
	cmd := command("credit NAME USD", "Add to an organization's balance", a.inDatabase(func(ctx context.Context, db *database, args []string) error {
		org, err := db.org(ctx, args[0])
		if err != nil {
			return err
		}
		if credit.Amount, err = money.Parse(args[1]); err != nil {
			return err
		}
		if _, _, err = db.books.Grant(ctx, org.ID, credit); err != nil {
			return err
		}
		if !org.Prepaid {
			a.say("%s is now prepaid: its requests stop when this balance runs out.", org.Name)
		}
		return a.printOrgs(ctx, db, org)
	}))
	cmd.Flags().StringVar(&credit.Note, "note", "", "a `TEXT` to show in the credit history")
	return cmd
}

func (a *app) orgSet() *cobra.Command {
	var limit dollars
	var log, noLog bool
	var cmd *cobra.Command
	cmd = command("set NAME", "Change an organization's monthly cap or request log", a.inDatabase(func(ctx context.Context, db *database, args []string) error {
		given := cmd.Flags().Changed
		if !given("monthly-cap") && !given("request-log") && !given("no-request-log") {
			return misuse(cmd, "give --monthly-cap, --request-log or --no-request-log.")
		}
		org, err := db.org(ctx, args[0])
		if err == nil && given("monthly-cap") {
			err = db.accounts.SetCap(ctx, org.ID, limit.amount)
		}
		if err == nil && (given("request-log") || given("no-request-log")) {
			org.RequestLog = log || given("no-request-log") && !noLog
			err = db.setRequestLog(ctx, org)
		}
		if err != nil {
			return err
		}
		return a.printOrgs(ctx, db, org)
	}))
	cmd.Flags().Var(&limit, "monthly-cap", `the most that it may spend in a UTC month, or "none"`)
	cmd.Flags().BoolVar(&log, "request-log", false, "keep its prompts and answers")
	cmd.Flags().BoolVar(&noLog, "no-request-log", false, "stop keeping its prompts and answers, and erase those that are kept")
	cmd.MarkFlagsMutuallyExclusive("request-log", "no-request-log")
	return cmd
}

func (db *database) setRequestLog(ctx context.Context, org *account.Account) error {
	log, err := requestlog.Open(ctx, db.DB, db.accounts, requestlog.Options{Logger: slog.Default()})
	if err != nil {
		return err
	}
	return errors.Join(log.SetEnabled(ctx, org.ID, org.RequestLog), log.Close())
}

func (a *app) printOrgs(ctx context.Context, db *database, accounts ...*account.Account) error {
	rows := [][]string{{"NAME", "BALANCE", "THIS MONTH", "MONTHLY CAP", "REQUEST LOG"}}
	for _, org := range accounts {
		if org.Personal {
			continue
		}
		standing, err := db.books.Standing(ctx, org.ID)
		if err != nil {
			return err
		}
		log := "off"
		if org.RequestLog {
			log = "on"
		}
		rows = append(rows, []string{org.Name, usd(standing.Balance), usd(&standing.MonthSpend), usd(standing.MonthlyCap), log})
	}
	return a.table(rows)
}

func usd(amount *money.Nanos) string {
	switch {
	case amount == nil:
		return "-"
	case *amount < 0:
		return fmt.Sprint("-$", -*amount)
	}
	return fmt.Sprint("$", *amount)
}
