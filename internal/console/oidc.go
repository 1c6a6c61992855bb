package console

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/toolgate/toolgate/internal/account"
)

// OIDC turns on signing in through an OpenID Connect issuer. Whoever has a
// verified address there is the member with that email.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	Operators                      []string // the addresses that sign in as the operator
}

const (
	callbackPath = "/login/oidc/callback"

	// flowCookie keeps a sign-in's state, nonce and PKCE verifier, so that any node can finish it.
	flowCookie   = "toolgate_oidc"
	flowLifetime = 10 * time.Minute
)

var issuerClient = &http.Client{Timeout: 10 * time.Second}

// discover waits for the first sign-in, so that an issuer that is down never stops the gateway.
func (c *console) discover(v *visit) (*oidc.Provider, *oauth2.Config, error) {
	provider := c.issuer.Load()
	if provider == nil {
		var err error
		if provider, err = oidc.NewProvider(oidc.ClientContext(v.Context(), issuerClient), c.OIDC.Issuer); err != nil {
			return nil, nil, err
		}
		c.issuer.Store(provider)
	}
	return provider, &oauth2.Config{
		ClientID:     c.OIDC.ClientID,
		ClientSecret: c.OIDC.ClientSecret,
		Endpoint:     provider.Endpoint(),
		RedirectURL:  c.baseURL(v) + callbackPath,
		Scopes:       []string{oidc.ScopeOpenID, "email"},
	}, nil
}

func (c *console) leaveForIssuer(v *visit) error {
	if c.OIDC == nil {
		return errNoPage
	}
	_, client, err := c.discover(v)
	if err != nil {
		return c.issuerFailed(v, err)
	}
	state, nonce, verifier := rand.Text(), rand.Text(), oauth2.GenerateVerifier()
	c.setCookie(v, flowCookie, state+"."+nonce+"."+verifier, flowLifetime)
	return v.redirect(client.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)))
}

func (c *console) returnFromIssuer(v *visit) error {
	if c.OIDC == nil {
		return errNoPage
	}
	query := v.URL.Query()
	flow := strings.Split(c.cookie(v, flowCookie), ".")
	if len(flow) != 3 || flow[0] != query.Get("state") {
		return c.refuseLogin(v, http.StatusUnauthorized, "This sign-in has expired, or began in another browser. Try again.")
	}
	c.clearCookie(v, flowCookie)
	if query.Has("error") {
		return c.refuseLogin(v, http.StatusUnauthorized, fmt.Sprintf("Your identity provider refused the sign-in (%.80s).", query.Get("error")))
	}
	person, err := c.identify(v, query.Get("code"), flow[1], flow[2])
	if err != nil {
		return c.issuerFailed(v, err)
	}
	if person.Email == "" || !person.EmailVerified {
		return c.refuseLogin(v, http.StatusForbidden, "Your identity provider has not verified an email address for you.")
	}
	return c.enterAs(v, person.Email)
}

// identify trades the issuer's code for what it vouches for.
func (c *console) identify(v *visit, code, nonce, verifier string) (*oidc.UserInfo, error) {
	provider, client, err := c.discover(v)
	if err != nil {
		return nil, err
	}
	ctx := oidc.ClientContext(v.Context(), issuerClient)
	tokens, err := client.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its text would put the issuer's whole reply in the log.
		return nil, fmt.Errorf("the token endpoint answered %d %s", refusal.Response.StatusCode, refusal.ErrorCode)
	} else if err != nil {
		return nil, err
	}
	raw, _ := tokens.Extra("id_token").(string)
	idToken, err := provider.Verifier(&oidc.Config{ClientID: c.OIDC.ClientID}).Verify(ctx, raw)
	if err != nil {
		return nil, err
	}
	if idToken.Nonce != nonce {
		return nil, errors.New("the ID token has another sign-in's nonce")
	}
	person := new(oidc.UserInfo)
	if err := idToken.Claims(person); err != nil || person.EmailVerified {
		return person, err
	}
	return askUserInfo(ctx, provider, tokens, person)
}

// askUserInfo serves issuers that keep the address, or its verification, out of the ID token.
func askUserInfo(ctx context.Context, provider *oidc.Provider, tokens *oauth2.Token, known *oidc.UserInfo) (*oidc.UserInfo, error) {
	if provider.UserInfoEndpoint() == "" {
		return known, nil
	}
	person, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(tokens))
	if err == nil && person.Subject != known.Subject {
		return nil, errors.New("the user info is about someone other than the ID token's subject")
	}
	return person, err
}

func (c *console) issuerFailed(v *visit, err error) error {
	c.Logger.Warn("single sign-on failed", "error", err)
	return c.refuseLogin(v, http.StatusBadGateway, "Single sign-on failed. The gateway's log says why.")
}

// enterAs signs in the owner of a verified address.
func (c *console) enterAs(v *visit, email string) error {
	var member *account.Member
	if !c.OIDC.isOperator(email) {
		members, err := c.Accounts.MembersByEmail(v.Context(), email)
		switch {
		case err != nil:
			return err
		case len(members) == 0:
			return c.refuseLogin(v, http.StatusForbidden, email+" is not a member of any organization here. Ask the operator to add you.")
		case len(members) > 1:
			return c.offerMemberships(v, email, members)
		}
		member = members[0]
	}
	token, err := c.Accounts.NewVerifiedLogin(v.Context(), member, email)
	if err != nil {
		return err
	}
	return c.enter(v, token)
}

func (o *OIDC) isOperator(email string) bool {
	return slices.ContainsFunc(o.Operators, func(operator string) bool { return account.FoldEmail(operator) == account.FoldEmail(email) })
}

// admits reports whether the settings that let someone in still would. It is
// asked on every visit, so a session lasts no longer than the grounds for it.
func (o *OIDC) admits(who *account.Identity) bool {
	return who.Email == "" || o != nil && (!who.Operator() || o.isOperator(who.Email))
}

func (c *console) offerMemberships(v *visit, email string, members []*account.Member) error {
	var choices []link
	for _, member := range members {
		org, err := c.Accounts.Get(v.Context(), member.AccountID)
		if err != nil {
			return err
		}
		token, err := c.Accounts.NewVerifiedLogin(v.Context(), member, email)
		if err != nil {
			return err
		}
		choices = append(choices, link{Title: org.Name, Path: LoginLink("", token)})
	}
	return c.render(v, loginView, loginPage{Choices: choices})
}
