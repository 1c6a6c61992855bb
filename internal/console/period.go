package console

import (
	"net/url"
	"time"
)

const day = 24 * time.Hour

// period is a run of whole days in UTC, the days of the ledger and of monthly caps.
type period struct {
	First, Last time.Time // either is zero for an open end
}

// readPeriod takes the from and to of a query, both included.
func readPeriod(query url.Values) (p period, err error) {
	for name, date := range map[string]*time.Time{"from": &p.First, "to": &p.Last} {
		if text := query.Get(name); text != "" {
			if *date, err = time.Parse(time.DateOnly, text); err != nil || date.Year() < 2000 || date.Year() > 2200 {
				return p, invalid(`"` + name + `" must be a date such as 2027-01-31, between the years 2000 and 2200.`)
			}
		}
	}
	if !p.Last.IsZero() && p.Last.Before(p.First) {
		return p, invalid("The period ends before it starts.")
	}
	return p, nil
}

// end is the first moment after the period, or zero.
func (p period) end() time.Time {
	if p.Last.IsZero() {
		return time.Time{}
	}
	return p.Last.Add(day)
}

func (p period) days() int { return int(p.end().Sub(p.First) / day) }

func (p period) query() string {
	return "?from=" + p.First.Format(time.DateOnly) + "&to=" + p.Last.Format(time.DateOnly)
}
