package console

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
)

// maxChartDays keeps a bar at least a pixel wide.
const maxChartDays = 366

type usagePage struct {
	Period  period
	Presets []link
	Export  string

	Models, Tools totals
	Total         money.Nanos
	Chart         chart
	Breakdowns    []breakdown
}

type totals ledger.Tally

func (t *totals) add(row ledger.Spend) {
	t.Cost += row.Cost
	t.Attempts += row.Attempts
	t.Unpriced += row.Unpriced
	t.PromptTokens += row.PromptTokens
	t.CompletionTokens += row.CompletionTokens
}

// breakdown is the period's spend split one way.
type breakdown struct {
	Title, Series, Noun string
	Parts               []part
}

type part struct {
	totals
	Name, Path string
	Width      percent
}

func today() time.Time { return time.Now().UTC().Truncate(day) }

// usagePeriod is the query's period, with 30 days to today for what it leaves out.
func usagePeriod(v *visit) (period, error) {
	p, err := readPeriod(v.URL.Query())
	if p.Last.IsZero() {
		p.Last = slices.MaxFunc([]time.Time{today(), p.First}, time.Time.Compare)
	}
	if p.First.IsZero() {
		p.First = p.Last.Add(-29 * day)
	}
	return p, err
}

func (c *console) usage(v *visit) error {
	shown, err := usagePeriod(v)
	if err != nil {
		return err
	}
	if shown.days() > maxChartDays {
		return invalid("The charts show at most 366 days at a time. Choose a shorter period.")
	}
	rows, err := c.Ledger.Spend(v.Context(), v.org.ID, shown.First, shown.end())
	if err != nil {
		return err
	}
	names, err := c.keyNames(v)
	if err != nil {
		return err
	}

	root := orgPath(v.org.ID)
	page := usagePage{Period: shown, Presets: presets(root, shown), Export: root + "/usage.csv" + shown.query(), Chart: chartByDay(shown, rows)}
	models, tools, keys := grouping{}, grouping{}, grouping{}
	for _, row := range rows {
		if row.Tool {
			page.Tools.add(row)
			tools.add(row.Model, row.Model, row)
		} else {
			page.Models.add(row)
			models.add(row.Model, row.Model, row)
		}
		keys.add(row.KeyID, names.Of(row.KeyID), row)
		page.Total += row.Cost
	}
	filter := root + "/requests" + shown.query()
	page.Breakdowns = []breakdown{
		{"By model", "model", "turn", models.parts(filter + "&model=")},
		{"By tool", "tool", "call", tools.parts(filter + "&model=")},
		{"By key", "key", "attempt", keys.parts(filter + "&key=")},
	}
	return c.render(v, usageView, page)
}

func presets(root string, shown period) []link {
	last := today()
	preset := func(title string, days int) link {
		p := period{last.AddDate(0, 0, 1-days), last}
		return link{Title: title, Path: root + "/usage" + p.query(), Current: p.query() == shown.query()}
	}
	return []link{preset("7 days", 7), preset("30 days", 30), preset("90 days", 90), preset("This month", last.Day())}
}

type grouping map[string]*part

func (g grouping) add(id, name string, row ledger.Spend) {
	if g[id] == nil {
		g[id] = &part{Name: name, Path: url.QueryEscape(id)}
	}
	g[id].add(row)
}

// parts lists the groups, dearest first, each with a link to its requests.
func (g grouping) parts(filter string) []part {
	sorted := slices.SortedFunc(maps.Values(g), func(a, b *part) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Path, b.Path))
	})
	parts := make([]part, len(sorted))
	for i, p := range sorted {
		parts[i] = part{p.totals, p.Name, filter + p.Path, share(p.Cost, sorted[0].Cost)}
	}
	return parts
}
