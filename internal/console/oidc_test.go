package console

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"golang.org/x/oauth2"
)

type claims = map[string]any

// testIssuer approves every sign-in as the person in its claims. Like a real
// issuer, it checks the client's secret, the redirect address and PKCE.
type testIssuer struct {
	idToken, userInfo claims
	forge             bool // signs with a key that it has not published

	url   string
	mu    sync.Mutex
	codes map[string]url.Values
}

func (i *testIssuer) start(t *testing.T) func(*Options) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	mux := http.NewServeMux()
	mux.Handle("/keys", &oidctest.Server{PublicKeys: []oidctest.PublicKey{{PublicKey: key.Public(), KeyID: "k", Algorithm: oidc.ES256}}})
	if i.forge {
		key = must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	}
	answer := func(w http.ResponseWriter, body claims) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body)
	}
	mux.HandleFunc("/.well-known/openid-configuration", func(w http.ResponseWriter, _ *http.Request) {
		document := claims{
			"issuer": i.url, "authorization_endpoint": i.url + "/authorize", "token_endpoint": i.url + "/token",
			"jwks_uri": i.url + "/keys", "id_token_signing_alg_values_supported": []string{oidc.ES256},
		}
		if i.userInfo != nil {
			document["userinfo_endpoint"] = i.url + "/userinfo"
		}
		answer(w, document)
	})
	mux.HandleFunc("/authorize", func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		asked, code := r.URL.Query(), rand.Text()
		i.codes[code] = asked
		http.Redirect(w, r, asked.Get("redirect_uri")+"?code="+code+"&state="+asked.Get("state"), http.StatusFound)
	})
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		asked := i.codes[r.FormValue("code")]
		delete(i.codes, r.FormValue("code"))
		if id, secret, _ := r.BasicAuth(); id != "console" || secret != "secret" || r.FormValue("redirect_uri") != asked.Get("redirect_uri") ||
			asked.Get("code_challenge_method") != "S256" || oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) != asked.Get("code_challenge") {
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
			return
		}
		token := claims{"iss": i.url, "aud": "console", "sub": "1", "exp": time.Now().Add(time.Hour).Unix(), "nonce": asked.Get("nonce")}
		maps.Copy(token, i.idToken)
		answer(w, claims{"access_token": "a", "token_type": "Bearer", "id_token": oidctest.SignIDToken(key, "k", oidc.ES256, string(must(json.Marshal(token))))})
	})
	mux.HandleFunc("/userinfo", func(w http.ResponseWriter, _ *http.Request) { answer(w, i.userInfo) })

	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	i.url, i.codes = server.URL, map[string]url.Values{}
	return func(o *Options) {
		o.OIDC = &OIDC{Issuer: i.url, ClientID: "console", ClientSecret: "secret", Operators: []string{"desk@example.com"}}
	}
}

func verified(email string, more ...any) claims {
	c := claims{"email": email, "email_verified": true}
	for i := 0; i < len(more); i += 2 {
		c[more[i].(string)] = more[i+1]
	}
	return c
}

func TestSingleSignOn(t *testing.T) {
	const operator, member, refused = "/orgs", "/orgs/1/playground", "/login"
	for _, tt := range []struct {
		name       string
		issuer     *testIssuer
		home, says string
	}{
		{"operator", &testIssuer{idToken: verified("Desk@example.com")}, operator, "Organizations"},
		{"member", &testIssuer{idToken: verified("DEV@example.com")}, member, "acme"},
		{"address in the user info only", &testIssuer{userInfo: verified("dev@example.com", "sub", "1")}, member, "acme"},
		{"user info of another person", &testIssuer{userInfo: verified("desk@example.com", "sub", "2")}, refused, "sign-on failed"},
		{"no member", &testIssuer{idToken: verified("guest@example.com")}, refused, "guest@example.com is not a member"},
		{"lookalike of the operator", &testIssuer{idToken: verified("des\u212a@example.com")}, refused, "is not a member"},
		{"unverified", &testIssuer{idToken: verified("desk@example.com", "email_verified", false)}, refused, "has not verified"},
		{"silent on verification", &testIssuer{idToken: claims{"email": "desk@example.com"}}, refused, "has not verified"},
		{"no address", &testIssuer{idToken: verified("")}, refused, "has not verified"},
		{"another nonce", &testIssuer{idToken: verified("desk@example.com", "nonce", "n")}, refused, "sign-on failed"},
		{"another client's token", &testIssuer{idToken: verified("desk@example.com", "aud", "other")}, refused, "sign-on failed"},
		{"expired", &testIssuer{idToken: verified("desk@example.com", "exp", 1)}, refused, "sign-on failed"},
		{"forged", &testIssuer{idToken: verified("desk@example.com"), forge: true}, refused, "sign-on failed"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t, tt.issuer.start(t))
			must(s.Accounts.PutMember(t.Context(), s.tenant("acme", "acme").ID, "dev", "dev@example.com"))
			b := s.stranger()
			b.get("/login/oidc").wantText(tt.says)
			b.get("/").wantAt(tt.home)
		})
	}
}

