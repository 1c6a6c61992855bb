package console

import (
	"crypto/rand"
	"errors"

	"github.com/toolgate/toolgate/internal/ledger"
)

type billingPage struct {
	Standing ledger.Standing
	CapUsed  percent
	Credits  []ledger.Credit
	Once     string // makes the credit form count once, however often it is sent
}

func (c *console) billing(v *visit) (err error) {
	page := billingPage{Once: rand.Text()}
	if page.Standing, err = c.Ledger.Standing(v.Context(), v.org.ID); err != nil {
		return err
	}
	if limit := page.Standing.MonthlyCap; limit != nil {
		page.CapUsed = share(min(page.Standing.MonthSpend, *limit), *limit)
	}
	if page.Credits, err = c.Ledger.Credits(v.Context(), v.org.ID); err != nil {
		return err
	}
	return c.render(v, billingView, page)
}

func (c *console) addCredit(v *visit) error {
	amount, err := v.amount("amount")
	if err != nil {
		return err
	}
	if amount == nil || *amount <= 0 {
		return invalid("The credit to add must be more than $0.")
	}
	credit := ledger.Credit{Amount: *amount, Note: v.PostForm.Get("note"), IdempotencyKey: v.PostForm.Get("once")}
	if _, _, err := c.Ledger.Grant(v.Context(), v.org.ID, credit); errors.Is(err, ledger.ErrConflict) {
		return invalid("That form had already added other credit. Check the history, and send it again to add this too.")
	} else if err != nil {
		return err
	}
	return v.goTo("billing")
}

func (c *console) setCap(v *visit) error {
	limit, err := v.amount("cap")
	if err != nil {
		return err
	}
	if err := c.Accounts.SetCap(v.Context(), v.org.ID, limit); err != nil {
		return err
	}
	return v.goTo("billing")
}
