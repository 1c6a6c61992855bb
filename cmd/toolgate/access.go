package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/console"
)

func (a *app) keyCommand() *cobra.Command {
	revoke := command("revoke KEY-OR-ID", "End a key for good", a.inDatabase(func(ctx context.Context, db *database, args []string) error {
		key, err := db.accounts.RevokeKey(ctx, strings.TrimSpace(args[0]))
		if err != nil {
			return err
		}
		return a.printKeys(key)
	}))
	return group("key", "Manage API keys", a.keyCreate(), revoke, a.keyList())
}

func (a *app) keyCreate() *cobra.Command {
	var org, user, label string
	cmd := command("create", "Make a key and print it, this once", a.inDatabase(func(ctx context.Context, db *database, _ []string) (err error) {
		var owner *account.Account
		switch {
		case (org == "") == (user == ""):
			return errors.New("give either --org NAME or, for a personal key that cannot use server tools, --user NAME")
		case org != "":
			owner, err = db.org(ctx, org)
		default:
			owner, err = db.accounts.Personal(ctx, user)
		}
		if err != nil {
			return err
		}
		secret, _, err := db.accounts.CreateKey(ctx, owner.ID, label)
		if err != nil {
			return err
		}
		return a.print("%s", secret)
	}))
	cmd.Flags().StringVar(&org, "org", "", "the `NAME` of the organization that owns it")
	cmd.Flags().StringVar(&user, "user", "", "the `NAME` of the person who owns it; their account is made if it is new")
	cmd.Flags().StringVar(&label, "name", "", "a `LABEL` to know it by")
	return cmd
}

func (a *app) keyList() *cobra.Command {
	var org string
	cmd := command("list", "List keys, without their secrets", a.inDatabase(func(ctx context.Context, db *database, _ []string) (err error) {
		owner := &account.Account{}
		if org != "" {
			if owner, err = db.org(ctx, org); err != nil {
				return err
			}
		}
		keys, err := db.accounts.Keys(ctx, owner.ID)
		if err != nil {
			return err
		}
		return a.printKeys(keys...)
	}))
	cmd.Flags().StringVar(&org, "org", "", "only those of the organization `NAME`")
	return cmd
}

func (a *app) printKeys(keys ...*account.Key) error {
	rows := [][]string{{"ID", "STARTS WITH", "OWNER", "NAME", "CREATED", "LAST USED", "STATE"}}
	for _, key := range keys {
		owner, state := key.Account, "active"
		if key.Personal {
			owner += " (personal)"
		}
		if key.RevokedAt != nil {
			state = "revoked"
		}
		rows = append(rows, []string{key.ID, key.Prefix, owner, cmp.Or(key.Name, "-"), when(&key.CreatedAt), when(key.LastUsedAt), state})
	}
	return a.table(rows)
}

func when(t *time.Time) string {
	if t == nil {
		return "never"
	}
	return t.UTC().Format(time.RFC3339)
}

func (a *app) memberCommand() *cobra.Command {
	// Each of these takes the organization first.
	inOrg := func(run func(ctx context.Context, db *database, orgID int64, args []string) error) func(context.Context, []string) error {
		return a.inDatabase(func(ctx context.Context, db *database, args []string) error {
			org, err := db.org(ctx, args[0])
			if err != nil {
				return err
			}
			return run(ctx, db, org.ID, args[1:])
		})
	}
	var email string
	add := command("add ORG NAME", "Let someone sign in to an organization's console", inOrg(func(ctx context.Context, db *database, orgID int64, args []string) error {
		if email == "" && strings.Contains(args[0], "@") {
			email = args[0]
		}
		member, err := db.accounts.PutMember(ctx, orgID, args[0], email)
		if err != nil {
			return err
		}
		return a.printMembers(member)
	}))
	add.Flags().StringVar(&email, "email", "", "the `ADDRESS` that OpenID Connect knows them by (default: NAME, if it is one)")
	list := command("list ORG", "List an organization's members", inOrg(func(ctx context.Context, db *database, orgID int64, _ []string) error {
		members, err := db.accounts.Members(ctx, orgID)
		if err != nil {
			return err
		}
		return a.printMembers(members...)
	}))
	remove := command("remove ORG NAME", "Remove a member, and sign them out", inOrg(func(ctx context.Context, db *database, orgID int64, args []string) error {
		return db.accounts.RemoveMember(ctx, orgID, args[0])
	}))
	return group("member", "Manage who can sign in to the console", add, list, remove)
}

func (a *app) printMembers(members ...*account.Member) error {
	rows := [][]string{{"NAME", "EMAIL", "ADDED"}}
	for _, member := range members {
		rows = append(rows, []string{member.Name, cmp.Or(member.Email, "-"), when(&member.CreatedAt)})
	}
	return a.table(rows)
}

func (a *app) loginLinkCommand() *cobra.Command {
	var orgName, user, url string
	var cmd *cobra.Command
	cmd = command("login-link", "Print a one-time link that signs in to the console", a.inDatabase(func(ctx context.Context, db *database, _ []string) error {
		base, err := gatewayURL(db.config, url)
		if err != nil {
			return err
		}
		var member *account.Member
		// An empty value, as from an unset variable, must not give the operator's link.
		if cmd.Flags().Changed("org") || cmd.Flags().Changed("user") {
			if orgName == "" || user == "" {
				return misuse(cmd, "a member's link needs both --org and --user; the operator's needs neither.")
			}
			org, err := db.org(ctx, orgName)
			if err != nil {
				return err
			}
			if member, err = db.accounts.PutMember(ctx, org.ID, user, ""); err != nil {
				return err
			}
		}
		token, err := db.accounts.NewLogin(ctx, member)
		if err != nil {
			return err
		}
		a.noteBareShell(db.config)
		return a.print("%s", console.LoginLink(base, token))
	}))
	cmd.Flags().StringVar(&orgName, "org", "", "the `NAME` of the member's organization (default: sign in as the operator)")
	cmd.Flags().StringVar(&user, "user", "", "the member's `NAME`; they are added if they are new")
	urlFlag(cmd, &url)
	return cmd
}
