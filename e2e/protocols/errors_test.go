package protocols

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

func TestAProvidersFailureKeepsItsStatusAndMessage(t *testing.T) {
	type row struct {
		status            int
		openAI, anthropic string // error.type
		retried           bool
	}
	cases := map[string]row{}
	for _, tt := range []row{
		{400, "invalid_request_error", "invalid_request_error", false},
		{404, "invalid_request_error", "not_found_error", false},
		{413, "invalid_request_error", "request_too_large", false},
		{429, "rate_limit_error", "rate_limit_error", true},
		{500, "server_error", "api_error", true},
		{503, "server_error", "api_error", true},
		{529, "server_error", "overloaded_error", true},
	} {
		cases[strconv.Itoa(tt.status)] = tt
	}
	eachCase(t, scope{}, cases, func(c *caller, tt row) {
		x := c.fail(gt.Request{}, sim.Fails(tt.status, `The "widget" broke.`).WithHeader("Retry-After", "Wed, 21 Oct 2037 07:28:00 GMT"))
		same(c, "status", x.Status, tt.status)
		same(c, "message", x.Error.Message, `The "widget" broke.`)
		same(c, "type", x.Error.Type, spelled{tt.openAI, tt.anthropic, tt.openAI}.in(c.Surface))
		same(c, "x-tm-error-code", x.Header.Get("X-Tm-Error-Code"), x.Error.Code)
		same(c, "Retry-After", x.Header.Get("Retry-After"), "Wed, 21 Oct 2037 07:28:00 GMT")
		same(c, "a retry is allowed", x.Header.Get("X-Should-Retry") != "false", tt.retried)
		same(c, "requests to the provider", len(x.turns), 1)
		same(c, "total_cost", c.client.Generation(x.Header.Get("X-Request-Id")).Get("total_cost").Num, 0)
	})
}

func TestErrorsAreReadInEveryEnvelope(t *testing.T) {
	const reason = "The widget broke."
	eachCase(t, scope{to: chat, modes: whole}, map[string]sim.Step{
		"in an array":   jsonReply(400, `[{"error":{"code":400,"message":"`+reason+`","status":"INVALID_ARGUMENT"}}]`),
		"flat":          jsonReply(400, `{"object":"error","message":"`+reason+`","type":"BadRequestError","code":400}`),
		"a string":      jsonReply(400, `{"error":"`+reason+`"}`),
		"a detail":      jsonReply(400, `{"detail":"`+reason+`"}`),
		"plain text":    sim.Raw(400, "text/plain", reason+"\n"),
		"listed faults": jsonReply(400, `{"detail":[{"loc":["body","messages"],"msg":"`+reason+`","type":"value_error"}]}`),
		"from OpenRouter's own upstream": jsonReply(400,
			`{"error":{"code":400,"message":"Provider returned error","metadata":{"provider_name":"X","raw":"{\"error\":{\"message\":\"`+reason+`\"}}"}}}`),
	}, func(c *caller, reply sim.Step) {
		x := c.fail(gt.Request{}, reply)
		same(c, "status", x.Status, 400)
		contains(c, "the message", x.Error.Message, reason)
	})
}

func TestAReplyThatIsNoAnswerIsABadGateway(t *testing.T) {
	eachCase(t, scope{}, map[string]sim.Step{
		"a proxy's page":  sim.Raw(502, "text/html", "<html>Bad gateway</html>"),
		"a page":          sim.Raw(200, "text/html", "<html>Sign in</html>"),
		"nothing":         jsonReply(200, ""),
		"another object":  jsonReply(200, `{"ok":true}`),
		"an empty stream": sse(),
		"a redirect":      sim.Raw(307, "text/plain", "").WithHeader("Location", "/model/v1/models"),
	}, func(c *caller, reply sim.Step) {
		x := c.fail(gt.Request{}, reply)
		same(c, "status", x.Status, http.StatusBadGateway)
		lacks(c, "the message", x.Error.Message, "<html>")
	})
}