func TestAnOperatorsSessionEndsWithTheirPlaceInTheList(t *testing.T) {
	for _, tt := range []struct {
		name string
		oidc *OIDC
		home string
	}{
		{"still listed", &OIDC{Operators: []string{"new@example.com", "DESK@example.com"}}, "/orgs"},
		{"taken out", &OIDC{Operators: []string{"new@example.com"}}, "/login"},
		{"single sign-on turned off", nil, "/login"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t, (&testIssuer{idToken: verified("desk@example.com")}).start(t))
			byAddress, byLink := s.stranger(), s.as(nil)
			byAddress.get("/login/oidc").wantAt("/orgs")
			s.restart(func(o *Options) { o.OIDC = tt.oidc })
			byAddress.get("/orgs").wantAt(tt.home)
			byLink.get("/orgs").wantAt("/orgs")
		})
	}
}

func TestSingleSignOnEndsOnlyInTheBrowserThatBeganIt(t *testing.T) {
	s := newSite(t, (&testIssuer{idToken: verified("desk@example.com")}).start(t))
	first := s.stranger()
	first.CheckRedirect = func(r *http.Request, _ []*http.Request) error {
		if r.URL.Path == callbackPath {
			return http.ErrUseLastResponse
		}
		return nil
	}
	callback := strings.TrimPrefix(first.get("/login/oidc").Header.Get("Location"), s.url)

	second := s.stranger().stayPut()
	second.get(callback).wantStatus(http.StatusUnauthorized)
	second.get("/login/oidc")
	second.get(callback).wantStatus(http.StatusUnauthorized).wantText("another browser")

	first.get(callback).wantAt("/orgs")
	first.get(callback).wantStatus(http.StatusUnauthorized)
}

func TestMemberOfTwoOrganizationsChooses(t *testing.T) {
	s := newSite(t, (&testIssuer{idToken: verified("dev@example.com")}).start(t))
	acme, umbrella := s.tenant("acme", "acme"), s.tenant("umbrella", "umbrella")
	for _, org := range []*tenant{acme, umbrella} {
		must(s.Accounts.PutMember(t.Context(), org.ID, "dev", "dev@example.com"))
	}
	b := s.stranger()
	b.get("/login").wantText("Continue with single sign-on")
	links := b.get("/login/oidc").wantText("Choose an organization acme umbrella").attributes("a", "href")
	b.get(links[len(links)-1]).wantAt(umbrella.root + "/playground")
	b.get(acme.root + "/keys").wantStatus(http.StatusNotFound)

	must(s.Accounts.PutMember(t.Context(), umbrella.ID, "dev", "successor@example.com"))
	b.get(umbrella.root + "/keys").wantAt("/login")
}

func TestLinksWorkWhileTheIssuerIsDown(t *testing.T) {
	down := httptest.NewServer(http.NotFoundHandler())
	defer down.Close()
	s := newSite(t, func(o *Options) { o.OIDC = &OIDC{Issuer: down.URL, ClientID: "console"} })
	s.stranger().get("/login/oidc").wantStatus(http.StatusBadGateway).wantText("Single sign-on failed")
	s.as(nil).get("/").wantAt("/orgs")
}

func TestSingleSignOnIsOffByDefault(t *testing.T) {
	b := newSite(t).stranger()
	b.get("/login").wantNo("single sign-on")
	b.get("/login/oidc").wantStatus(http.StatusNotFound)
	b.get(callbackPath).wantStatus(http.StatusNotFound)
}
