package console

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/store/storetest"
	"github.com/toolgate/toolgate/internal/tool/toolset"
)

// Nothing listens at these addresses, and nothing here calls them.
const siteConfig = `
providers:
  local: {protocols: [chat], base_url: "http://127.0.0.1:1/v1"}
models:
  small: {routes: [local/small], price: {input: 1, output: 5}}
  unpriced: {routes: [local/unpriced]}
  umbrella-llama: {routes: [local/llama], price: {input: 0, output: 0}, dedicated_to: umbrella}
vendors:
  tako: {api_key: k, base_url: "http://127.0.0.1:1"}
  parallel: {base_url: "http://127.0.0.1:1"}
tools:
  disabled: [parallel:research]
`

const searchFee = 7 * money.Dollar / 1000

// site is a console on a real database, behind a real server.
type site struct {
	Options
	t   *testing.T
	url string
}

func newSite(t *testing.T, adjust ...func(*Options)) *site {
	t.Helper()
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	cfg := must(config.Parse([]byte(siteConfig), func(string) string { return "" }))
	db := storetest.Open(t, storetest.SQLite(t))
	accounts := account.New(db)
	s := &site{t: t, Options: Options{
		Accounts:   accounts,
		Ledger:     must(ledger.Start(context.Background(), db, accounts, logger)),
		RequestLog: must(requestlog.Open(t.Context(), db, accounts, requestlog.Options{Logger: logger})),
		Catalog:    must(catalog.New(cfg)),
		Tools:      must(toolset.New(cfg, http.DefaultTransport)).Registry,
		API:        http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request reached the API") }),
		Logger:     logger,
	}}
	for _, change := range adjust {
		change(&s.Options)
	}
	server := httptest.NewServer(New(s.Options))
	s.url = server.URL
	t.Cleanup(func() {
		server.Close()
		s.RequestLog.Close()
		s.Ledger.Close(context.Background())
		accounts.Close()
	})
	return s
}

// restart serves the same data with other settings. Cookies know no ports, so browsers keep theirs.
func (s *site) restart(change func(*Options)) {
	change(&s.Options)
	server := httptest.NewServer(New(s.Options))
	s.t.Cleanup(server.Close)
	s.url = server.URL
}

// must is for setting up, where an error means that the test itself is broken.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tenant is an organization with one of everything, all of it marked with a word of its own.
type tenant struct {
	*account.Account
	root    string
	member  *account.Member
	key     *account.Key
	secret  string
	request ledger.ID
}

func (s *site) tenant(name, mark string) *tenant {
	ctx := s.t.Context()
	org := &tenant{Account: must(s.Ledger.CreateOrg(ctx, ledger.NewOrg{Name: name}))}
	org.root = orgPath(org.ID)
	org.member = must(s.Accounts.PutMember(ctx, org.ID, mark+" member", ""))
	var err error
	if org.secret, org.key, err = s.Accounts.CreateKey(ctx, org.ID, mark+" key"); err != nil {
		s.t.Fatal(err)
	}
	if _, _, err := s.Ledger.Grant(ctx, org.ID, ledger.Credit{Amount: 10 * money.Dollar, Note: mark + " note"}); err != nil {
		s.t.Fatal(err)
	}
	org.request = s.spend(org, time.Now().Add(-time.Second), mark+" model", ledger.OK)
	s.RequestLog.Append(requestlog.Record{AccountID: org.ID, RequestID: org.request, Kind: requestlog.Answer, Body: [][]byte{[]byte(mark + " answer")}})
	return org
}

