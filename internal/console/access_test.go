package console

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
)

// try sends a route a form that would be accepted, under one tenant's path and with another's things.
func (b *browser) try(pattern string, under, things *tenant) *reply {
	method, path, _ := strings.Cut(pattern, " ")
	path = strings.NewReplacer(
		"{$}", "", "/orgs/{org}", under.root, "{key}", things.key.ID, "{request}", things.request.String(), "{body}", "0",
	).Replace(path)
	if strings.Contains(path, "{") {
		b.t.Fatalf("the tests have no value for a wildcard of %s", pattern)
	}
	if method == http.MethodGet {
		return b.get(path)
	}
	return b.post(path, "name", "new", "amount", "5", "cap", "1", "state", "off", "member", things.member.Name)
}

// state is everything that the console can change about a tenant, and the list of tenants.
func (s *site) state(org *tenant) string {
	ctx := s.t.Context()
	s.RequestLog.Flush(ctx)
	return string(must(json.MarshalIndent([]any{
		len(must(s.Accounts.List(ctx))), must(s.Accounts.Get(ctx, org.ID)), must(s.Accounts.Keys(ctx, org.ID)),
		must(s.Accounts.Members(ctx, org.ID)), must(s.Ledger.Standing(ctx, org.ID)), must(s.RequestLog.Read(ctx, org.ID, org.request)),
	}, "", " ")))
}

// keepUnchanged returns a check to defer.
func (s *site) keepUnchanged(org *tenant) func() {
	before := s.state(org)
	return func() {
		if diff := cmp.Diff(before, s.state(org)); diff != "" {
			s.t.Errorf("%s was changed:\n%s", org.Name, diff)
		}
	}
}

func TestMemberCannotReachAnotherOrganization(t *testing.T) {
	s := newSite(t)
	acme, umbrella := s.tenant("acme", "acme"), s.tenant("umbrella", "umbrella")
	defer s.keepUnchanged(umbrella)()
	member, operator := s.as(acme.member), s.as(nil)
	missing := member.get("/orgs/999/keys")

	for _, route := range routes {
		if route.access == anyone || strings.HasSuffix(route.pattern, "/chat") {
			continue
		}
		member.try(route.pattern, acme, acme).wantNo("umbrella")
	}
	for _, route := range routes {
		if strings.Contains(route.pattern, "{org}") {
			if got := member.try(route.pattern, umbrella, umbrella).wantStatus(http.StatusNotFound); got.text() != missing.text() {
				t.Errorf("%s tells another organization from none: %s", route.pattern, got.text())
			}
		}
		if strings.Contains(route.pattern, "{key}") || strings.Contains(route.pattern, "{request}") {
			member.try(route.pattern, acme, umbrella).wantStatus(http.StatusNotFound).wantNo("umbrella")
		}
		// The same addresses do lead somewhere.
		if strings.HasPrefix(route.pattern, "GET /orgs") {
			operator.try(route.pattern, umbrella, umbrella).wantStatus(http.StatusOK)
		}
	}
	member.get(acme.root + "/requests?key=" + umbrella.key.ID).wantText("No request matches")
	member.get(acme.root + "/requests?model=" + umbrella.request.String()).wantStatus(http.StatusNotFound)
	for _, zero := range []string{"/orgs/0/keys", "/orgs/-1/keys", "/orgs/umbrella/keys"} {
		member.get(zero).wantStatus(http.StatusNotFound)
		operator.get(zero).wantStatus(http.StatusNotFound)
	}
}

func TestPersonalAccountIsNotItsNamesake(t *testing.T) {
	s := newSite(t)
	org := s.tenant("umbrella", "umbrella")
	personal := must(s.Accounts.Personal(t.Context(), "umbrella"))
	person := s.as(must(s.Accounts.PutMember(t.Context(), personal.ID, "someone", "")))

	s.as(org.member).get(org.root+"/models").wantText("umbrella-llama", "Dedicated")
	person.get(orgPath(personal.ID) + "/models").wantNo("umbrella-llama")
	person.get(orgPath(personal.ID) + "/playground").wantNo("umbrella-llama").wantText("Only an organization can use server tools")
	person.get(org.root + "/keys").wantStatus(http.StatusNotFound)
}

func TestMemberCannotDoTheOperatorsWork(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	defer s.keepUnchanged(acme)()
	member := s.as(acme.member)
	for _, pattern := range []string{
		"GET /orgs", "POST /orgs", "POST /orgs/{org}/billing/credit", "POST /orgs/{org}/billing/cap",
		"POST /orgs/{org}/settings/members", "POST /orgs/{org}/settings/members/link", "POST /orgs/{org}/settings/members/remove",
	} {
		member.try(pattern, acme, acme).wantStatus(http.StatusForbidden)
	}
	member.get(acme.root + "/billing").wantNo("Add credit")
}

func TestEveryRouteNeedsASession(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	defer s.keepUnchanged(acme)()
	stranger := s.stranger()
	stranger.header.Set("Authorization", "Bearer "+acme.secret)

	for _, route := range routes {
		if strings.Contains(route.pattern, " /log") {
			continue
		}
		got := stranger.try(route.pattern, acme, acme).wantNo("acme")
		if strings.HasPrefix(route.pattern, "GET") {
			got.wantAt("/login")
		} else {
			got.wantStatus(http.StatusUnauthorized)
		}
	}
}

