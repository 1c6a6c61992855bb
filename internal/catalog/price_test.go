package catalog

import (
	"math"
	"math/big"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

const million = 1_000_000

func TestCost(t *testing.T) {
	c := mustBuild(t, `
providers:
  anthropic:
  openai:
  p: {protocols: [chat], base_url: "http://box"}
  both: {protocols: [chat, messages], base_url: "http://box"}
models:
  renamed: {routes: [both/m], price: {input: 2, output: 8, cache_write: 2.5}}
  bare: {routes: [p/m], price: {input: 2, output: 8}}
  claude: {routes: [p/claude-x], price: {input: 2, output: 8, cache_write: 2.5}}
  tiny: {routes: [p/m], price: {input: 0.0004, output: 0.0004}}
  full:
    routes: [p/m]
    price:
      input: 1
      output: 2
      cache_read: 0.1
      cache_write: 1.25
      audio_input: 40
      audio_output: 80
      web_search: 25
      tiers: [{above: 1000000, input: 3}]
      service_tiers: {flex: 0.5}
`)
	for _, tt := range []struct {
		name, model string
		usage       llm.Usage
		want        string
	}{
		{"every class", "claude-haiku-4-5", llm.Usage{Input: 1000, CacheRead: 2000, CacheWrite: 400, CacheWrite1h: 300, Output: 50, Reasoning: 20}, "0.00255"},
		{"the provider's searches", "claude-haiku-4-5", llm.Usage{WebSearches: 3}, "0.03"},
		{"at a tier's edge", "claude-haiku-5-5", llm.Usage{Input: 100_000, Output: 1000}, "0.0105"},
		{"cached tokens count toward a tier", "claude-haiku-5-5", llm.Usage{Input: 100_000, CacheRead: 1, Output: 1000}, "0.05250005"},
		{"a listed service tier", "gpt-6-luna", llm.Usage{Input: 1000, Output: 1000, ServiceTier: "priority"}, "0.0012"},
		{"a service tier and a long prompt", "gpt-6-luna", llm.Usage{Input: million, ServiceTier: "flex"}, "0.1"},
		{"an unknown service tier", "gpt-6-luna", llm.Usage{Input: 1000, ServiceTier: "other"}, "0.0001"},
		{"omitted cache prices", "bare", llm.Usage{CacheRead: million, CacheWrite: million, CacheWrite1h: million}, "6"},
		{"an omitted search fee", "bare", llm.Usage{WebSearches: 1}, "0.01"},
		{"an omitted one-hour price on Claude", "claude", llm.Usage{CacheWrite1h: million}, "4"},
		{"an omitted one-hour price on Messages", "renamed", llm.Usage{CacheWrite1h: million}, "4"},
		{"an omitted one-hour price elsewhere", "full", llm.Usage{CacheWrite1h: million}, "1.25"},
		{"audio is part of its class", "full", llm.Usage{Input: 1000, AudioInput: 100, Output: 1000, AudioOutput: 10}, "0.00768"},
		{"classes omitted from a tier", "full", llm.Usage{CacheRead: 2 * million, Output: million}, "8"},
		{"a multiplier spares the search fee", "full", llm.Usage{Input: million, WebSearches: 1, ServiceTier: "flex"}, "0.525"},
		{"rounded once", "tiny", llm.Usage{Input: 1, Output: 1}, "0.000000001"},
		{"negative counts", "bare", llm.Usage{Input: -5, AudioInput: 9, Output: million, WebSearches: math.MinInt64 + 1}, "8"},
		{"absurd counts", "bare", llm.Usage{Input: math.MaxInt64, Output: math.MaxInt64}, money.Max.String()},
	} {
		if got := firstRoute(t, c, tt.model).Price.Cost(tt.usage).String(); got != tt.want {
			t.Errorf("%s: cost %s, want %s", tt.name, got, tt.want)
		}
	}
}

func TestCostIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		count, rate := rapid.Int64Range(0, 1<<34), rapid.Int64Range(0, int64(1000*money.Dollar))
		var p Price
		var u llm.Usage
		sum := big.NewInt(million / 2)
		for _, class := range []struct {
			count *int64
			rate  *money.Nanos
		}{{&u.Input, &p.Input}, {&u.Output, &p.Output}, {&u.CacheRead, &p.CacheRead}, {&u.CacheWrite, &p.CacheWrite}, {&u.CacheWrite1h, &p.CacheWrite1h}} {
			*class.count, *class.rate = count.Draw(t, "count"), money.Nanos(rate.Draw(t, "rate"))
			sum.Add(sum, new(big.Int).Mul(big.NewInt(*class.count), big.NewInt(int64(*class.rate))))
		}
		if got, want := p.Cost(u), sum.Quo(sum, big.NewInt(million)).Int64(); int64(got) != want {
			t.Fatalf("cost %d, want %d", got, want)
		}
	})
}

func TestPricesByDateAndHour(t *testing.T) {
	flash := firstRoute(t, mustBuild(t, "providers: {deepseek: }"), "deepseek-flash").Price
	priced := func(dollars money.Nanos) *Price { return &Price{Rates: Rates{Input: dollars * money.Dollar}} }
	changing := priced(1)
	changing.periods = []period{
		{schedule{From: time.Date(2027, 2, 1, 0, 0, 0, 0, time.UTC)}, priced(2)},
		{schedule{Minutes: &[2]int{23 * 60, 60}}, priced(3)},
	}
	for _, tt := range []struct {
		price    *Price
		at, want string
	}{
		{flash, "2027-01-04T00:59:59Z", "0.15"},
		{flash, "2027-01-04T09:00:00+08:00", "0.3"},
		{flash, "2027-01-04T04:00:00Z", "0.15"},
		{flash, "2027-01-02T02:00:00Z", "0.15"}, // a Saturday
		{changing, "2027-01-31T12:00:00Z", "1"},
		{changing, "2027-02-01T12:00:00Z", "2"},
		{changing, "2027-02-01T23:30:00Z", "3"},
		{changing, "2027-02-02T00:30:00Z", "3"},
	} {
		at, _ := time.Parse(time.RFC3339, tt.at)
		if got := tt.price.At(at).Input.String(); got != tt.want {
			t.Errorf("at %s the price is %s, want %s", tt.at, got, tt.want)
		}
	}
}
