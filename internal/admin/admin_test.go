package admin

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/store"
	"github.com/toolgate/toolgate/internal/store/storetest"
)

const token = "an-admin-token"

type client struct {
	*testing.T
	Options
	db     *store.DB
	url    string
	header http.Header
}

func start(t *testing.T, source, configured string) *client {
	db := storetest.Open(t, source)
	accounts := account.New(db)
	t.Cleanup(accounts.Close)
	log, err := requestlog.Open(t.Context(), db, accounts, requestlog.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = log.Close() })
	options := Options{configured, accounts, ledger.NewBooks(db, accounts), log, slog.New(slog.DiscardHandler)}
	server := httptest.NewServer(New(options))
	t.Cleanup(server.Close)
	return &client{t, options, db, server.URL + "/admin/v1", http.Header{"Authorization": {"Bearer " + token}}}
}

func eachEngine(t *testing.T, test func(*client)) {
	storetest.Each(t, func(t *testing.T, source string) { test(start(t, source, token)) })
}

// do sends a request such as "GET /orgs", and checks its status and then pairs of a path and its JSON.
func (c *client) do(request, body string, status int, want ...string) gjson.Result {
	c.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.Context(), method, c.url+path, strings.NewReader(body))
	if err != nil {
		c.Fatal(err)
	}
	req.Header = c.header
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		c.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != status {
		c.Errorf("%s %.80s gave %d %s (%v), want %d", request, body, resp.StatusCode, text, err, status)
	}
	got := gjson.ParseBytes(text)
	for i := 0; i < len(want); i += 2 {
		if got.Get(want[i]).Raw != want[i+1] {
			c.Errorf("%s %.80s gave %s, want %s in %s", request, body, text, want[i+1], want[i])
		}
	}
	return got
}

func TestOnlyTheTokenGetsIn(t *testing.T) {
	on, off := start(t, storetest.SQLite(t), token), start(t, storetest.SQLite(t), "")
	for _, header := range []string{"", "Bearer", "Bearer ", "Bearer wrong", "Bearer " + token + "x", "Basic " + token, token} {
		on.header.Set("Authorization", header)
		on.do("POST /orgs", `{"name": "acme"}`, 401, "error.code", `"invalid_admin_token"`)
		on.do("GET /nothing", "", 401)
		off.header.Set("Authorization", header)
		off.do("GET /orgs", "", 404)
	}
	on.header.Set("Authorization", "bearer  "+token)
	on.do("GET /orgs", "", 200, "data", "[]")
}

func TestOrganizations(t *testing.T) {
	eachEngine(t, func(c *client) {
		c.do("POST /orgs", `{"name": "open"}`, 201, "balance_usd", "null", "monthly_cap_usd", "null", "request_log", "true")
		c.do("POST /orgs", "\uFEFF"+`{"name": "R&D/é", "credit_usd": 0, "monthly_cap_usd": "12.50", "request_log": false}`, 201,
			"balance_usd", "0", "monthly_cap_usd", "12.5", "request_log", "false")
		c.do("POST /orgs", `{"name": "open"}`, 409)
		c.do("GET /orgs", "", 200, "data.#.balance_usd", "[null,0]")

		const path = "/orgs/R&D%2F%C3%A9"
		c.do("PATCH "+path, `{"request_log": true}`, 200, "monthly_cap_usd", "12.5", "request_log", "true")
		c.do("PATCH "+path, `{"monthly_cap_usd": 0}`, 200, "monthly_cap_usd", "0")
		c.do("PATCH "+path, `{"monthly_cap_usd": null}`, 200, "monthly_cap_usd", "null", "request_log", "true")
		c.do("GET "+path+"/usage", "", 200, "data", "[]", "next", "null")
		c.do("GET "+path+"/usage?limit=0", "", 400, "error.param", `"limit"`)
		c.do("GET /orgs/nobody", "", 404)
		c.do("DELETE /orgs/open", "", 405)

		if err := c.db.Close(); err != nil {
			c.Fatal(err)
		}
		c.do("GET /orgs", "", 503)
	})
}

