package durability

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// essay is 8,000 bytes, or about 2,000 tokens.
var essay = strings.Repeat("Prices-rose-a-little-in-the-whole-year. ", 200)

func TestAHangUpPaysForTheTokensSoFar(t *testing.T) {
	t.Parallel()
	outputs := map[string]modelsim.Part{
		"text":      modelsim.Text(essay),
		"reasoning": modelsim.Reasoning(essay),
	}
	for name, output := range outputs {
		t.Run(name, func(t *testing.T) {
			gt.EachPairing(t, func(t *testing.T, p gt.Pairing) {
				t.Parallel()
				gw := gt.Start(t)
				gw.Model.Lenient()
				gw.Script(modelsim.Answers(output, modelsim.Text("SHOWN "), modelsim.Hang()).Using(modelsim.Usage{Input: 2000, Output: 9000}))
				stream := gw.Open(p.Request(gt.Request{User: essay}))
				stream.Until("SHOWN")
				stream.Close()

				if !gw.Turn(0).Canceled() {
					t.Error("the provider was left to finish")
				}
				e := awaitEntries(t, gw, 1)[0]
				if e.Status != ledger.Stopped || !e.Estimated || !near(e.Usage.Input, 2000) || !near(e.Usage.Output, 2000) {
					t.Errorf("recorded %+v, want a stopped turn, estimated at about 2,000 tokens each way", e)
				}
				attempt := gw.Generation(stream.Header.Get("X-Request-Id")).Get("attempts.0")
				if !attempt.Get("estimated").Bool() || nanos(attempt.Get("cost").Num) != nanos(float64(e.Usage.Input+5*e.Usage.Output)/1e6) {
					t.Errorf("the attempt is shown as %s", attempt)
				}
			}, gt.Streamed)
		})
	}
}

func near(got, want int64) bool { return got > want*3/4 && got < want*5/4 }

func TestAHangUpBeforeAnyOutputPaysForThePrompt(t *testing.T) {
	t.Parallel()
	encoded := strings.Repeat("QUJD", 1024)
	for name, prompt := range map[string]string{
		"prose":                       strings.Repeat(essay, 20),
		"prose after an encoded word": encoded + " " + strings.Repeat(essay, 20),
		"prose with no spaces":        strings.Repeat("PricesRoseALittleInTheWholeOfThePastYear", 4000),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gw := gt.Start(t)
			gw.Script(modelsim.Hangs())
			ctx, hangUp := context.WithCancel(t.Context())
			go gw.Try(ctx, gt.Request{User: prompt}) //nolint:errcheck // it is cut off
			gw.Turn(0)
			hangUp()
			if e := awaitEntries(t, gw, 1)[0]; !e.Estimated || !near(e.Usage.Input, 40_000) || e.Usage.Output != 0 {
				t.Errorf("160 KB of text was billed as %d tokens in and %d out, want an estimate of about 40,000 in", e.Usage.Input, e.Usage.Output)
			}
		})
	}
}

func TestAHangUpPaysForTheProvidersOwnSearches(t *testing.T) {
	t.Parallel()
	for surface, tool := range map[gt.Protocol]string{
		gt.Messages: `{"type":"web_search_20250305","name":"web_search"}`, gt.Responses: `{"type":"web_search"}`,
	} {
		gw := gt.Start(t)
		found := modelsim.WebSearch("US CPI", modelsim.Source{Title: "Prices", URL: "https://example.com/prices"})
		gw.Script(modelsim.Answers(found, found, modelsim.Text("SHOWN "), modelsim.Hang()))
		stream := gw.Open(gt.Request{Surface: surface, Stream: true, ServerTools: []string{tool}})
		stream.Until("SHOWN")
		stream.Close()
		if e := awaitEntries(t, gw, 1)[0]; e.Searches != 2 || e.ToolFee != nanos(0.02) {
			t.Errorf("on %s, two searches whose results the client got were billed as %d, for $%v", surface, e.Searches, e.ToolFee)
		}
	}
}

func TestAHangUpPaysForFinishedCallsOnly(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database})
		gw.Script(searches, searches)
		gw.Tako.Script(vendorsim.Reply{}, vendorsim.Reply{Hang: true})
		stream := gw.Open(gt.Request{Stream: true, ServerTools: search.ServerTools})
		gt.Eventually(t, "the second search", func() bool { return gw.Tako.Count() == 2 && gw.Tako.InFlight() == 1 })
		stream.Close()

		gt.Eventually(t, "the search to be stopped", func() bool { return gw.Tako.InFlight() == 0 })
		list := awaitEntries(t, gw, 4)
		if last := list[3]; !last.Tool || last.Status != ledger.Stopped || costOf(list) != 2*turnCost+searchCost {
			t.Errorf("recorded %+v, want two turns, one search, and one stopped for free", list)
		}
		gw.Turns(2)
	})
}

