package protocols

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

// charged gives what the ledger has for a response, in millionths of a dollar.
func (c *caller) charged(resp *gt.Response) float64 {
	c.Helper()
	return float64(int64(c.client.Generation(resp.Header.Get("X-Request-Id")).Get("total_cost").Num*1e9+0.5)) / 1e3
}

func TestEachVendorsTokenClassesArePricedOnce(t *testing.T) {
	type row struct {
		to     []gt.Protocol
		usage  string
		micros float64 // at 1 for input, 5 for output, 0.1 for a read, 1.25 for a write and 2 for a long one
	}
	reply := spelled{
		`{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Hi"}}],"usage":`,
		`{"type":"message","content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn","usage":`,
		`{"id":"resp_1","status":"completed","output":[],"usage":`,
	}
	t.Parallel()
	gw := start(t)
	for name, tt := range map[string]row{
		"DeepSeek's cache hits": {chat, `{"prompt_tokens":1000,"completion_tokens":10,"prompt_cache_hit_tokens":600,"prompt_cache_miss_tokens":400}`, 510},
		"hits under two names":  {chat, `{"prompt_tokens":1000,"completion_tokens":10,"prompt_cache_hit_tokens":600,"prompt_tokens_details":{"cached_tokens":600}}`, 510},
		"Kimi's cached count":   {chat, `{"prompt_tokens":1000,"completion_tokens":10,"cached_tokens":600}`, 510},
		"Gemini's thoughts":     {chat, `{"prompt_tokens":1000,"completion_tokens":10,"total_tokens":1210}`, 2050},
		"null details":          {chat, `{"prompt_tokens":1000,"completion_tokens":10,"total_tokens":null,"prompt_tokens_details":null}`, 1050},
		"OpenRouter's own cost": {chat, `{"prompt_tokens":1000,"completion_tokens":10,"cost":9.5,"cost_details":{"upstream_inference_cost":9}}`, 1050},
		"a write with no split": {messages, `{"input_tokens":10,"output_tokens":10,"cache_creation_input_tokens":1000,"cache_read_input_tokens":null}`, 1310},
		"a write of an hour": {messages, `{"input_tokens":10,"output_tokens":10,"cache_creation":{"ephemeral_5m_input_tokens":0,"ephemeral_1h_input_tokens":1000},
			"cache_creation_input_tokens":1000}`, 2060},
		"a compaction pass": {messages, `{"input_tokens":10,"output_tokens":10,"iterations":[{"type":"compaction","input_tokens":1000,"output_tokens":100},
			{"type":"message","input_tokens":10,"output_tokens":10}]}`, 1560},
		"a write of twelve hours": {responses, `{"input_tokens":1000,"output_tokens":10,"input_tokens_details":{"cached_tokens":0,"cache_write_tokens":600,
			"cache_write_tokens_details":{"ttl_30m_tokens":400,"ttl_12h_tokens":200}},"output_tokens_details":{"reasoning_tokens":8}}`, 1350},
	} {
		t.Run(name, func(t *testing.T) {
			scope{to: tt.to, modes: whole}.run(t, gw, func(c *caller) {
				resp, _ := c.post(c.Request(gt.Request{}).Body(), nil, jsonReply(200, reply.in(c.Provider)+tt.usage+"}"))
				same(c, "the charge", c.charged(resp.OK()), tt.micros)
				same(c, "usage.cost", resp.Get("usage.cost").Num, tt.micros/1e6)
			})
		})
	}
}

