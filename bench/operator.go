package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// operator times the console's pages and the commands, on the requests that one run leaves behind.
func (b *bench) operator(ctx context.Context) error {
	if !b.only.MatchString("operator") {
		return nil
	}
	t, err := b.startToolgate(ctx, true)
	if err != nil {
		return err
	}
	defer t.stop()
	if filled := b.compare(ctx, []*target{t}, b.corpus.chatWorkload("operator", smallShape), b.connections); filled[0].err != nil {
		return filled[0].err
	}
	pages, err := t.signIn(ctx)
	if err != nil {
		return err
	}
	newest, err := t.get(ctx, t.url.Host, "/v1/usage?limit=1")
	if err != nil {
		return err
	}
	books, err := t.run(ctx, "ledger", "verify")
	if err != nil {
		return err
	}

	out := &table{title: "Pages and commands. " + books, columns: []string{"ms"}, width: 24}
	measure := func(name string, do func() error) {
		var took []float64
		for range b.runs {
			start := time.Now()
			if err := do(); err != nil {
				b.failure(out, name, t, err)
				return
			}
			took = append(took, micros(time.Since(start)))
		}
		out.row(name, t.name, millis(median(took)))
	}
	request := gjson.GetBytes(newest, "data.0.request_id").Str
	for _, page := range []string{"playground", "requests", "requests/ID", "usage", "usage.csv", "keys", "billing", "models", "connect"} {
		measure("/"+page, func() error {
			_, err := t.get(ctx, t.url.Host, pages+strings.Replace(page, "ID", request, 1))
			return err
		})
	}
	for _, command := range []string{"version", "check", "org list", "org credit ORG 1", "key list", "connect claude", "ledger verify"} {
		measure(command, func() error {
			_, err := t.run(ctx, strings.Fields(strings.Replace(command, "ORG", t.org, 1))...)
			return err
		})
	}
	return nil
}

// signIn signs in as a member, and gives the path that the organization's pages are under.
func (t *target) signIn(ctx context.Context) (pages string, err error) {
	printed, err := t.run(ctx, "login-link", "--org", t.org, "--user", "bench")
	if err != nil {
		return "", err
	}
	link, err := url.Parse(printed)
	if err != nil {
		return "", fmt.Errorf("the sign-in link: %w", err)
	}
	jar, err := cookiejar.New(nil)
	if err != nil {
		return "", err
	}
	t.browser = &http.Client{Transport: controlClient.Transport, Jar: jar}
	home, err := t.get(ctx, t.url.Host, link.RequestURI())
	return string(orgPath.Find(home)), err
}

var orgPath = regexp.MustCompile(`/orgs/\d+/`)