func TestAnErrorInsideASuccessIsAnError(t *testing.T) {
	eachCase(t, scope{modes: allModes}, map[string]sim.Step{
		"at once":     sim.Answers(sim.Error(500, "The widget broke.")),
		"midway":      sim.Answers(sim.Text("Prices "), sim.Error(500, "The widget broke.")),
		"in a search": sim.Answers(sim.Call("tako_search", query), sim.Error(500, "The widget broke.")),
	}, func(c *caller, turn sim.Step) {
		for _, r := range []gt.Request{{}, withTako(gt.Request{})} {
			x := c.fail(r, turn)
			same(c, "message", x.Error.Message, "The widget broke.")
			same(c, "a whole answer has an error status", x.Status >= 500 || c.Mode != gt.Whole, true)
		}
		same(c, "searches", len(c.gw.Tako.Calls()), 0)
	})
}

func TestChatProvidersWaysOfFailingMidway(t *testing.T) {
	type row struct{ chunk, want string }
	eachCase(t, scope{to: chat, modes: streams}, map[string]row{
		"beside empty choices": {chunk(`"choices":[],"error":{"code":502,"message":"The widget broke."}`), "The widget broke."},
		"with a finish reason": {chunk(`"error":{"code":502,"message":"The widget broke."},"choices":[{"index":0,"delta":{"content":""},"finish_reason":"error"}]`), "The widget broke."},
		"in the choice":        {chunk(`"choices":[{"index":0,"delta":{},"error":{"message":"The widget broke."}}]`), "The widget broke."},
		"flat":                 {`{"object":"error","message":"The widget broke.","code":500}`, "The widget broke."},
		"a string":             {`{"error":"The widget broke."}`, "The widget broke."},
		"in an array":          {`[{"error":{"code":503,"message":"The widget broke."}}]`, "The widget broke."},
		"DeepSeek's reason":    {finish("insufficient_system_resource"), "insufficient_system_resource"},
		"GLM's reason":         {finish("network_error"), "network_error"},
	}, func(c *caller, tt row) {
		x := c.fail(gt.Request{}, sse(delta(`"role":"assistant","content":"Prices "`), delta(`"content":"rose"`), tt.chunk, "[DONE]"))
		contains(c, "the message", x.Error.Message, tt.want)
	})
}

func TestACutReplyIsNotPassedOffAsFinished(t *testing.T) {
	eachCase(t, scope{}, map[string]sim.Step{
		"reset in text":    sim.Answers(sim.Text("Prices "), sim.Cut()),
		"closed in text":   sim.Answers(sim.Text("Prices "), sim.Close()),
		"closed in a call": sim.Answers(sim.Call("tako_search", query), sim.Close()),
	}, func(c *caller, turn sim.Step) {
		for _, r := range []gt.Request{{}, withTako(gt.Request{})} {
			if x := c.fail(r, turn); c.Mode == gt.Whole {
				same(c, "status", x.Status, http.StatusBadGateway)
			}
		}
		same(c, "searches", len(c.gw.Tako.Calls()), 0)
	})
}

func TestAHalfReceivedCallDoesNotReachTheClient(t *testing.T) {
	each(t, scope{to: chat, modes: streams}, func(c *caller) {
		x := c.fail(c.unrelayed(readAndList), sse(piece(`"index":0,"id":"c1",`, "read", `{"path":"a`)))
		same(c, "calls", x.Calls, nil)
	})
}

func TestAnOverflowIsWordedAsTheClientsVendorWordsIt(t *testing.T) {
	want := spelled{"maximum context length is 200000 tokens", "prompt is too long: 210000 tokens > 200000 maximum", "maximum context length is 200000 tokens"}
	each(t, scope{}, func(c *caller) {
		for _, r := range []gt.Request{{}, withTako(gt.Request{})} {
			x := c.fail(r, sim.Overflows(210_000, 200_000))
			contains(c, "the message", x.Error.Message, want.in(c.Surface))
			contains(c, "the message", x.Error.Message, "210000")
			same(c, "code", x.Error.Code, "context_length_exceeded")
			same(c, "status", x.Status == http.StatusBadRequest || x.Streamed(), true)
		}
	})
}

