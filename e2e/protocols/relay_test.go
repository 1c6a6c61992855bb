package protocols

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

// oddMembers would not survive being decoded and encoded again.
const oddMembers = `"zeta":{"b":12345678901234567890123,"a":1.50,"c":1E+2},"alpha":"\u00e9\/<&>"`

var relayed = scope{native: true}

func (c *caller) oddBody(model string) string {
	body := "{ " + oddMembers + `, "model" : "` + model + `",` + "\n" + spelled{
		`"messages":[ {"content":"Hi", "role":"user", "tomorrow":[1.0]} ]`,
		`"max_tokens":99, "messages":[ {"content":[{"type":"block_of_tomorrow","n":1.0},{"text":"Hi","type":"text"}], "role":"user"} ]`,
		`"input":[ {"type":"item_of_tomorrow","n":1.0}, {"content":"Hi", "role":"user"} ]`,
	}.in(c.Surface)
	if c.Mode == gt.Streamed {
		body += `, "stream":true` + spelled{chat: `, "stream_options":{"include_usage":true}`}.in(c.Surface)
	}
	return body + " }"
}

func TestARelayedRequestKeepsItsBytes(t *testing.T) {
	each(t, relayed, func(c *caller) {
		c.gw.Model.Lenient()
		body := c.oddBody(spelled{"gpt-4o", "claude-haiku-4-5", "gpt-6-luna"}.in(c.Surface))
		resp, turns := c.post(body, nil)
		same(c, "dropped", resp.OK().Dropped(), nil)
		same(c, "body", string(turns[0].Body), body)
	})
}

func TestARelayChangesOnlyTheModelsName(t *testing.T) {
	each(t, relayed, func(c *caller) {
		c.gw.Model.Lenient()
		_, turns := c.post(c.oddBody(gt.ModelOn(c.Provider)), nil)
		compact := func(body string) string { return strings.Join(strings.Fields(body), "") }
		same(c, "body", compact(string(turns[0].Body)), compact(c.oddBody(spelled{"open-model", "claude-sonnet-4-6", "gpt-6-luna"}.in(c.Provider))))
	})
}

func TestARelayedAnswerKeepsItsFieldsAndGainsItsCost(t *testing.T) {
	const openAI, anthropic = `"usage":{"prompt_tokens":1000,"completion_tokens":200,"tomorrow":1.0}`, `"usage":{"input_tokens":1000,"output_tokens":200,"tomorrow":1.0}`
	each(t, relayed, func(c *caller) {
		response := `{"id":"resp_` + string(c.Mode) + `","status":"completed","output":[],` + oddMembers + `,` + anthropic + `}`
		reply := jsonReply(200, spelled{
			`{"id":"1","choices":[{"finish_reason":"stop","message":{"content":"Hi"}}],` + oddMembers + `,` + openAI + `}`,
			`{"id":"1","content":[],` + oddMembers + `,` + anthropic + `}`,
			response,
		}.in(c.Provider))
		if c.Mode == gt.Streamed {
			unknown := `{"type":"event_of_tomorrow",` + oddMembers + `}`
			reply = map[gt.Protocol]sim.Step{
				gt.Chat: sse(delta(oddMembers), finish("stop"), chunk(`"choices":[],`+openAI), "[DONE]"),
				gt.Messages: sse(`{"type":"message_start","message":{"id":"1"}}`, unknown,
					`{"type":"message_delta","delta":{"stop_reason":"end_turn"},`+anthropic+`}`, `{"type":"message_stop"}`),
				gt.Responses: sse(unknown, `{"type":"response.completed","response":`+response+`}`),
			}[c.Provider]
		}
		resp, _ := c.post(c.Request(gt.Request{Fields: c.askingForUsage()}).Body(), nil, reply)
		contains(c, "the answer", resp.OK().Body, oddMembers)
		contains(c, "the answer", resp.Body, `"tomorrow":1.0,"cost":0.002}`)
	})
}

func TestAnAnswersIDFindsItsRequest(t *testing.T) {
	each(t, scope{}, func(c *caller) {
		x := c.ask(gt.Request{}, done.Using(sim.Usage{Input: 1000, Output: 200}))
		request := c.client.Generation(x.ID)
		same(c, "id", request.Get("id").Str, x.Header.Get("X-Request-Id"))
		same(c, "total_cost", request.Get("total_cost").Num, 0.002)
		other := c.gw.NewOrg(gt.Org{Name: fmt.Sprint(c.Surface, "-", c.Provider, "-", c.Mode)}).In(c)
		same(c, "status for another account", other.Get("/v1/generation?id="+x.ID).Status, http.StatusNotFound)
	})
}

