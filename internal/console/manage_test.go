package console

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
)

func TestCreateOrganization(t *testing.T) {
	operator := newSite(t).as(nil)
	operator.post("/orgs", "name", " acme ", "credit", "$1250.5", "cap", "").wantText("No keys yet")
	operator.post("/orgs", "name", "umbrella", "cap", "20")
	operator.get("/orgs").wantText("acme $1,250.50 $0.00 None On", "umbrella Not prepaid $0.00 $20.00 On")

	operator.post("/orgs", "name", "acme").wantStatus(http.StatusBadRequest).wantText(`"acme" already exists`)
	refused := operator.post("/orgs", "name", "initech", "credit", "1,000").wantStatus(http.StatusBadRequest).wantText("with no commas")
	if typed := refused.attributes("input", "value"); !slices.Equal(typed, []string{"initech", "1,000", ""}) {
		t.Errorf("the form came back with %q", typed)
	}
	operator.post("/orgs", "name", strings.Repeat("a", maxForm)).wantStatus(http.StatusBadRequest).wantText("larger than 16 KB")
}

func TestKeyIsShownOnceAndCanBeRevoked(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	member := s.as(acme.member)

	secret := regexp.MustCompile(`tm_vk_\w{48}`).FindString(member.post(acme.root+"/keys", "name", "production").text())
	member.get(acme.root+"/keys").wantText("production", "Never").wantNo(secret)
	caller, err := s.Accounts.Authenticate(t.Context(), secret)
	if err != nil || caller.Account.ID != acme.ID {
		t.Fatalf("the new key is %+v, %v", caller, err)
	}
	s.Accounts.Close() // waits until the time of use is written
	if never := strings.Count(member.get(acme.root+"/keys").text(), "Never"); never != 1 {
		t.Errorf("%d of two keys were never used, want 1", never)
	}

	member.post(acme.root + "/keys/" + caller.KeyID + "/revoke").wantText("Revoked")
	if _, err := s.Accounts.Authenticate(t.Context(), secret); !errors.Is(err, account.ErrUnknownKey) {
		t.Errorf("the revoked key gives %v", err)
	}
}

func TestBilling(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	operator := s.as(nil)
	credit, limit := acme.root+"/billing/credit", acme.root+"/billing/cap"

	once := operator.get(acme.root+"/billing").wantText("Balance $9.99 ", "Spent this month $0.01 ").attributes("input", "value")[0]
	for range 2 { // a double click
		operator.post(credit, "once", once, "amount", "25", "note", "invoice 7").wantText("Balance $34.99 ", "invoice 7 +$25.00", "acme note +$10.00")
	}
	operator.post(credit, "once", once, "amount", "30").wantStatus(http.StatusBadRequest).wantText("already added other credit")
	for _, amount := range []string{"", "0", "-5", "ten", "1,5", "1e30"} {
		operator.post(credit, "amount", amount).wantStatus(http.StatusBadRequest).wantText("Balance $34.99 ")
	}

	operator.post(limit, "cap", "50").wantText("Monthly cap $50.00")
	operator.post(limit, "cap", "-1").wantStatus(http.StatusBadRequest).wantText("Monthly cap $50.00")
	operator.post(limit, "cap", "0").wantText("Monthly cap $0.00")
	operator.post(limit, "cap", " ").wantText("Monthly cap None")

	want := ledger.Want{Account: must(s.Accounts.Get(t.Context(), acme.ID)), Min: searchFee, Max: searchFee, Vendor: "tako"}
	defer s.Ledger.Release(must(s.Ledger.Hold(t.Context(), want)))
	operator.get(acme.root + "/billing").wantText("Held $0.007 ")
}

func TestOptingOutErasesBodies(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	member := s.as(acme.member)
	request, setting := acme.root+"/requests/"+acme.request.String(), acme.root+"/settings/request-log"

	member.post(setting).wantStatus(http.StatusBadRequest)
	member.get(request).wantText("acme answer")
	member.post(setting, "state", "off").wantText("Request log Off")
	member.get(request).wantText("the request log is off", "$0.007").wantNo("acme answer")
	member.post(setting, "state", "on").wantText("Request log On")
	member.get(request).wantNo("acme answer")
	member.get(request + "/bodies/0").wantStatus(http.StatusNotFound)
}

func TestMembers(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	operator, members := s.as(nil), acme.root+"/settings/members"

	operator.post(members, "name", "dev", "email", "not an address").wantStatus(http.StatusBadRequest).wantText("plain address")
	operator.post(members, "name", "dev", "email", "Dev@example.com").wantText("dev dev@example.com")
	link := regexp.MustCompile(regexp.QuoteMeta(s.url) + `(/login\S+)`).FindStringSubmatch(operator.post(members+"/link", "member", "dev").text())
	dev := s.stranger()
	dev.get(link[1]).wantAt(acme.root + "/playground")

	operator.post(members+"/remove", "member", "dev").wantNo("dev@example.com")
	dev.get("/").wantAt("/login")
	operator.post(members+"/link", "member", "dev").wantStatus(http.StatusBadRequest)
}

func TestModelsAndTools(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	page := s.as(acme.member).get(acme.root+"/models").wantText("small local/small $1.00 $5.00", "unpriced local/unpriced No known price", "$0.007 a search On", "Key missing", " Off ")
	page.wantNo("127.0.0.1:1/")
}

func TestAmounts(t *testing.T) {
	for _, tt := range []struct{ amount, exact, rough string }{
		{"0", "$0.00", "$0.00"},
		{"0.000000004", "$0.000000004", "$0.000000004"},
		{"0.0023245", "$0.0023245", "$0.002325"},
		{"0.021", "$0.021", "$0.021"},
		{"9.99007", "$9.99007", "$9.9901"},
		{"-0.5", "−$0.50", "−$0.50"},
		{"1234567.895", "$1,234,567.895", "$1,234,567.90"},
	} {
		amount := must(money.Parse(tt.amount))
		if exact, rough := dollars(amount), roughDollars(amount); exact != tt.exact || rough != tt.rough {
			t.Errorf("%s is %s and roughly %s, want %s and %s", tt.amount, exact, rough, tt.exact, tt.rough)
		}
	}
}

func TestConnect(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	member := s.as(acme.member)
	member.get(acme.root+"/connect").wantText("ANTHROPIC_BASE_URL", "model_providers", `base_url="`+s.url+`/v1"`, `{"x-tm-tools": "tako:search"}`).wantNo("parallel:search")
	member.get(acme.root + "/connect?model=unpriced&tool=parallel:search").wantText(`model = "unpriced"`).wantNo("x-tm-tools")
}