func TestAStreamsUsageIsItsLatestRealValue(t *testing.T) {
	const (
		zeros   = `"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}`
		early   = `"usage":{"prompt_tokens":1000,"completion_tokens":1,"total_tokens":1001}`
		counted = `"usage":{"prompt_tokens":1000,"completion_tokens":200,"total_tokens":1200}`
		words   = `"choices":[{"index":0,"delta":{"role":"assistant","content":"Hi"},"finish_reason":null}]`
		ends    = `"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]`
	)
	anthropic := func(start string, deltas ...string) sim.Step {
		events := []string{`{"type":"message_start","message":{"type":"message","role":"assistant","content":[],"usage":` + start + `}}`}
		for _, usage := range deltas {
			events = append(events, `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":`+usage+`}`)
		}
		return sse(append(events, `{"type":"message_stop"}`)...)
	}
	t.Parallel()
	gw := start(t)
	for name, tt := range map[string]struct {
		to    []gt.Protocol
		reply sim.Step
	}{
		"zeros first":          {chat, sse(chunk(words+","+zeros), chunk(ends+","+zeros), chunk(`"choices":[],`+counted), "[DONE]")},
		"zeros last":           {chat, sse(chunk(words), chunk(ends+","+counted), chunk(`"choices":[],`+zeros), "[DONE]")},
		"on every chunk":       {chat, sse(chunk(words+","+early), chunk(ends+","+counted), "[DONE]")},
		"before the end":       {chat, sse(chunk(words+","+counted), chunk(ends), "[DONE]")},
		"with no delta":        {chat, sse(chunk(words), chunk(ends), chunk(`"choices":[{"index":0}],`+counted), "[DONE]")},
		"with no choices":      {chat, sse(chunk(words), chunk(ends), chunk(counted), "[DONE]")},
		"inside the choice":    {chat, sse(chunk(words), chunk(`"choices":[{"index":0,"delta":{},"finish_reason":"stop",`+counted+`}]`), "[DONE]")},
		"both null and inside": {chat, sse(chunk(words), chunk(ends), chunk(`"usage":null,"choices":[{"index":0,"delta":{},`+counted+`}]`), "[DONE]")},
		"running totals":       {messages, anthropic(`{"input_tokens":1000,"output_tokens":1}`, `{"input_tokens":1000,"output_tokens":50}`, `{"input_tokens":1000,"output_tokens":200}`)},
		"null input":           {messages, anthropic(`{"input_tokens":1000,"output_tokens":1}`, `{"input_tokens":null,"cache_read_input_tokens":null,"output_tokens":200}`)},
		"zero input":           {messages, anthropic(`{"input_tokens":1000,"output_tokens":1}`, `{"input_tokens":0,"output_tokens":200}`)},
		"all at the end":       {messages, anthropic(`{"input_tokens":0,"output_tokens":0}`, `{"input_tokens":1000,"output_tokens":200}`)},
	} {
		t.Run(name, func(t *testing.T) {
			scope{to: tt.to, modes: []gt.Mode{gt.Streamed}}.run(t, gw, func(c *caller) {
				r := c.Request(gt.Request{Fields: c.askingForUsage()})
				resp, _ := c.post(r.Body(), nil, tt.reply)
				same(c, "the charge", c.charged(resp.OK()), 2000)

				// An SDK keeps the last usage that it sees.
				var last gjson.Result
				for _, event := range resp.Events {
					if usage := event.Get(spelled{"usage", "usage", "response.usage"}.in(c.Surface)); usage.IsObject() {
						last = usage
					}
				}
				same(c, "usage.cost", last.Get("cost").Num, 0.002)
				same(c, "output", last.Get(spelled{"completion_tokens", "output_tokens", "output_tokens"}.in(c.Surface)).Int(), 200)
			})
		})
	}
}

func TestUsageIsAlwaysAskedForAndShownOnlyIfWanted(t *testing.T) {
	eachCase(t, scope{from: chat, to: chat, modes: []gt.Mode{gt.Streamed}}, map[string]string{
		"not mentioned": ``, "null": `,"stream_options":null`, "refused": `,"stream_options":{"include_usage":false}`,
	}, func(c *caller, members string) {
		resp, _ := c.post(`{"model":"chat-model","stream":true,"messages":[{"role":"user","content":"Hi"}]`+members+`}`, nil, done.Using(sim.Usage{Input: 1000, Output: 200}))
		same(c, "the charge", c.charged(resp), 2000)
		lacks(c, "the stream", resp.Body, `"choices":[]`)
	})
}

func TestEveryTurnAndSearchHasItsRow(t *testing.T) {
	u := sim.Usage{Input: 1000, Output: 200}
	each(t, scope{}, func(c *caller) {
		x := c.ask(withTako(gt.Request{}), searches.Using(u), searches.Using(u), done.Using(u))
		request := c.client.Generation(x.ID)
		same(c, "usage.cost", x.Usage.Cost, 0.02)
		same(c, "total_cost", request.Get("total_cost").Num, 0.02)
		same(c, "searches", request.Get("attempts.#.cost").Raw, "[0.007,0.007]")
		same(c, "turns", request.Get("turn_ids.#").Int(), 3)
		for _, id := range request.Get("turn_ids").Array() {
			same(c, "a turn's attempts", c.client.Generation(id.Str).Get("attempts.#.cost").Raw, "[0.002]")
		}
		same(c, "with no search", c.charged(c.ask(withTako(gt.Request{}), done.Using(u)).Response), 2000)
	})
}

