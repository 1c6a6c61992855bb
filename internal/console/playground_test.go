package console

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestChatGoesToTheAPIWithoutTheSession(t *testing.T) {
	s := newSite(t, func(o *Options) {
		o.API = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/v1/chat/completions" || r.Header.Get("x-tm-stream") != "live" || r.Header.Get("Cookie") != "" {
				t.Errorf("the API got %s with %v", r.URL, r.Header)
			}
			_, _ = io.Copy(w, r.Body)
		})
	})
	acme := s.tenant("acme", "acme")
	if got := s.as(acme.member).send(http.MethodPost, acme.root+"/playground/chat", `{"model":"small"}`); got.raw != `{"model":"small"}` {
		t.Errorf("the API's answer came back as %q", got.raw)
	}

	signedOut := s.stranger()
	signedOut.header.Set("Content-Type", "application/json")
	if got := signedOut.send(http.MethodPost, acme.root+"/playground/chat", "{}"); !strings.HasPrefix(got.raw, `{"error":{"message":"You are signed out.`) {
		t.Errorf("a script that is signed out gets %q", got.raw)
	}
}

func TestPlaygroundOffersToolsThatAreOn(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	s.as(acme.member).get(acme.root+"/playground").wantNo("parallel:search").wantText(
		"Tako search $0.007 a search", "Most searches per request (1–10)", "Results per source (1–5)", "Sources Data cards Web results", "Effort", "Instant", "Fast",
	)
}

func TestMarkdownThatIsCostlyToRenderIsRefused(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	member, path := s.as(acme.member), acme.root+"/playground/markdown"

	section := "## Prices\n\n" + strings.Repeat("They rose again. ", 80) + "[Source](https://example.com)\n\n|a|b|c|\n|-|-|-|\n|1|2|3|\n\n"
	member.send(http.MethodPost, path, strings.Repeat(section, 80)).wantStatus(http.StatusOK)
	for _, text := range []string{
		strings.Repeat(section, 100),
		strings.Repeat(">", 60_000),
		"[r]: https://example.com/" + strings.Repeat("a", 4000) + "\n\n" + strings.Repeat("[r]", 2000),
		strings.Repeat("|a", 100) + "\n" + strings.Repeat("|-", 100) + strings.Repeat("\na", 10_000),
	} {
		member.send(http.MethodPost, path, text).wantStatus(http.StatusRequestEntityTooLarge)
	}
}