// spend records a request: a turn of $0.001, a search for each status, and a turn of $0.002.
func (s *site) spend(org *tenant, at time.Time, model string, searches ...ledger.Status) ledger.ID {
	id := ledger.IDAt(at)
	base := ledger.Entry{AccountID: org.ID, KeyID: org.key.ID, Surface: llm.Chat, RequestModel: model, Status: ledger.OK, Duration: 100 * time.Millisecond}
	turn := func(start time.Duration, cost money.Nanos) ledger.Receipt {
		e := base
		e.RequestID, e.ParentID, e.At = ledger.IDAt(at.Add(start)), id, at.Add(start)
		e.Provider, e.Model, e.Usage, e.Cost = "local", model, llm.Usage{Input: 1000, Output: 50}, cost
		return s.Ledger.Settle(ledger.Hold{}, &e)
	}
	turn(0, money.Dollar/1000)
	for _, status := range searches {
		e := base
		e.RequestID, e.At, e.Duration = id, at.Add(100*time.Millisecond), 200*time.Millisecond
		e.Tool, e.Provider, e.Model, e.Status = true, "tako", takoSearch, status
		if status == ledger.OK {
			e.Searches, e.Cost, e.ToolFee = 1, searchFee, searchFee
		}
		s.Ledger.Settle(ledger.Hold{}, &e)
	}
	if err := turn(300*time.Millisecond, money.Dollar/500).Wait(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
	return id
}

// browser keeps cookies and follows redirects.
type browser struct {
	*http.Client
	*site
	header http.Header // added to each request
}

func (s *site) stranger() *browser {
	return &browser{&http.Client{Jar: must(cookiejar.New(nil))}, s, http.Header{}}
}

func (s *site) link(member *account.Member) string {
	return LoginLink("", must(s.Accounts.NewLogin(s.t.Context(), member)))
}

// as signs in a member, or the operator for nil.
func (s *site) as(member *account.Member) *browser {
	b := s.stranger()
	b.get(s.link(member)).wantStatus(http.StatusOK)
	return b
}

func (b *browser) stayPut() *browser {
	b.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return b
}

func (b *browser) get(path string) *reply { return b.send(http.MethodGet, path, "") }

func (b *browser) post(path string, fields ...string) *reply {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Set(fields[i], fields[i+1])
	}
	return b.send(http.MethodPost, path, form.Encode())
}

func (b *browser) send(method, path, body string) *reply {
	request := must(http.NewRequestWithContext(b.t.Context(), method, b.url+path, strings.NewReader(body)))
	request.Header = b.header.Clone()
	if method == http.MethodPost && request.Header.Get("Content-Type") == "" {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := b.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	return &reply{response, b.t, method + " " + path, string(must(io.ReadAll(response.Body)))}
}

type reply struct {
	*http.Response
	t          *testing.T
	asked, raw string
}

func (r *reply) nodes() func(func(*html.Node) bool) {
	return must(html.Parse(strings.NewReader(r.raw))).Descendants()
}

// text is what the page reads as, with single spaces between its pieces.
func (r *reply) text() string {
	var words []string
	for node := range r.nodes() {
		if node.Type == html.TextNode {
			words = append(words, strings.Fields(node.Data)...)
		}
	}
	return strings.Join(words, " ")
}

// attributes lists the values of one attribute on one kind of element.
func (r *reply) attributes(tag, name string) (values []string) {
	for node := range r.nodes() {
		for _, attribute := range node.Attr {
			if node.Data == tag && attribute.Key == name {
				values = append(values, attribute.Val)
			}
		}
	}
	return values
}

func (r *reply) wantStatus(status int) *reply {
	r.t.Helper()
	if r.StatusCode != status {
		r.t.Errorf("%s: status %d, want %d: %s", r.asked, r.StatusCode, status, r.text())
	}
	return r
}

func (r *reply) wantAt(path string) *reply {
	r.t.Helper()
	if r.Request.URL.Path != path {
		r.t.Errorf("%s ended at %s, want %s: %s", r.asked, r.Request.URL.Path, path, r.text())
	}
	return r
}

func (r *reply) wantText(phrases ...string) *reply {
	r.t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(r.text(), phrase) {
			r.t.Errorf("%s does not say %q: %s", r.asked, phrase, r.text())
		}
	}
	return r
}

// wantNo looks in the markup as well as the text.
func (r *reply) wantNo(phrases ...string) *reply {
	r.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(r.raw, phrase) || strings.Contains(r.text(), phrase) {
			r.t.Errorf("%s has %q: %s", r.asked, phrase, r.text())
		}
	}
	return r
}
