package console

import (
	"encoding/csv"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/requestlog"
)

func march(day, hour int) time.Time { return time.Date(2025, time.March, day, hour, 0, 0, 0, time.UTC) }

// busyMarch has a request on each side of March 2 to 3, and three within.
func busyMarch(t *testing.T) (*browser, *tenant) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	s.spend(acme, march(1, 23), "early", ledger.OK)
	s.spend(acme, march(2, 0), "small", ledger.OK, ledger.OK, ledger.Failed)
	s.spend(acme, march(3, 12), "small")
	s.spend(acme, march(3, 23), "=large")
	s.spend(acme, march(4, 0), "late", ledger.OK)
	return s.as(acme.member), acme
}

const twoDays = "?from=2025-03-02&to=2025-03-03"

func TestUsage(t *testing.T) {
	member, acme := busyMarch(t)
	member.get(acme.root+"/usage"+twoDays).wantNo("early", "late").wantText(
		"Spend $0.023 ", "Models $0.009 6 turns", "Tools $0.014 3 calls", "Tokens in 6,000 300 out",
		"Mar 2: models $0.003, tools $0.014", "Mar 3: models $0.006, tools $0.00",
		"By model small 4 turns $0.006 =large 2 turns $0.003", "By tool tako:search 3 calls $0.014", "By key acme key 9 attempts $0.023",
	)
	member.get(acme.root + "/usage").wantText("Spend $0.01 ")
	member.get(acme.root + "/usage?from=2024-01-01&to=2024-01-31").wantText("Nothing in this period")
	for query, says := range map[string]string{
		"?from=3/2/2025":                 `"from" must be a date`,
		"?from=2025-03-02&to=2025-03-01": "ends before it starts",
		"?from=2001-01-01":               "at most 366 days",
	} {
		member.get(acme.root + "/usage" + query).wantStatus(http.StatusBadRequest).wantText(says)
	}
}

func TestChartScale(t *testing.T) {
	rows := []ledger.Spend{{Day: march(2, 0), Tally: ledger.Tally{Cost: 3 * money.Dollar}}, {Day: march(2, 0), Tool: true, Tally: ledger.Tally{Cost: 6 * money.Dollar}}}
	c := chartByDay(period{march(1, 0), march(4, 0)}, rows)
	if top := c.Grid[gridSteps]; top.Amount != 10*money.Dollar || top.Y != 0 {
		t.Errorf("the top line is %+v", top)
	}
	if b := c.Bars[1]; b.SlotX != 25 || b.ModelY != 70 || b.ModelHeight != 30 || b.ToolY != 10 || b.ToolHeight != 60 {
		t.Errorf("the second day's bar is %+v", b)
	}
}

func TestExport(t *testing.T) {
	member, acme := busyMarch(t)
	rows := must(csv.NewReader(strings.NewReader(member.get(acme.root + "/usage.csv" + twoDays).raw)).ReadAll())
	column := func(row []string, name string) string { return row[slices.Index(rows[0], name)] }
	var total money.Nanos
	for _, row := range rows[1:] {
		total += must(money.Parse(column(row, "cost_usd")))
	}
	if len(rows) != 10 || total.String() != "0.023" {
		t.Errorf("%d attempts cost %s, want 9 and 0.023", len(rows)-1, total)
	}
	if newest := rows[1]; column(newest, "model") != "'=large" || column(newest, "key_name") != "acme key" || column(newest, "started_at") != "2025-03-03T23:00:00.300Z" {
		t.Errorf("the newest row is %q", newest)
	}
}

func TestNoCellIsAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"gpt-6":      "gpt-6",
		"a=b":        "a=b",
		"=1+1":       "'=1+1",
		"+1":         "'+1",
		"-1":         "'-1",
		"@SUM(A1)":   "'@SUM(A1)",
		"＝1":         "'＝1",
		"\t =1":      "\t '=1",
		"a;=1":       "a;'=1",
		"a;\"=1\r=2": "a;\"'=1\r'=2",
	} {
		if got := defuse(cell); got != want {
			t.Errorf("%q became %q, want %q", cell, got, want)
		}
	}
}