func TestATurnThatBreaksPaysOnlyIfItWrote(t *testing.T) {
	t.Parallel()
	gt.EachPairing(t, func(t *testing.T, p gt.Pairing) {
		t.Parallel()
		gw := gt.Start(t)
		cut := make(chan struct{})
		gw.Script(modelsim.Fails(http.StatusInternalServerError, "Sorry."),
			modelsim.Answers(modelsim.Text(essay+"SHOWN "), modelsim.Gate(cut), modelsim.Cut()))
		gw.Send(p.Request(gt.Request{})).Failure()
		stream := gw.Open(p.Request(gt.Request{}))
		stream.Until("SHOWN")
		close(cut)
		stream.Rest().Failure()

		list := awaitEntries(t, gw, 2)
		if list[0].Cost != 0 || list[1].Status != ledger.Failed || !list[1].Estimated || !near(list[1].Usage.Output, 2000) {
			t.Errorf("recorded %+v, want a free failure and then one of about 2,000 tokens", list)
		}
	}, gt.Streamed)
}

// The provider must run the model that is billed, and be asked for its count of tokens.
func TestARequestCannotChooseWhatItIsBilledAs(t *testing.T) {
	t.Parallel()
	for name, fields := range map[string]string{
		"a second model":           `"model":"dear"`,
		"an escaped model":         `"mod\u0065l":"dear"`,
		"a model in capitals":      `"MODEL":"dear"`,
		"the provider's routing":   `"models":["dear"]`,
		"the provider's fallbacks": `"fallbacks":["dear"]`,
		"usage off":                `"stream_options":{"include_usage":false}`,
		"usage on and then off":    `"stream_options":{"include_usage":true,"include_usage":false}`,
		"usage off, escaped":       `"stream_options":{"include_usag\u0065":false}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			gw := gt.Start(t)
			gw.Model.Lenient()
			gw.Script(says)
			r := gw.Post(gt.Path(gt.Chat), fmt.Sprintf(`{"model":"chat-model","stream":true,"messages":[{"role":"user","content":"Hi"}],%s}`, fields))
			if r.Status == http.StatusBadRequest {
				gw.Turns(0)
				return
			}
			if sent := string(gw.Turn(0).Body); strings.Contains(sent, "dear") {
				t.Errorf("the provider may run another model than the one billed: %s", sent)
			}
			if e := awaitEntries(t, gw, 1)[0]; e.Cost != turnCost || e.Estimated {
				t.Errorf("billed $%v, want the provider's count: $%v", e.Cost, turnCost)
			}
		})
	}
}

// An entry that the database refused would stop every charge behind it.
func TestOddRepliesCannotJamOrCreditTheLedger(t *testing.T) {
	eachEngine(t, func(t *testing.T, database string) {
		gw := gt.Start(t, gt.Options{Database: database, Org: gt.Org{Credit: "1000000"}})
		for _, fields := range []string{
			`"usage":{"prompt_tokens":-5000000,"completion_tokens":-5000000}`,
			`"usage":{"prompt_tokens":9223372036854775807,"completion_tokens":9223372036854775807}`,
			`"usage":{"prompt_tokens":1e400,"completion_tokens":"many"}`,
			`"usage":{"prompt_tokens":10,"completion_tokens":1,"prompt_tokens_details":{"cached_tokens":5000}}`,
			`"usage":{"prompt_tokens":10,"completion_tokens":1,"cost":-3},"service_tier":"a\u0000\ud800` + essay + `"`,
		} {
			gw.Script(modelsim.Raw(http.StatusOK, "application/json",
				`{"id":"\u0000","object":"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Hi"}}],`+fields+`}`))
			r := gw.Send(gt.Request{}).OK()
			if billed := costOf(entries(t, gw)[r.Header.Get("X-Request-Id")]); billed <= 0 || billed != nanos(r.Get("usage.cost").Num) {
				t.Errorf("%.100s was billed $%v, and said that it cost %s", fields, billed, r.Get("usage.cost"))
			}
		}
	})
}
