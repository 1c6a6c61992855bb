package vendorsim

import (
	"encoding/base64"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// lastMonth is where every series ends.
var lastMonth = time.Date(2026, time.September, 1, 0, 0, 0, 0, time.UTC)

// series is invented data for a card.
type series struct {
	id        string // enough to make the series again, so that the simulator keeps no state
	Title     string
	format    string // of one value
	quarterly bool
	values    []float64
}

var topics = []struct {
	words  []string
	series []series
}{
	{[]string{"cpi", "inflation", "consumer price"}, []series{
		{"cpi", "US CPI inflation, year over year (simulated)", "%.1f%%", false, []float64{3.0, 2.9, 2.8, 2.9, 3.1, 3.2, 3.0, 2.8, 2.7, 2.7, 2.5, 2.4}},
		{"core-cpi", "US core CPI inflation (simulated)", "%.1f%%", false, []float64{3.2, 3.2, 3.1, 3.1, 3.2, 3.1, 3.0, 3.0, 2.9, 2.8, 2.8, 2.7}},
		{"food-cpi", "US food price inflation (simulated)", "%.1f%%", false, []float64{2.4, 2.6, 2.9, 3.1, 3.4, 3.3, 3.5, 3.2, 3.0, 3.1, 2.9, 2.8}},
	}},
	{[]string{"unemploy", "jobless", "jobs", "payroll"}, []series{
		{"unemployment", "US unemployment rate (simulated)", "%.1f%%", false, []float64{4.3, 4.4, 4.4, 4.5, 4.6, 4.6, 4.5, 4.4, 4.4, 4.3, 4.2, 4.2}},
		{"participation", "US labor force participation (simulated)", "%.1f%%", false, []float64{62.4, 62.4, 62.3, 62.2, 62.3, 62.3, 62.5, 62.5, 62.6, 62.5, 62.7, 62.7}},
	}},
	{[]string{"revenue", "earnings", "sales"}, []series{
		{"revenue", "Quarterly revenue (simulated)", "$%.1fB", true, []float64{31.2, 34.8, 39.5, 43.1, 48.6, 55.0, 61.4, 68.9}},
		{"net-income", "Quarterly net income (simulated)", "$%.1fB", true, []float64{14.9, 17.2, 18.4, 21.7, 24.3, 28.8, 31.5, 36.2}},
	}},
	{[]string{"yield", "treasury", "bond"}, []series{
		{"10-year", "10-year US Treasury yield (simulated)", "%.2f%%", false, []float64{4.11, 4.05, 4.18, 4.27, 4.35, 4.22, 4.31, 4.16, 4.08, 3.97, 4.02, 3.94}},
		{"2-year", "2-year US Treasury yield (simulated)", "%.2f%%", false, []float64{3.61, 3.55, 3.52, 3.58, 3.63, 3.49, 3.44, 3.38, 3.27, 3.21, 3.24, 3.15}},
	}},
}

func seriesFor(query string) []series {
	lower := strings.ToLower(query)
	for _, topic := range topics {
		if slices.ContainsFunc(topic.words, func(word string) bool { return strings.Contains(lower, word) }) {
			return topic.series
		}
	}
	return []series{indexOf(query)}
}

// indexOf invents an index for a subject that no topic covers.
func indexOf(subject string) series {
	subject = fmt.Sprintf("%.60s", subject)
	random := rand.New(rand.NewPCG(seed(subject), 0))
	values, level := make([]float64, 12), 100.0
	for i := range values {
		values[i] = math.Round(level*10) / 10
		level += random.Float64()*7 - 2.5
	}
	id := "q-" + base64.RawURLEncoding.EncodeToString([]byte(subject))
	return series{id, subject + ": index (simulated)", "%.1f", false, values}
}

func seriesByID(id string) (series, bool) {
	if encoded, ok := strings.CutPrefix(id, "q-"); ok {
		subject, err := base64.RawURLEncoding.DecodeString(encoded)
		return indexOf(string(subject)), err == nil
	}
	for _, topic := range topics {
		if i := slices.IndexFunc(topic.series, func(s series) bool { return s.id == id }); i >= 0 {
			return topic.series[i], true
		}
	}
	return series{}, false
}

func (s series) period(i int) string {
	back := len(s.values) - 1 - i
	if s.quarterly {
		month := lastMonth.AddDate(0, -3*back, 0)
		return fmt.Sprintf("Q%d %d", month.Month()/3, month.Year())
	}
	return lastMonth.AddDate(0, -back, 0).Format("Jan 2006")
}

func (s series) value(i int) string { return fmt.Sprintf(s.format, s.values[i]) }

// Summary gives the series in a few sentences.
func (s series) Summary() string {
	last, peak := len(s.values)-1, slices.Index(s.values, slices.Max(s.values))
	verb := "rose"
	if s.values[last] < s.values[0] {
		verb = "fell"
	}
	return fmt.Sprintf("It %s from %s in %s to %s in %s. Its high was %s, in %s. These figures are simulated.",
		verb, s.value(0), s.period(0), s.value(last), s.period(last), s.value(peak), s.period(peak))
}