func TestRequestFilters(t *testing.T) {
	member, acme := busyMarch(t)
	for query, want := range map[string]int{
		"":                              6,
		twoDays:                         3,
		"?to=2025-03-01":                1,
		"?model=+small+":                2,
		"?model=tako:search":            4,
		"?key=" + acme.key.ID:           6,
		"?key=playground":               0,
		"?status=ok&from=2025-03-04":    2,
		"?status=failed":                0,
		"?model=&key=&status=&from=&to": 6,
	} {
		if got := strings.Count(member.get(acme.root+"/requests"+query).wantStatus(http.StatusOK).raw, `class="opens"`); got != want {
			t.Errorf("%q lists %d requests, want %d", query, got, want)
		}
	}
	member.get(acme.root + "/requests?model=" + acme.request.String()).wantAt(acme.root + "/requests/" + acme.request.String())
	member.get(acme.root + "/requests?before=x").wantStatus(http.StatusBadRequest)
}

func TestOlderRequestsKeepTheFilter(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	s.spend(acme, march(1, 0), "other")
	for i := range requestsPerPage + 1 {
		s.spend(acme, march(2, i), "small")
	}
	member := s.as(acme.member)
	links := member.get(acme.root+"/requests?model=small").attributes("a", "href")
	last := member.get(links[len(links)-1]).wantText("Mar 2, 2025, 00:00:00").wantNo("Older")
	if got := strings.Count(last.raw, `class="opens"`); got != 1 {
		t.Errorf("the second page lists %d requests, want 1", got)
	}
}

func TestWaterfall(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	id := s.spend(acme, time.Now().Add(-time.Second), "small", ledger.OK, ledger.Timeout)
	long := strings.Repeat("é", maxShownBody)
	s.RequestLog.Append(requestlog.Record{AccountID: acme.ID, RequestID: id, Kind: requestlog.Answer, Body: [][]byte{[]byte(long)}})

	member, path := s.as(acme.member), acme.root+"/requests/"+id.String()
	page := member.get(path).wantNo(long).wantText(
		"Cost $0.01 Time 400 ms", "Turn 1 local/small · 1,000 in, 50 out 100 ms $0.001", "Tako search tako:search by tako 200 ms $0.007",
		"Tako search Timed out tako:search by tako 200 ms $0.00 Turn 2", "only the beginning",
	)
	if x, width := page.attributes("rect", "x"), page.attributes("rect", "width"); !slices.Equal(x, []string{"0.00%", "25.00%", "25.00%", "75.00%"}) ||
		!slices.Equal(width, []string{"25.00%", "50.00%", "50.00%", "25.00%"}) {
		t.Errorf("the bars start at %v and are %v wide", x, width)
	}
	if member.get(path+"/bodies/0").raw != long {
		t.Error("the download is not the whole body")
	}
}

func TestReceiptCountsBilledSearches(t *testing.T) {
	s := newSite(t)
	acme := s.tenant("acme", "acme")
	member := s.as(acme.member)
	for want, searches := range map[string][]ledger.Status{
		"0 Tako searches ($0.00) $0.003 in all":  nil,
		"1 Tako search ($0.007) $0.01 in all":    {ledger.OK, ledger.Failed, ledger.RateLimited},
		"3 Tako searches ($0.021) $0.024 in all": {ledger.OK, ledger.OK, ledger.OK},
	} {
		receipt := acme.root + "/requests/" + s.spend(acme, march(1, 0), "small", searches...).String() + "/receipt"
		member.get(receipt + "?tool=tako:search").wantText("2,000 tokens in, 100 out 400 ms " + want)
	}
	member.get(acme.root + "/requests/" + s.spend(acme, march(1, 0), "small").String() + "/receipt").wantNo("Tako")
}

func TestBodiesAreIndentedOnlyWhenThatIsCheap(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for content, want := range map[string]string{
		`{"a":[1]}`:    "{\n  \"a\": [\n    1\n  ]\n}",
		"data: {}\n\n": "data: {}\n\n",
		deep:           deep,
	} {
		if got := (body{content: []byte(content)}).Excerpt(); got != (excerpt{Text: want}) {
			t.Errorf("%.20q is shown as %.40q", content, got.Text)
		}
	}
}