func TestOtherProvidersOverflowsMakeClaudeCodeAct(t *testing.T) {
	const tooLong = "prompt is too long: 70000 tokens > 65536 maximum"
	type row struct{ message, want string }
	eachCase(t, scope{from: messages, to: []gt.Protocol{gt.Chat, gt.Messages}, modes: whole}, map[string]row{
		"Gemini":                  {"The input token count (70000) exceeds the maximum number of tokens allowed (65536).", tooLong},
		"llama.cpp":               {"request (70000 tokens) exceeds the available context size (65536 tokens), try increasing it", tooLong},
		"Kimi":                    {"Invalid request: Your request exceeded model token limit: 65536 (requested: 70000)", tooLong},
		"xAI":                     {"This model's maximum prompt length is 65536 but the request contains 70000 tokens.", tooLong},
		"after a proxy's prefix":  {"Error code: 400 - This model's maximum context length is 65,536 tokens. However, your messages resulted in 70,000 tokens.", tooLong},
		"with no numbers":         {"Your input exceeds the context window of this model.", "prompt is too long"},
		"a limit that may shrink": {"This model's maximum context length is 65536 tokens. However, you requested 70000 tokens (38000 in the messages, 32000 in the completion).", "input length and `max_tokens` exceed context limit: 38000 + 32000 > 65536"},
	}, func(c *caller, tt row) {
		x := c.fail(gt.Request{}, sim.Fails(400, tt.message))
		contains(c, "the message", x.Error.Message, tt.want)
	})
}

func TestOnlyAnOverflowIsReportedAsOne(t *testing.T) {
	type row struct {
		message  string
		overflow bool
	}
	eachCase(t, scope{to: messages, modes: whole}, map[string]row{
		"the prompt with the limit": {"input length and `max_tokens` exceed context limit: 188240 + 21333 > 200000, decrease input length or `max_tokens` and try again", true},
		"a field with a like name":  {"Invalid value for search_context_size: 'huge'.", false},
	}, func(c *caller, tt row) {
		x := c.fail(gt.Request{}, sim.Fails(400, tt.message))
		same(c, "it is an overflow", x.Error.Code == "context_length_exceeded", tt.overflow)
		if tt.overflow {
			contains(c, "the message", x.Error.Message, "200000")
		}
	})
}

func TestTheOperatorsRefusedKeyIsABadGatewayAndStaysSecret(t *testing.T) {
	quoted := "Incorrect API key provided: " + gt.ProviderKey[:8] + "****" + gt.ProviderKey[14:]
	eachCase(t, scope{}, map[string]sim.Step{
		"401":          sim.Fails(401, quoted),
		"403":          sim.Fails(403, "The key "+gt.ProviderKey+" is disabled."),
		"Gemini's 400": jsonReply(400, `[{"error":{"code":400,"message":"API key not valid. Please pass a valid API key.","status":"INVALID_ARGUMENT"}}]`),
	}, func(c *caller, reply sim.Step) {
		x := c.fail(gt.Request{}, reply)
		same(c, "status", x.Status, http.StatusBadGateway)
		same(c, "code", x.Error.Code, "gateway_error")
		same(c, "x-should-retry", x.Header.Get("X-Should-Retry"), "false")
		contains(c, "the message", x.Error.Message, "operator")
		lacks(c, "the response", x.Body, gt.ProviderKey[:8])
	})
}

func TestNoKeyReachesAResponseTheLogOrTheLedger(t *testing.T) {
	t.Parallel()
	hangsUp := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	gw := gt.Start(t, gt.Options{Upstreams: map[string]http.Handler{"odd": hangsUp}, Org: gt.Org{Credit: gt.NotPrepaid}, Config: `
providers:
  odd: {protocols: [chat], base_url: "${UPSTREAM}/odd/token-in-the-url/v1"}`})
	stranger := gw.Key[:len(gw.Key)-4] + "0000"

	var seen string
	for _, surface := range gt.Protocols {
		gw.Script(sim.Fails(429, "The key "+gt.ProviderKey+" is over its rate."), sim.Answers(sim.Text("Hm"), sim.Error(500, "No account for "+gt.ProviderKey)))
		for _, resp := range []*gt.Response{
			gw.Send(gt.Request{Surface: surface}),
			gw.Send(gt.Request{Surface: surface, Stream: true}),
			gw.Send(gt.Request{Surface: surface, Model: "odd/model"}),
			gw.WithKey(stranger).Send(gt.Request{Surface: surface}),
		} {
			seen += fmt.Sprint(resp.Failure(), resp.Header, resp.Body)
		}
	}
	seen += gw.Usage().Raw + gw.Log.String()
	for _, secret := range []string{gt.ProviderKey, "token-in-the-url", stranger[:20], fmt.Sprintf("%.8x", sha256.Sum256([]byte(stranger)))} {
		lacks(t, "what was sent or kept", seen, secret)
	}
}