func TestRacingSearchesSpendNoMoreThanTheBalance(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t, gt.Options{Org: gt.Org{Credit: "0.021"}, Config: `models: {free: {routes: [chat/open-model], price: {input: 0, output: 0}}}`})
	var racers sync.WaitGroup
	for i := range 12 {
		racers.Go(func() {
			if _, err := gw.Try(t.Context(), withTako(gt.Request{Surface: gt.Protocols[i%3], Model: "free"})); err != nil {
				t.Error(err)
			}
		})
	}
	racers.Wait()
	same(t, "searches", len(gw.Tako.Calls()), 3)
	same(t, "balance", gw.Usage().Get("balance_usd").Num, 0)
}

func TestAModelWithNoPriceIsNotFreeForAPrepaidAccount(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t)
	for _, surface := range gt.Protocols {
		contains(t, "the message", gw.Send(gt.Request{Surface: surface, Model: "chat/unheard-of"}).Failure().Message, "price")
	}
	gw.Turns(0)
}

func TestARequestWithNoLimitDoesNotLockOutTheRest(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t, gt.Options{Org: gt.Org{Credit: "0.05"}})
	gw.Script(sim.Answers(sim.Text("Prices "), sim.Hang()), done)
	open := gw.Open(gt.Request{Model: gt.ModelOn(gt.Messages), Stream: true})
	defer open.Close()
	open.Until("Prices")
	same(t, "status", gw.Send(gt.Request{}).Status, http.StatusOK)
}

func TestAClientThatHangsUpPaysForTheTokensSoFar(t *testing.T) {
	each(t, scope{modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		var id string
		c.play([]sim.Step{sim.Answers(sim.Text("Prices rose a great deal "), sim.Hang())}, func() {
			stream := c.client.Open(c.Request(gt.Request{}))
			stream.Until("deal")
			stream.Close()
			id = stream.Header.Get("X-Request-Id")
		})
		gt.Eventually(c, "the request to be recorded", func() bool { return c.client.Get("/v1/generation?id="+id).Status == http.StatusOK })
		attempt := c.client.Generation(id).Get("attempts.0")
		if attempt.Get("prompt_tokens").Int() == 0 || attempt.Get("completion_tokens").Int() < 3 || attempt.Get("cost").Num == 0 || !attempt.Get("estimated").Bool() {
			c.Errorf("the attempt is %s, want a marked estimate of the prompt and the output", attempt.Raw)
		}
	})
}

func TestCanceledRequestsFreeTheirHolds(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t, gt.Options{Org: gt.Org{Credit: "0.02"}})
	for i := range 9 {
		gw.Script(sim.Hangs())
		ctx, hangUp := context.WithCancel(t.Context())
		go gw.Try(ctx, gt.Request{Surface: gt.Protocols[i%3]}) //nolint:errcheck // it is canceled
		gw.Turn(i)
		hangUp()
		gt.Eventually(t, "the hold to be freed", func() bool { return gw.Usage().Get("held_usd").Num == 0 })
	}
	same(t, "status", gw.Send(gt.Request{}).Status, http.StatusOK)
}

func TestChargesOutliveAKillAndHoldsDoNot(t *testing.T) {
	t.Parallel()
	p := gt.StartProcess(t)
	p.Script(done.Using(sim.Usage{Input: 1000, Output: 200}), sim.Answers(sim.Text("Prices "), sim.Hang()))
	p.Ask(gt.Request{})
	open := p.Open(gt.Request{Stream: true})
	defer open.Close()
	open.Until("Prices")
	p.Restart()
	same(t, "balance and holds", p.Usage().Get("[balance_usd,held_usd]").Raw, "[9.998,0]")
}

func TestAWriteOfAnHourCostsDoubleAtAnyProviderOfMessages(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t, gt.Options{Config: `
providers:
  both: {protocols: [chat, messages]}
models:
  renamed: {routes: [both/house-model], price: {input: 1, output: 0, cache_write: 1.25}}
`})
	gw.Script(done.Using(sim.Usage{CacheWrite1h: 1000, Output: 1}))
	same(t, "usage.cost", gw.Ask(gt.Request{Surface: gt.Messages, Model: "renamed"}).Usage.Cost, 0.002)
}
