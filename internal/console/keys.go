package console

import (
	"cmp"

	"github.com/toolgate/toolgate/internal/account"
)

type keysPage struct {
	Keys   []*account.Key
	Secret string // of a key just made: it is in this one response and nowhere else
}

func (c *console) keys(v *visit) error { return c.showKeys(v, "") }

func (c *console) showKeys(v *visit, secret string) error {
	keys, err := c.Accounts.Keys(v.Context(), v.org.ID)
	if err != nil {
		return err
	}
	return c.render(v, keysView, keysPage{keys, secret})
}

func (c *console) createKey(v *visit) error {
	secret, _, err := c.Accounts.CreateKey(v.Context(), v.org.ID, v.PostForm.Get("name"))
	if err != nil {
		return err
	}
	return c.showKeys(v, secret)
}

func (c *console) revokeKey(v *visit) error {
	key, err := c.Accounts.Key(v.Context(), v.PathValue("key"))
	if err != nil {
		return err
	}
	if key.AccountID != v.org.ID {
		return errNoPage
	}
	if _, err := c.Accounts.RevokeKey(v.Context(), key.ID); err != nil {
		return err
	}
	return v.goTo("keys")
}

// keyNames gives what pages call each key id in an organization's ledger.
type keyNames map[string]string

func (c *console) keyNames(v *visit) (keyNames, error) {
	keys, err := c.Accounts.Keys(v.Context(), v.org.ID)
	names := keyNames{playgroundKey: "Playground"}
	for _, key := range keys {
		names[key.ID] = cmp.Or(key.Name, key.Prefix+"…")
	}
	return names, err
}

// Of names a key, by its id if nothing better is known.
func (n keyNames) Of(id string) string { return cmp.Or(n[id], id) }
