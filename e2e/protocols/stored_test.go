package protocols

import (
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

func continuing(members string) string {
	return `{"model":"openai/gpt-6-luna",` + members + `}`
}

func TestWhatAProviderStoresIsReachableOnlyByItsMaker(t *testing.T) {
	const more = `"input":"More."`
	each(t, scope{from: responses, to: responses}, func(c *caller) {
		x := c.ask(gt.Request{Model: gpt6}, sim.Answers(sim.Reasoning("Hm."), sim.Text("The secret is 42.")))
		conversation := c.client.Post("/v1/conversations", "{}").OK().Get("id").Str
		thought, message := x.Get("output.0.id").Str, x.Get("output.1.id").Str
		colleague, stranger := c.gw.NewKey(c.gw.Org).In(c), c.gw.NewOrg(gt.Org{Name: "other-" + string(c.Mode)}).In(c)
		strangers := stranger.Post("/v1/conversations", "{}").OK().Get("id").Str

		for name, members := range map[string]string{
			"a response":            `"previous_response_id":"` + x.ID + `",` + more,
			"an escaped key":        `"previous_response_\u0069d":"` + x.ID + `",` + more,
			"a conversation":        `"conversation":"` + conversation + `",` + more,
			"a conversation object": `"conversation":{"id":"` + conversation + `"},` + more,
			"an item":               `"input":[{"type":"item_reference","id":"` + message + `"},{"role":"user","content":"More."}]`,
			"reasoning by its id":   `"input":[{"type":"reasoning","id":"` + thought + `","summary":[]},{"role":"user","content":"More."}]`,
		} {
			c.play(nil, func() {
				same(c, "the maker's status for "+name, colleague.Post("/v1/responses", continuing(members)).Status, http.StatusOK)
			})
			for _, turn := range c.play(nil, func() { stranger.Post("/v1/responses", continuing(members)) }) {
				for _, id := range []string{x.ID, conversation, message, thought} {
					lacks(c, "a stranger's request for "+name, turn.Body, id)
				}
			}
		}

		// The gateway and the provider might each read another of the two.
		c.mayBeRefused = true
		twice := `"conversation":{"id":"` + strangers + `","id":"` + conversation + `"},` + more
		for _, turn := range c.play(nil, func() { stranger.Post("/v1/responses", continuing(twice)) }) {
			lacks(c, "a stranger's request with two ids", turn.Body, conversation)
		}
	})
}

func TestAStoredItemGoesOnlyToTheProviderThatHasIt(t *testing.T) {
	each(t, scope{from: responses, to: responses}, func(c *caller) {
		thought := c.ask(gt.Request{Model: gpt6}, sim.Answers(sim.Reasoning("Hm."), sim.Text("Yes."))).Get("output.0.id").Str
		x := c.ask(gt.Request{Model: "two-stores", Fields: `{"input":[{"type":"reasoning","id":"` + thought + `","summary":[]},{"role":"user","content":"More."}]}`},
			sim.Fails(http.StatusServiceUnavailable, "Overloaded."), done)
		contains(c, "the request to its own provider", x.first().Body, thought)
		lacks(c, "the request to the fallback", x.last().Body, thought)
		c.named(x, "input[0].reasoning")
	})
}

func TestAnotherAccountsResponseLooksLikeNone(t *testing.T) {
	each(t, scope{from: responses, to: responses, modes: whole}, func(c *caller) {
		stranger := c.gw.NewUser("ann").In(c)
		id := c.ask(gt.Request{Model: gpt6}).ID
		theirs := stranger.Post("/v1/responses", continuing(`"input":"More.","previous_response_id":"`+id+`"`))
		unknown := stranger.Post("/v1/responses", continuing(`"input":"More.","previous_response_id":"resp_0"`))
		same(c, "status", theirs.Status, http.StatusNotFound)
		same(c, "error", theirs.Failure(), unknown.Failure())
		same(c, "param", theirs.Failure().Param, "previous_response_id")
	})
}

func TestAStoredResponseCarriesItsConversation(t *testing.T) {
	each(t, scope{from: responses, to: responses}, func(c *caller) {
		x := c.ask(gt.Request{Functions: []string{"read"}}, sim.Answers(sim.Call("read", "{}").ID("c1")))
		turn := c.ask(gt.Request{Fields: `{"previous_response_id":"` + x.ID + `","input":[{"type":"function_call_output","call_id":"c1","output":"A"}]}`}).first()
		same(c, "conversation", turn.Transcript(), []string{question, "call: read {}", "result: A"})
	})
}

func TestAStoredResponseIsNeverSilentlyForgotten(t *testing.T) {
	each(t, scope{from: responses, translated: true, modes: whole}, func(c *caller) {
		for _, id := range []string{c.ask(gt.Request{}).ID, c.ask(gt.Request{Model: gpt6}).ID} {
			x := c.fail(gt.Request{Fields: `{"previous_response_id":"` + id + `"}`})
			same(c, "param", x.Error.Param, "previous_response_id")
			same(c, "turns", len(x.turns), 0)
		}
	})
}

func TestCountTokens(t *testing.T) {
	each(t, scope{from: messages, modes: whole}, func(c *caller) {
		var turns []*sim.Request
		count := func(r gt.Request) (tokens int64) {
			r.Fields = merged(r.Fields, `{"max_tokens":null}`)
			turns = c.play(nil, func() {
				tokens = c.client.Post("/v1/messages/count_tokens?beta=true", c.Request(r).Body(), r.Header...).OK().Get("input_tokens").Int()
			})
			return tokens
		}
		short, long := count(gt.Request{}), count(gt.Request{User: strings.Repeat("word ", 4000)})
		if short < 5 || short > 100 || long < 3000 || long > 8000 {
			c.Errorf("a question has %d tokens, and 4,000 words have %d", short, long)
		}
		same(c, "requests to the provider", len(turns) == 1, c.Provider == gt.Messages)
		if offered := count(withTako(gt.Request{})); offered <= short {
			c.Errorf("the count is %d with a server tool, and %d without", offered, short)
		}
		same(c, "ledger rows", c.client.Usage().Get("data.#").Int(), 0)
		same(c, "status with no key", c.client.WithKey("").Post("/v1/messages/count_tokens", c.Request(gt.Request{}).Body()).Status, http.StatusUnauthorized)
	})
}

func TestCountTokensTakesAHistoryWithSearches(t *testing.T) {
	each(t, scope{from: messages, to: messages, modes: whole}, func(c *caller) {
		r := gt.Request{Model: fable51}
		r = c.then(r, c.ask(withTako(r), thinksAndCalls("Search.", "tako_search", query), done), "More.")
		r.Fields = `{"max_tokens":null}`
		for _, header := range [][]string{nil, {takoOn}} {
			c.play(nil, func() { c.client.Post("/v1/messages/count_tokens", r.Body(), header...).OK() })
		}
	})
}

func TestAResponseIDThatAProviderRepeatsFindsTheLatestRequest(t *testing.T) {
	each(t, scope{from: responses, to: responses, modes: whole}, func(c *caller) {
		reply := jsonReply(http.StatusOK, `{"id":"resp_1","status":"completed","output":[],"usage":{"input_tokens":5,"output_tokens":1}}`)
		for range 2 {
			resp, _ := c.post(c.Request(gt.Request{}).Body(), nil, reply)
			same(c, "the request", c.client.Generation(resp.OK().Get("id").Str).Get("id").Str, resp.Header.Get("X-Request-Id"))
		}
	})
}

func TestTheIDOfAResponseThatWasCutFindsItsRequest(t *testing.T) {
	each(t, scope{from: responses, to: responses, modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		x := c.fail(gt.Request{}, sim.Answers(sim.Text("Prices "), sim.Close()))
		same(c, "the request", c.client.Generation(x.Events[0].Get("response.id").Str).Get("id").Str, x.Header.Get("X-Request-Id"))
	})
}

func TestTokensAreEstimatedWhenTheProviderCannotCount(t *testing.T) {
	t.Parallel()
	down := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })
	gw := gt.Start(t, gt.Options{
		Upstreams: map[string]http.Handler{"down": down},
		Config:    `providers: {down: {protocols: [messages], base_url: "${UPSTREAM}/down/v1"}}`,
	})
	resp := gw.Post("/v1/messages/count_tokens", `{"model":"down/any","messages":[{"role":"user","content":"Hi"}]}`)
	same(t, "there is a count", resp.OK().Get("input_tokens").Int() > 0, true)
}
