package console

import (
	"net/http"
	"testing"
)

func TestSignInLinkWorksOnce(t *testing.T) {
	s := newSite(t)
	link := s.link(nil)

	checker := s.stranger()
	checker.send(http.MethodHead, link, "")
	checker.get("/").wantAt("/login")

	s.stranger().get(link).wantStatus(http.StatusOK).wantAt("/orgs").wantText("No organizations yet")

	late := s.stranger()
	late.get(link).wantStatus(http.StatusUnauthorized).wantText("has been used or has expired")
	late.get("/").wantAt("/login")
}

func TestMemberLandsInTheirPlayground(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	s.stranger().get(s.link(acme.member)).wantAt(acme.root + "/playground")
}

func TestSessionCookie(t *testing.T) {
	for _, tt := range []struct {
		name, publicURL, forwarded string
		secure                     bool
	}{
		{"plain http", "", "", false},
		{"public https address", "https://gateway.example", "", true},
		{"proxy with TLS", "", "https", true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newSite(t, func(o *Options) { o.PublicURL = tt.publicURL })
			b := s.stranger().stayPut()
			b.header.Set("X-Forwarded-Proto", tt.forwarded)
			cookie := b.get(s.link(nil)).Cookies()[0]
			if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != tt.secure || (cookie.Name == "__Host-"+sessionCookie) != tt.secure {
				t.Errorf("cookie is %v", cookie)
			}
			b.Jar = nil
			b.header.Set("Cookie", cookie.Name+"="+cookie.Value)
			b.get("/orgs").wantStatus(http.StatusOK)
		})
	}
}

func TestSignOutEndsTheSessionForEveryCopyOfItsCookie(t *testing.T) {
	s := newSite(t)
	b, thief := s.stranger().stayPut(), s.stranger()
	cookie := b.get(s.link(nil)).Cookies()[0]
	thief.header.Set("Cookie", cookie.Name+"="+cookie.Value)

	thief.get("/").wantAt("/orgs")
	b.post("/logout").wantStatus(http.StatusSeeOther)
	thief.get("/").wantAt("/login")
}