func TestOptOutErasesTheLog(t *testing.T) {
	c := start(t, storetest.SQLite(t), token)
	org, err := c.Books.CreateOrg(t.Context(), ledger.NewOrg{Name: "acme"})
	if err != nil {
		t.Fatal(err)
	}
	id := ledger.NewID()
	c.RequestLog.Append(requestlog.Record{AccountID: org.ID, RequestID: id, Body: [][]byte{[]byte("hello")}})
	for _, tt := range []struct {
		body  string
		turns int
	}{{`{"request_log": true}`, 1}, {`{"request_log": false}`, 0}} {
		c.do("PATCH /orgs/acme", tt.body, 200)
		if got, err := c.RequestLog.Read(t.Context(), org.ID, id); err != nil || len(got.Turns) != tt.turns {
			t.Errorf("after %s the log has %+v (%v)", tt.body, got, err)
		}
	}
}

func TestCreditIsGrantedOnce(t *testing.T) {
	eachEngine(t, func(c *client) {
		const grant = "POST /orgs/acme/credits"
		c.do("POST /orgs", `{"name": "acme"}`, 201)
		c.do(grant, `{"amount_usd": 5}`, 400, "error.param", `"idempotency_key"`)
		first := c.do(grant, `{"amount_usd": 0.1, "idempotency_key": "pay_1", "note": "March"}`, 201, "balance_usd", "0.1")

		c.header.Set("Idempotency-Key", "pay_1")
		c.do(grant, `{"amount_usd": 0.10}`, 200, "balance_usd", "0.1", "id", first.Get("id").Raw, "note", `"March"`)
		c.do(grant, `{"amount_usd": 0.2}`, 409)
		c.do(grant, `{"amount_usd": 0.2, "idempotency_key": "pay_2"}`, 400)

		c.header.Set("Idempotency-Key", "pay_2")
		for _, body := range []string{`{}`, `{"amount_usd": -1}`, `{"amount_usd": "1,000"}`, `{"amount_usd": 1e-10}`, `{"amount_usd": 1e30}`} {
			c.do(grant, body, 400)
		}
		c.do(grant, `{"amount_usd": 0.2}`, 201, "balance_usd", "0.3")
		c.do("GET /orgs/acme/credits", "", 200, "data.#.amount_usd", "[0.2,0.1]")
	})
}

func TestKeysAndMembers(t *testing.T) {
	eachEngine(t, func(c *client) {
		c.do("POST /orgs", `{"name": "acme"}`, 201)
		made := c.do("POST /orgs/acme/keys", "", 201, "account", `"acme"`)
		secret, id := made.Get("key").Str, made.Get("id").Str
		if _, err := c.Accounts.Authenticate(c.Context(), secret); err != nil {
			c.Fatal(err)
		}
		c.do("GET /orgs/acme/keys", "", 200, "data.#", "1", "data.0.key", "")
		c.do("GET /keys/"+id, "", 200, "revoked_at", "null")
		c.do("DELETE /keys/"+id, "", 200)
		if _, err := c.Accounts.Authenticate(c.Context(), secret); !errors.Is(err, account.ErrUnknownKey) {
			c.Errorf("a revoked key gave %v", err)
		}
		c.do("DELETE /keys/key_none", "", 404)

		c.do("POST /orgs/acme/members", `{"name": "dev", "email": "Dev@example.com"}`, 200)
		c.do("GET /orgs/acme/members", "", 200, "data.#.email", `["dev@example.com"]`)
		c.do("DELETE /orgs/acme/members/dev", "", 204)
		c.do("DELETE /orgs/acme/members/dev", "", 404)
	})
}

func TestBadBodiesAreExplained(t *testing.T) {
	c := start(t, storetest.SQLite(t), token)
	for body, want := range map[string]string{
		``:                                     "a name is required",
		`[]`:                                   "must be a JSON object",
		`{"name": `:                            "unexpected EOF",
		`{"name": 1}`:                          "name must be a string, not a number",
		`{"name": "a"} {}`:                     "nothing after it",
		`{"name": "a", "credit": 5}`:           `unknown field "credit"`,
		`{"name": "a", "credit_usd": "five"}`:  "not an amount of dollars",
		`{"name": "a", "monthly_cap_usd": -1}`: "cannot be negative",
	} {
		if got := c.do("POST /orgs", body, 400).Get("error.message").Str; !strings.Contains(got, want) {
			t.Errorf("%s gave %q, want %q", body, got, want)
		}
	}
	c.do("POST /orgs", `{"name": "`+strings.Repeat("a", maxBody)+`"}`, 413)
	c.do("GET /orgs", "", 200, "data", "[]")
}