func TestCrossSiteRequestsAreRefused(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	defer s.keepUnchanged(acme)()
	operator := s.as(nil)

	for _, header := range []http.Header{
		{"Sec-Fetch-Site": {"cross-site"}},
		{"Sec-Fetch-Site": {"same-site"}}, // another port of this host, to which cookies are sent
		{"Origin": {"https://example.com"}},
		{"Origin": {"null"}}, // a sandboxed card
	} {
		operator.header = header
		for _, route := range routes {
			if strings.HasPrefix(route.pattern, "POST") {
				operator.try(route.pattern, acme, acme).wantStatus(http.StatusForbidden).wantText("another site")
			}
		}
	}
}

func TestFormsWorkBehindAProxyThatRewritesHost(t *testing.T) {
	s := newSite(t, func(o *Options) { o.PublicURL = "http://gateway.example/" })
	operator := s.as(nil)
	operator.header.Set("Origin", "http://gateway.example")
	operator.post("/orgs", "name", "acme").wantStatus(http.StatusOK).wantText("API keys")
}

// pages fetches every HTML page of a tenant.
func (b *browser) pages(org *tenant) (pages []*reply) {
	for _, route := range routes {
		if route.access != anyone && strings.HasPrefix(route.pattern, "GET") {
			if page := b.try(route.pattern, org, org).wantStatus(http.StatusOK); strings.HasPrefix(page.Header.Get("Content-Type"), "text/html") {
				pages = append(pages, page)
			}
		}
	}
	return pages
}

func TestHostileTextStaysText(t *testing.T) {
	const hostile = `"'></title></code><marquee onstart=x>`
	s := newSite(t)
	org := s.tenant(hostile, hostile)
	operator := s.as(nil)

	pages := slices.Concat(operator.pages(org), []*reply{
		s.as(org.member).get("/").wantText(org.member.Name),
		operator.post(org.root+"/billing/credit", "amount", hostile, "note", hostile).wantText(`</title></code>`),
		operator.post(org.root+"/settings/members/link", "member", org.member.Name).wantText(hostile),
		operator.get(org.root + "/requests?" + url.Values{"model": {hostile}, "key": {hostile}}.Encode()),
		operator.get(org.root + "/requests/" + org.request.String() + "/receipt?tool=" + url.QueryEscape(hostile)).wantText(hostile),
		operator.send(http.MethodPost, org.root+"/playground/markdown", hostile).wantText(hostile),
	})
	for _, page := range pages {
		for node := range page.nodes() {
			if node.Type != html.ElementNode {
				continue
			}
			if node.Data == "marquee" || node.Data == "style" || node.Data == "script" && node.FirstChild != nil {
				t.Errorf("%s has a <%s>", page.asked, node.Data)
			}
			for _, attribute := range node.Attr {
				if attribute.Key == "style" || strings.HasPrefix(attribute.Key, "on") {
					t.Errorf("%s has <%s %s>", page.asked, node.Data, attribute.Key)
				}
			}
		}
	}
	operator.get(org.root+"/requests/"+org.request.String()).wantText(hostile+" model", hostile+" key", hostile+" answer")

	body := operator.get(org.root + "/requests/" + org.request.String() + "/bodies/0")
	if body.raw != hostile+" answer" || !strings.HasPrefix(body.Header.Get("Content-Type"), "text/plain") || !strings.HasPrefix(body.Header.Get("Content-Disposition"), "attachment") {
		t.Errorf("a logged body came as %q with %v", body.raw, body.Header)
	}
}

func TestPagesAreConfined(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	operator := s.as(nil)
	assets := map[string]bool{}
	for _, page := range append(operator.pages(acme), s.stranger().get("/login"), operator.get("/nowhere")) {
		policy := page.Header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'self'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") || strings.Contains(policy, "http:") {
			t.Errorf("%s has the policy %q", page.asked, policy)
		}
		if page.Header.Get("Cache-Control") != "no-store" || page.Header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", page.asked, page.Header)
		}
		page.wantNo("simulated.")
		for _, path := range slices.Concat(page.attributes("script", "src"), page.attributes("link", "href"), page.attributes("img", "src")) {
			assets[path] = true
		}
	}
	for path := range assets {
		if asset := s.stranger().get(path).wantStatus(http.StatusOK); !strings.Contains(asset.Header.Get("Cache-Control"), "immutable") {
			t.Errorf("%s cannot be cached", path)
		}
	}
	if old := operator.get("/assets/old/base.css").wantStatus(http.StatusOK); old.Header.Get("Cache-Control") != "no-store" {
		t.Error("this release's asset may be cached under another release's address")
	}
	operator.get("/assets/old/..%2Ftemplates%2Flogin.html").wantStatus(http.StatusNotFound)
}

func TestEveryDemoPageSaysSo(t *testing.T) {
	s := newSite(t, func(o *Options) { o.Simulated = true })
	for _, page := range append(s.as(nil).pages(s.tenant("acme", "acme")), s.stranger().get("/login"), s.stranger().get("/nowhere")) {
		if !strings.HasSuffix(page.asked, "/receipt") {
			page.wantText("are simulated")
		}
	}
}
