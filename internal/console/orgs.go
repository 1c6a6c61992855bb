package console

import (
	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
)

type orgRow struct {
	Account  *account.Account
	Standing ledger.Standing
}

func (c *console) orgs(v *visit) error {
	accounts, err := c.Accounts.List(v.Context())
	if err != nil {
		return err
	}
	rows := make([]orgRow, len(accounts))
	for i, org := range accounts {
		rows[i].Account = org
		if rows[i].Standing, err = c.Ledger.Standing(v.Context(), org.ID); err != nil {
			return err
		}
	}
	return c.render(v, orgsView, rows)
}

func (c *console) createOrg(v *visit) (err error) {
	wanted := ledger.NewOrg{Name: v.PostForm.Get("name")}
	if wanted.Credit, err = v.amount("credit"); err != nil {
		return err
	}
	if wanted.MonthlyCap, err = v.amount("cap"); err != nil {
		return err
	}
	if v.org, err = c.Ledger.CreateOrg(v.Context(), wanted); err != nil {
		return err
	}
	return v.goTo("keys")
}
