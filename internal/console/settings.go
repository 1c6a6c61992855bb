package console

import (
	"slices"

	"github.com/toolgate/toolgate/internal/account"
)

type settingsPage struct {
	Members []*account.Member
	OIDC    bool

	Link, LinkFor string // a sign-in link just made, and whose it is
}

func (c *console) settings(v *visit) error { return c.showSettings(v, settingsPage{}) }

func (c *console) showSettings(v *visit, page settingsPage) (err error) {
	if page.Members, err = c.Accounts.Members(v.Context(), v.org.ID); err != nil {
		return err
	}
	page.OIDC = c.OIDC != nil
	return c.render(v, settingsView, page)
}

func (c *console) setRequestLog(v *visit) error {
	state := v.PostForm.Get("state")
	// Turning it off erases, so a form with the field missing must not.
	if state != "on" && state != "off" {
		return invalid(`The request log can be "on" or "off".`)
	}
	if err := c.RequestLog.SetEnabled(v.Context(), v.org.ID, state == "on"); err != nil {
		return err
	}
	return v.goTo("settings")
}

func (c *console) addMember(v *visit) error {
	if _, err := c.Accounts.PutMember(v.Context(), v.org.ID, v.PostForm.Get("name"), v.PostForm.Get("email")); err != nil {
		return err
	}
	return v.goTo("settings")
}

// postedMember finds the member of this organization that a form names.
func (c *console) postedMember(v *visit) (*account.Member, error) {
	members, err := c.Accounts.Members(v.Context(), v.org.ID)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(members, func(m *account.Member) bool { return m.Name == v.PostForm.Get("member") })
	if i < 0 {
		return nil, invalid("That member has been removed.")
	}
	return members[i], nil
}

func (c *console) linkMember(v *visit) error {
	member, err := c.postedMember(v)
	if err != nil {
		return err
	}
	token, err := c.Accounts.NewLogin(v.Context(), member)
	if err != nil {
		return err
	}
	return c.showSettings(v, settingsPage{Link: LoginLink(c.baseURL(v), token), LinkFor: member.Name})
}

func (c *console) removeMember(v *visit) error {
	member, err := c.postedMember(v)
	if err != nil {
		return err
	}
	if err := c.Accounts.RemoveMember(v.Context(), v.org.ID, member.Name); err != nil {
		return err
	}
	return v.goTo("settings")
}