func TestAFallbackRouteMaySpeakAnotherProtocol(t *testing.T) {
	each(t, scope{to: chat, modes: allModes}, func(c *caller) {
		r := gt.Request{Model: "two-routes"}
		x := c.ask(r, sim.Fails(503, "Down."), done)
		same(c, "text", x.Text, "Done.")
		same(c, "x-tm-provider", x.Meta("x-tm-provider"), "messages")

		x = c.ask(withTako(r), sim.Fails(503, "Down."), searches, done)
		same(c, "the last turn's protocol", x.last().Protocol, gt.Messages)
	})
}

func TestAnErrorInAStreamKeepsItsKind(t *testing.T) {
	each(t, scope{modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		x := c.fail(gt.Request{}, sim.Answers(sim.Text("Prices "), sim.Error(429, "Slow down.")))
		kind := spelled{x.Error.Type, x.Error.Type, x.Error.Code}.in(c.Surface)
		if !x.Streamed() {
			kind = x.Error.Type // it came before the first token was sent
		}
		contains(c, "the kind of error", kind, "rate_limit")
	})
}

func TestAProvidersEmptyAccountIsNotRetried(t *testing.T) {
	each(t, scope{to: chat}, func(c *caller) {
		x := c.fail(gt.Request{}, jsonReply(429, `{"error":{"message":"You exceeded your current quota.","type":"insufficient_quota","code":"insufficient_quota"}}`))
		same(c, "status", x.Status, http.StatusTooManyRequests)
		same(c, "x-should-retry", x.Header.Get("X-Should-Retry"), "false")
	})
}

// The provider's whole reply arrives in one read, so nothing has been flushed when it fails.
func TestAStreamThatFailsAfterWritingEndsInAnEvent(t *testing.T) {
	written := map[gt.Protocol][]string{
		gt.Chat: {delta(`"role":"assistant","content":"Prices "`)},
		gt.Messages: {
			`{"type":"message_start","message":{"type":"message","role":"assistant","content":[],"usage":{"input_tokens":5,"output_tokens":1}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Prices "}}`,
		},
		gt.Responses: {
			`{"type":"response.created","sequence_number":0,"response":{"id":"resp_1","object":"response","status":"in_progress","output":[]}}`,
			`{"type":"response.output_item.added","sequence_number":1,"output_index":0,"item":{"id":"msg_1","type":"message","role":"assistant","content":[]}}`,
			`{"type":"response.content_part.added","sequence_number":2,"item_id":"msg_1","output_index":0,"content_index":0,"part":{"type":"output_text","text":""}}`,
			`{"type":"response.output_text.delta","sequence_number":3,"item_id":"msg_1","output_index":0,"content_index":0,"delta":"Prices "}`,
		},
	}
	eachCase(t, scope{modes: []gt.Mode{gt.Streamed}}, map[string][]string{
		"cut":      nil,
		"an error": {`{"type":"error","error":{"type":"overloaded_error","message":"Overloaded."}}`},
	}, func(c *caller, ending []string) {
		x := c.fail(gt.Request{}, sse(slices.Concat(written[c.Provider], ending)...))
		same(c, "status", x.Status, http.StatusOK)
		contains(c, "the stream", x.Body, "Prices ")
	})
}

func TestAStreamCutInsideACallEndsInAnEvent(t *testing.T) {
	each(t, scope{to: chat, modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		x := c.fail(readAndList, sse(delta(`"role":"assistant"`), piece(`"index":0,"id":"c1",`, "read", `{"path":"a`)))
		same(c, "status", x.Status, http.StatusOK)
	})
}

func TestAForbiddenRequestIsNotBlamedOnTheOperatorsKey(t *testing.T) {
	eachCase(t, scope{native: true, modes: whole}, map[string]string{
		"a region":   "Country, region, or territory not supported",
		"a model":    "Project `proj_1` does not have access to model `gpt-6-luna`",
		"moderation": "Your input was flagged for violence.",
	}, func(c *caller, message string) {
		x := c.fail(gt.Request{}, sim.Fails(http.StatusForbidden, message))
		same(c, "status", x.Status, http.StatusForbidden)
		same(c, "message", x.Error.Message, message)
	})
}
