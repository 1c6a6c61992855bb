package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

// database is what a command works on. It is safe beside a running gateway.
type database struct {
	*store.DB
	config   *config.Config
	accounts *account.Service
	books    *ledger.Books
}

type databaseFunc func(ctx context.Context, db *database, args []string) error

// inDatabase opens the database around a command, and makes it if it is new.
func (a *app) inDatabase(run databaseFunc) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) (err error) {
		db := &database{}
		if db.config, err = a.load(); err != nil {
			return err
		}
		if db.DB, err = store.Open(ctx, db.config.Database); err != nil {
			return err
		}
		db.accounts = account.New(db.DB)
		db.books = ledger.NewBooks(db.DB, db.accounts)
		err = run(ctx, db, args)
		db.accounts.Close()
		return errors.Join(err, db.Close())
	}
}

// inExistingDatabase is for commands that would succeed, and mislead, on a new empty one.
func (a *app) inExistingDatabase(run databaseFunc) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		if cfg, err := a.load(); err == nil && !store.IsPostgres(cfg.Database) {
			if _, err := os.Stat(cfg.Database); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("there is no database at %s: name the gateway's configuration with --config", cfg.Database)
			}
		}
		return a.inDatabase(run)(ctx, args)
	}
}

// org finds an organization, and says where it looked if there is none.
func (db *database) org(ctx context.Context, name string) (*account.Account, error) {
	org, err := db.accounts.Org(ctx, name)
	if errors.Is(err, account.ErrNotFound) {
		return nil, fmt.Errorf("%w (in %s). See toolgate org list, or make it with toolgate org create", err, db.DB)
	}
	return org, err
}

func (a *app) ledgerCommand() *cobra.Command {
	verify := command("verify", "Recompute every balance and monthly total; exit 1 on any difference",
		a.inExistingDatabase(func(ctx context.Context, db *database, _ []string) error {
			report, err := db.books.Verify(ctx)
			if err != nil {
				return err
			}
			for _, difference := range report.Differences {
				err = errors.Join(err, a.print("%s", difference))
			}
			if n := len(report.Differences); n > 0 {
				return errors.Join(err, fmt.Errorf("the ledger does not add up (differences: %d)", n))
			}
			return a.print("ok: the ledger adds up (accounts: %d, entries: %d)", report.Accounts, report.Entries)
		}))
	return group("ledger", "Audit the ledger", verify)
}

func (a *app) backupCommand() *cobra.Command {
	return command("backup FILE", "Copy the SQLite database, without the request log; safe while serving",
		a.inExistingDatabase(func(ctx context.Context, db *database, args []string) error {
			if err := db.Backup(ctx, args[0]); err != nil {
				return err
			}
			a.say("Copied %s to %s.", db.DB, args[0])
			return nil
		}))
}
