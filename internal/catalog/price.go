package catalog

import (
	"cmp"
	"math/big"
	"math/bits"
	"time"

	"github.com/toolgate/toolgate/internal/config"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// Rates are what a million tokens of each class cost.
type Rates struct {
	Input, Output                       money.Nanos
	CacheRead, CacheWrite, CacheWrite1h money.Nanos
	AudioInput, AudioOutput             money.Nanos
}

// Tier prices the whole of a turn whose prompt has more than Above tokens.
type Tier struct {
	Above int64
	Rates
}

// Price is what a route charges. To show one that may depend on the date or the
// hour, call [Price.At] first.
type Price struct {
	Rates
	WebSearch money.Nanos // for 1,000 searches that the provider runs itself
	Fees      Fees
	Tiers     []Tier // by rising Above

	serviceTiers map[string]*Price
	periods      []period // the last that covers a moment replaces this price
}

type period struct {
	schedule
	price *Price
}

// schedule says when a price is in force.
type schedule struct {
	From     time.Time `json:"from"`
	Minutes  *[2]int   `json:"minutes"` // of the UTC day, from and until; may wrap past midnight
	Weekdays bool      `json:"weekdays"`
}

func (s schedule) covers(t time.Time) bool {
	t = t.UTC()
	if t.Before(s.From) || s.Weekdays && (t.Weekday() == time.Saturday || t.Weekday() == time.Sunday) {
		return false
	}
	const day = 24 * 60
	return s.Minutes == nil || (t.Hour()*60+t.Minute()-s.Minutes[0]+day)%day < (s.Minutes[1]-s.Minutes[0]+day)%day
}

// At gives the price in force at t.
func (p *Price) At(t time.Time) *Price {
	current := p
	for _, period := range p.periods {
		if period.covers(t) {
			current = period.price
		}
	}
	return current
}

// Cost is what a turn that ends now costs. It is computed exactly and rounded
// once, to the nearest nanodollar. It is never negative nor above [money.Max],
// whatever counts a provider reports.
func (p *Price) Cost(u llm.Usage) money.Nanos {
	if p.periods != nil {
		p = p.At(time.Now())
	}
	p = cmp.Or(p.serviceTiers[u.ServiceTier], p)
	rates := &p.Rates
	for i := range p.Tiers {
		if u.Prompt() > p.Tiers[i].Above {
			rates = &p.Tiers[i].Rates
		}
	}
	audioIn, audioOut := max(0, min(u.AudioInput, u.Input)), max(0, min(u.AudioOutput, u.Output))
	var total millionths
	total.add(u.Input-audioIn, rates.Input)
	total.add(audioIn, rates.AudioInput)
	total.add(u.CacheRead, rates.CacheRead)
	total.add(u.CacheWrite, rates.CacheWrite)
	total.add(u.CacheWrite1h, rates.CacheWrite1h)
	total.add(u.Output-audioOut, rates.Output)
	total.add(audioOut, rates.AudioOutput)
	total.add(max(0, min(u.WebSearches, 1<<50))*1000, p.WebSearch)
	return total.round()
}

// millionths is a 128-bit count of millionths of a nanodollar.
type millionths struct{ high, low uint64 }

func (m *millionths) add(count int64, perMillion money.Nanos) {
	high, low := bits.Mul64(uint64(max(0, count)), uint64(perMillion))
	low, carry := bits.Add64(m.low, low, 0)
	m.high, m.low = m.high+high+carry, low
}

func (m millionths) round() money.Nanos {
	const million = 1_000_000
	m.add(1, million/2)
	if m.high >= million {
		return money.Max
	}
	nanos, _ := bits.Div64(m.high, m.low, million)
	return money.Nanos(min(nanos, uint64(money.Max)))
}

// usualWebSearch is what both Anthropic and OpenAI charge for 1,000 searches.
const usualWebSearch = 10 * money.Dollar

// newPrice completes a written price, so that no class of token is free merely
// because it was left out. With hourlyDouble, a one-hour cache write costs twice
// the input unless it has a price, as at Anthropic.
func newPrice(written *config.Price, hourlyDouble bool) *Price {
	build := func(factor config.Factor) *Price {
		p := &Price{Rates: newRates(written.Rates, hourlyDouble, factor), WebSearch: *cmp.Or(written.WebSearch, new(usualWebSearch))}
		for _, tier := range written.Tiers {
			tier.Output = cmp.Or(tier.Output, written.Output)
			p.Tiers = append(p.Tiers, Tier{Above: tier.Above, Rates: newRates(tier.Rates, hourlyDouble, factor)})
		}
		return p
	}
	p := build(config.One)
	p.Fees, p.serviceTiers = newFees(written, hourlyDouble), map[string]*Price{}
	for name, factor := range written.ServiceTiers {
		p.serviceTiers[name] = build(factor)
	}
	return p
}

func newRates(r config.Rates, hourlyDouble bool, factor config.Factor) Rates {
	rate := func(choices ...*money.Nanos) money.Nanos { return scale(*cmp.Or(choices...), factor) }
	longWrite := r.CacheWrite
	if hourlyDouble {
		longWrite = new(2 * *r.Input)
	}
	return Rates{
		Input:        rate(r.Input),
		Output:       rate(r.Output),
		CacheRead:    rate(r.CacheRead, r.Input),
		CacheWrite:   rate(r.CacheWrite, r.Input),
		CacheWrite1h: rate(r.CacheWrite1h, longWrite, r.Input),
		AudioInput:   rate(r.AudioInput, r.Input),
		AudioOutput:  rate(r.AudioOutput, r.Output),
	}
}

func scale(rate money.Nanos, factor config.Factor) money.Nanos {
	if factor != config.One {
		product := new(big.Int).Mul(big.NewInt(int64(rate)), big.NewInt(int64(factor)))
		if product.Quo(product, big.NewInt(int64(config.One))); !product.IsInt64() {
			return money.Max
		}
		rate = money.Nanos(product.Int64())
	}
	return min(rate, money.Max)
}