func TestSeveralAnswersAreRelayedInOrder(t *testing.T) {
	choice := func(index int, members string) string {
		return chunk(fmt.Sprintf(`"choices":[{"index":%d,%s}]`, index, members))
	}
	chunks := []string{
		choice(0, `"delta":{"content":"A"}`), choice(1, `"delta":{"content":"B"}`), choice(0, `"delta":{},"finish_reason":"stop"`),
		choice(1, `"delta":{"content":"C"}`), choice(1, `"delta":{},"finish_reason":"length"`), "[DONE]",
	}
	each(t, scope{from: chat, to: chat, modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		resp, _ := c.post(c.Request(gt.Request{Fields: `{"n":2}`}).Body(), nil, sse(chunks...))
		same(c, "events", len(resp.Events), len(chunks))
		for i, event := range resp.Events[:len(resp.Events)-1] {
			contains(c, "a chunk", chunks[i], event.Get("choices").Raw)
		}
	})
}

func TestAStreamCutBeforeItsSecondAnswerEndsIsAnError(t *testing.T) {
	each(t, scope{from: chat, to: chat, modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		c.fail(gt.Request{Fields: `{"n":2}`}, sse(delta(`"role":"assistant","content":"A"`), finish("stop"), chunk(`"choices":[{"index":1,"delta":{"content":"B"}}]`)))
	})
}

func TestARepeatedTopLevelKeyIsRefused(t *testing.T) {
	eachCase(t, scope{native: true, modes: whole}, map[string]string{
		"the same": `"model"`, "escaped": `"m\u006fdel"`, "in another case": `"Model"`,
	}, func(c *caller, key string) {
		resp, turns := c.post(merged(c.Request(gt.Request{}).Body(), `{`+key+`:"claude-fable-5-1"}`), nil)
		same(c, "status", resp.Status, http.StatusBadRequest)
		same(c, "code", resp.Failure().Code, "invalid_request")
		same(c, "param", strings.ToLower(resp.Failure().Param), "model")
		same(c, "requests to the provider", len(turns), 0)
	})
}

func TestTheClientsKeyDoesNotReachTheProvider(t *testing.T) {
	each(t, scope{modes: whole}, func(c *caller) {
		turn := c.ask(gt.Request{Header: []string{"x-api-key: " + c.client.Key, "Cookie: a=b", "OpenAI-Organization: org-1", "User-Agent: tester/1"}}).first()
		for _, private := range []string{c.client.Key, "a=b", "org-1"} {
			lacks(c, "the headers", fmt.Sprint(turn.Header), private)
		}
		same(c, "User-Agent", turn.Header.Get("User-Agent"), "tester/1")
	})
}

func TestBothAnthropicVersionsAreServed(t *testing.T) {
	each(t, scope{from: messages}, func(c *caller) {
		turn := c.ask(withTako(gt.Request{Header: []string{"anthropic-version: 2026-10-21"}}), searches, done).last()
		same(c, "anthropic-version", turn.Header.Get("Anthropic-Version"), spelled{messages: "2026-10-21"}.in(c.Provider))
	})
}

// Decoding takes far more memory for each value than the value takes in the body.
func TestABodyOfMillionsOfValuesIsRefused(t *testing.T) {
	list := `[` + strings.Repeat("1,", 3<<20) + `1]`
	each(t, scope{native: true, modes: whole}, func(c *caller) {
		conversation := c.conversation(everywhere(`{"role":"user","content":` + list + `}`))
		resp, turns := c.post(merged(`{"model":"`+gt.ModelOn(c.Provider)+`"}`, conversation), nil)
		same(c, "status", resp.Status, http.StatusBadRequest)
		same(c, "requests to the provider", len(turns), 0)
	})
}

func TestCommasInATextAreNotValues(t *testing.T) {
	each(t, scope{from: chat, to: chat, modes: whole}, func(c *caller) {
		c.ask(gt.Request{User: `"` + strings.Repeat("1,", 3<<20)}, done.Using(sim.Usage{Input: 1, Output: 1}))
	})
}
