package console

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/account"
)

const sessionCookie = "toolgate_session"

// LoginLink is the address that redeems a one-time sign-in token.
func LoginLink(baseURL, token string) string {
	return strings.TrimRight(baseURL, "/") + "/login?token=" + url.QueryEscape(token)
}

// overHTTPS reports whether the browser's own connection is encrypted, be it
// to a proxy. Whoever forges the header only makes their own cookies stricter.
func (c *console) overHTTPS(v *visit) bool {
	return v.TLS != nil || strings.HasPrefix(v.Header.Get("X-Forwarded-Proto"), "https") || strings.HasPrefix(c.PublicURL, "https:")
}

// baseURL is the gateway's address, for links and settings that leave the page.
func (c *console) baseURL(v *visit) string {
	switch {
	case c.PublicURL != "":
		return c.PublicURL
	case c.overHTTPS(v):
		return "https://" + v.Host
	default:
		return "http://" + v.Host
	}
}

// cookieName has, where browsers take it, the prefix that stops a sibling domain from setting the cookie.
func (c *console) cookieName(v *visit, name string) string {
	if c.overHTTPS(v) {
		return "__Host-" + name
	}
	return name
}

func (c *console) cookie(v *visit, name string) string {
	cookie, err := v.Cookie(c.cookieName(v, name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (c *console) setCookie(v *visit, name, value string, lifetime time.Duration) {
	http.SetCookie(v.w, &http.Cookie{
		Name:     c.cookieName(v, name),
		Value:    value,
		Path:     "/",
		MaxAge:   int(lifetime.Seconds()),
		HttpOnly: true,
		Secure:   c.overHTTPS(v),
		SameSite: http.SameSiteLaxMode, // Strict would lose it on the way in from a mail or an issuer
	})
}

func (c *console) clearCookie(v *visit, name string) { c.setCookie(v, name, "", -time.Second) }

func (c *console) whoIs(v *visit) (*account.Identity, error) {
	identity, err := c.Accounts.Session(v.Context(), c.cookie(v, sessionCookie))
	if errors.Is(err, account.ErrNotFound) || err == nil && !c.OIDC.admits(identity) {
		return nil, errSignedOut
	}
	return identity, err
}

type loginPage struct {
	OIDC    bool
	Choices []link // one for each organization, when an address belongs to several
}

func (c *console) login(v *visit) error {
	token := strings.TrimSpace(v.URL.Query().Get("token"))
	// A link checker's HEAD must not use the link up.
	if token == "" || v.Method == http.MethodHead {
		return c.render(v, loginView, loginPage{OIDC: c.OIDC != nil})
	}
	return c.enter(v, token)
}

// enter trades a one-time token for a session.
func (c *console) enter(v *visit, token string) error {
	session, err := c.Accounts.RedeemLogin(v.Context(), token)
	if errors.Is(err, account.ErrNotFound) {
		return c.refuseLogin(v, http.StatusUnauthorized, "This sign-in link has been used or has expired.")
	} else if err != nil {
		return err
	}
	c.setCookie(v, sessionCookie, session, account.SessionLifetime)
	return v.redirect("/")
}

func (c *console) refuseLogin(v *visit, status int, reason string) error {
	v.refused = &problem{status, reason}
	return c.render(v, loginView, loginPage{OIDC: c.OIDC != nil})
}

func (c *console) logout(v *visit) error {
	if session := c.cookie(v, sessionCookie); session != "" {
		if err := c.Accounts.EndSession(v.Context(), session); err != nil {
			return err
		}
	}
	c.clearCookie(v, sessionCookie)
	return v.redirect("/login")
}

func (c *console) home(v *visit) error {
	if v.org == nil {
		v.org = v.viewer.Account
	}
	if v.org == nil {
		return v.redirect("/orgs")
	}
	return v.goTo("playground")
}
