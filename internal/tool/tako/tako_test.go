package tako

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/tooltest"
)

func start(t *testing.T, parameters string) (*vendorsim.Server, tool.Function) {
	sim, account := tooltest.Vendor(t, vendorsim.Tako)
	return sim, tooltest.Function(t, tool.NewRegistry(Search(account)), "tako:search", parameters)
}

func TestWhatIsSent(t *testing.T) {
	for parameters, want := range map[string]string{
		`{}`: `"effort":"fast","sources":{"data":{"count":3,"include_contents":false},"web":{"count":3,"include_contents":false,"snippet_max_chars":1000}}`,
		`{"sources":["data"],"count":5,"effort":"instant","max_uses":1}`: `"effort":"instant","sources":{"data":{"count":5,"include_contents":false}}`,
		`{"sources":["web","web"],"count":1}`:                            `"effort":"fast","sources":{"web":{"count":1,"include_contents":false,"snippet_max_chars":1000}}`,
	} {
		sim, search := start(t, parameters)
		result := tooltest.Call(t, search, `{"query":"US CPI","effort":"deep","variable_cost":true}`)
		tooltest.EqualJSON(t, parameters, sim.Calls()[0].Body, `{"query":"US CPI","variable_cost":false,`+want+`}`)
		if result.Fee.String() != "0.007" || result.Searches != 1 || result.Cards == nil {
			t.Errorf("%s gave %+v", parameters, result)
		}
	}
}

func TestPlan(t *testing.T) {
	_, search := start(t, `{}`)
	plan := tooltest.Plan(t, search, `{"query":"S&P \"500\""}`)
	other := tooltest.Plan(t, search, `{"query":"unemployment"}`)
	attempt := plan.Attempts[0]
	if plan.Action != `{"type":"search","query":"S&P \"500\""}` || attempt.Vendor != "tako" || attempt.PerMinute != 60 ||
		attempt.Hold.String() != "0.007" || attempt.Timeout != 15*time.Second {
		t.Errorf("got %+v", plan)
	}
	if result, _ := tooltest.Run(t, attempt); !strings.Contains(result.JSON, "S&P") || strings.Contains(result.JSON, other.Subject) {
		t.Errorf("the first of two plans found %s", result.JSON)
	}
}

func TestWhatTheModelSees(t *testing.T) {
	sim, search := start(t, `{}`)
	sim.Script(vendorsim.Reply{Body: `{"request_id":"r","usage":{"total_cost_usd":9},"cards":[
		{"card_id":"c","title":"T","description":"D","webpage_url":"w","embed_url":"e","image_url":"i","content":{"rows":[]},
		 "sources":[{"source_name":"A"},{"source_name":null},{"source_name":"B"},{"source_name":"A"}],"data_freshness":{"coverage_end":"2026-06"}},
		{"title":null,"sources":null,"data_freshness":null}],
		"web_results":[{"title":"W","url":"u","snippet":"` + strings.Repeat("😀", 1001) + `","publish_date":"2026-01-02","content":"all"},{"title":"X","url":"v"}]}`})
	result := tooltest.Call(t, search, `{"query":"q"}`)
	const first = `"title":"T","webpage_url":"w","embed_url":"e","image_url":"i","source_names":["A","B"],"coverage_end":"2026-06"`
	const second = `"title":null,"webpage_url":null,"embed_url":null,"image_url":null,"source_names":[],"coverage_end":null`
	tooltest.EqualJSON(t, "result", result.JSON, `{"cards":[{"description":"D",`+first+`},{"description":null,`+second+`}],"web_results":[
		{"title":"W","url":"u","snippet":"`+strings.Repeat("😀", 1000)+`","publish_date":"2026-01-02"},{"title":"X","url":"v","snippet":null,"publish_date":null}]}`)
	tooltest.EqualJSON(t, "cards", tool.Encode(result.Cards), `[{`+first+`},{`+second+`}]`)

	sim.Script(vendorsim.Reply{Body: `{"request_id":"r"}`})
	if result := tooltest.Call(t, search, `{"query":"q"}`); result.JSON != `{"cards":[],"web_results":[]}` || result.Fee != price {
		t.Errorf("an empty search gave %+v", result)
	}
}

func TestTheLastResultsAreLeftOut(t *testing.T) {
	for _, tt := range []struct{ description, cards, pages int }{{10, 3, 3}, {3500, 3, 1}, {7000, 2, 0}, {90000, 1, 0}} {
		card := fmt.Sprintf(`{"title":"T","description":%q}`, strings.Repeat("d", tt.description))
		page := fmt.Sprintf(`{"title":"W","url":"u","snippet":%q}`, strings.Repeat("😀", 1000))
		sim, search := start(t, `{}`)
		sim.Script(vendorsim.Reply{Body: fmt.Sprintf(`{"cards":[%[1]s,%[1]s,%[1]s],"web_results":[%[2]s,%[2]s,%[2]s]}`, card, page)})
		seen := gjson.Parse(tooltest.Call(t, search, `{"query":"q"}`).JSON)
		if cards, pages := len(seen.Get("cards").Array()), len(seen.Get("web_results").Array()); cards != tt.cards || pages != tt.pages {
			t.Errorf("%+v: got %d cards and %d pages", tt, cards, pages)
		}
	}
}

func TestUnreadableRepliesFail(t *testing.T) {
	sim, search := start(t, `{}`)
	for _, body := range []string{`{}`, `null`, `[]`, `{"error_type":"X"}`, `{"request_id":"r","cards":"none"}`, `{"request_id":"r","cards":[`} {
		sim.Script(vendorsim.Reply{Body: body})
		if result, err := tooltest.Run(t, tooltest.Plan(t, search, `{"query":"q"}`).Attempts[0]); err == nil {
			t.Errorf("%s gave %s", body, result.JSON)
		}
	}
}
