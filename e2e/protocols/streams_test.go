package protocols

import (
	"bytes"
	"encoding/json"
	"runtime"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

// The fold of every stream checks that each block or item is opened, filled and closed in order.
func TestTextAndThinkingMayAlternate(t *testing.T) {
	each(t, scope{modes: allModes}, func(c *caller) {
		turn := sim.Answers(sim.Text("One. "), sim.Reasoning("Hm."), sim.Text("Two. "), sim.Call("read", "{}"), sim.Text("Three."), sim.Call("list", "{}"))
		x := c.ask(c.unrelayed(readAndList), turn)
		same(c, "words", strings.Fields(x.Text), []string{"One.", "Two.", "Three."})
		same(c, "reasoning", x.Reasoning, "Hm.")
		same(c, "calls", calls(x.Calls), []string{"read {}", "list {}"})
	})
}

func TestAProviderMayIgnoreWhetherToStream(t *testing.T) {
	wholeReply := spelled{
		`{"id":"1","choices":[{"index":0,"finish_reason":"tool_calls","message":{"role":"assistant","content":"Reading.","tool_calls":[{"id":"c1","type":"function","function":{"name":"read","arguments":"{}"}}]}}]}`,
		`{"id":"1","type":"message","role":"assistant","stop_reason":"tool_use","content":[{"type":"text","text":"Reading."},{"type":"tool_use","id":"c1","name":"read","input":{}}]}`,
		`{"id":"1","status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Reading."}]},{"type":"function_call","call_id":"c1","name":"read","arguments":"{}"}]}`,
	}
	streamedReply := map[gt.Protocol]sim.Step{
		gt.Chat: sse(delta(`"content":"Reading."`), piece(`"index":0,"id":"c1",`, "read", "{}"), finish("tool_calls"), "[DONE]"),
		gt.Messages: sse(`{"type":"message_start","message":{}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Reading."}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c1","name":"read","input":{}}}`, `{"type":"message_stop"}`),
		gt.Responses: sse(`{"type":"response.completed","response":` + wholeReply.responses + `}`),
	}
	each(t, scope{}, func(c *caller) {
		reply := jsonReply(200, wholeReply.in(c.Provider))
		if c.Mode == gt.Whole {
			reply = streamedReply[c.Provider]
		}
		x := c.ask(readAndList, reply)
		same(c, "streamed", x.Streamed(), c.Mode != gt.Whole)
		same(c, "text", x.Text, "Reading.")
		same(c, "calls", calls(x.Calls), []string{"read {}"})
	})
}

func TestEveryFramingOfAStreamIsRead(t *testing.T) {
	first, second, end := delta(`"role":"assistant","content":"Prices "`), delta(`"content":"rose."`), finish("stop")
	usual := "data: " + first + "\n\ndata: " + second + "\n\ndata: " + end + "\n\n"
	eachCase(t, scope{to: chat, modes: []gt.Mode{gt.Streamed}}, map[string]string{
		"no [DONE]":          usual,
		"no last blank line": strings.TrimRight(usual, "\n"),
		"CRLF":               strings.ReplaceAll(usual, "\n", "\r\n"),
		"no space":           strings.ReplaceAll(usual, "data: ", "data:"),
		"a byte order mark":  "\uFEFF" + usual,
		"comments":           ": OPENROUTER PROCESSING\n\n\n\n" + strings.ReplaceAll(usual, "\n\n", "\n\n: waiting\n\n"),
		"ids and names":      strings.ReplaceAll(usual, "data: ", "id: 1\nevent: message\ndata: "),
		"data over lines":    strings.ReplaceAll(usual, `"choices"`, "\ndata: \"choices\""),
		"spaced JSON":        strings.NewReplacer(`":`, `" : `, `,"`, `, "`).Replace(usual),
		"null members":       strings.ReplaceAll(usual, `"choices"`, `"error":null,"usage":null,"choices"`),
		"a filter's preface": `data: {"id":"","object":"chat.completion.chunk","choices":[],"prompt_filter_results":[{"prompt_index":0}]}` + "\n\n" + usual,
		"no finish reason":   "data: " + first + "\n\ndata: " + second + "\n\ndata: [DONE]\n\n",
		"words with the end": "data: " + first + "\n\ndata: " + strings.Replace(second, "null", `"stop"`, 1) + "\n\n",
		"a blank reason":     strings.ReplaceAll(usual, `"finish_reason":null`, `"finish_reason":""`),
	}, func(c *caller, body string) {
		x := c.ask(gt.Request{}, sim.Raw(200, "text/event-stream; charset=utf-8", body))
		same(c, "text", x.Text, "Prices rose.")
		same(c, "stop", x.Stop, sim.StopEnd)
	})
}

func TestAWholeReplyMayFollowBlankLines(t *testing.T) {
	each(t, scope{to: chat, modes: whole}, func(c *caller) {
		reply := "\n\n\n" + `{"id":"1","object":"chat.completion","choices":[{"index":0,"finish_reason":"stop","message":{"role":"assistant","content":"Done."}}]}`
		same(c, "text", c.ask(gt.Request{}, jsonReply(200, reply)).Text, "Done.")
	})
}

func TestTokensThatLookLikeFieldsAreText(t *testing.T) {
	tokens := []string{`delta`, `error`, `usage`, `choices`, `\"delta\":{\"content\":\"x\"}`, `\"finish_reason\":\"stop\"`, `[DONE]`, `\\`}
	chunks := []string{delta(`"role":"assistant"`)}
	for _, token := range tokens {
		chunks = append(chunks, chunk(`"choices":[{"index":0,"logprobs":{"content":[{"token":"`+token+`"}]},"delta":{"content":"`+token+`"},"finish_reason":null}]`))
	}
	each(t, scope{to: chat, modes: streams}, func(c *caller) {
		x := c.ask(gt.Request{}, sse(append(chunks, finish("length"), "[DONE]")...))
		same(c, "text", x.Text, `deltaerrorusagechoices"delta":{"content":"x"}"finish_reason":"stop"[DONE]\`)
		same(c, "stop", x.Stop, sim.StopLength)
	})
}

func TestACharacterSplitBetweenPiecesOfACallIsWhole(t *testing.T) {
	each(t, scope{to: chat, modes: streams}, func(c *caller) {
		x := c.ask(c.unrelayed(readAndList), sse(
			delta(`"tool_calls":[{"index":0,"id":"c1","function":{"name":"read","arguments":"{\"a\":\"\ud83d"}}]`),
			delta(`"tool_calls":[{"index":0,"function":{"arguments":"\ude00\"}"}}]`), finish("tool_calls")))
		same(c, "calls", calls(x.Calls), []string{`read {"a":"😀"}`})
	})
}

func TestARefusalIsShown(t *testing.T) {
	each(t, scope{to: []gt.Protocol{gt.Chat, gt.Responses}, translated: true}, func(c *caller) {
		x := c.ask(gt.Request{}, jsonReply(200, spelled{
			chat:      `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":null,"refusal":"I cannot."}}]}`,
			responses: `{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"refusal","refusal":"I cannot."}]}]}`,
		}.in(c.Provider)))
		contains(c, "the answer", x.JSON.Raw, "I cannot.")
	})
}

func TestAPlainRequestStreamsTokenByToken(t *testing.T) {
	each(t, scope{modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		gate := make(chan struct{})
		c.play([]sim.Step{sim.Answers(sim.Text("Prices "), sim.Gate(gate), sim.Text("rose."))}, func() {
			stream := c.client.Open(c.Request(gt.Request{}))
			stream.Until("Prices")
			close(gate)
			same(c, "text", stream.Rest().Answer().Text, "Prices rose.")
		})
	})
}

// It counts goroutines, so it runs alone.
func TestAbandonedStreamsLeaveNothingBehind(t *testing.T) {
	const rounds = 4
	gw := start(t)
	before := runtime.NumGoroutine()
	scope{modes: streams}.run(t, gw, func(c *caller) {
		r := c.Request(gt.Request{})
		if c.Mode == gt.Live {
			r = withTako(r)
		}
		for _, turn := range c.play([]sim.Step{sim.Answers(sim.Text("Prices "), sim.Hang())}, func() {
			for range rounds {
				stream := c.client.Open(r)
				stream.Until("Prices")
				stream.Close()
			}
		}) {
			same(c, "the model's request is canceled", turn.Canceled(), true)
		}
	})
	// Fewer than one pairing would leave, if each of its streams kept a single goroutine.
	gt.Eventually(t, "the goroutines to end", func() bool { return runtime.NumGoroutine() < before+rounds })
}

func indented(text string) string {
	var b bytes.Buffer
	if err := json.Indent(&b, []byte(text), "", "  "); err != nil {
		panic(err)
	}
	return b.String()
}

func TestLineBreaksInARequestsJSONDoNotBreakAStream(t *testing.T) {
	each(t, scope{modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		body := indented(c.Request(gt.Request{Functions: []string{"read"}, Fields: `{"metadata":{"user_id":"ann"}}`}).Body())
		for _, header := range [][]string{nil, {takoOn}} {
			resp, _ := c.post(body, header)
			same(c, "text", resp.Answer().Text, "Done.")
		}
	})
}

func TestLineBreaksInAModelsJSONDoNotBreakAStream(t *testing.T) {
	reply := spelled{
		`{"choices":[{"finish_reason":"tool_calls","message":{"reasoning_details":[{"type":"reasoning.encrypted","data":"a"}],
			"tool_calls":[{"id":"c1","extra_content":{"a":1},"function":{"name":"read","arguments":"{}"}}]}}]}`,
		`{"stop_reason":"tool_use","stop_details":{"a":1},"content":[{"type":"redacted_thinking","data":"a"},{"type":"tool_use","id":"c1","name":"read","input":{"a":1}}]}`,
		`{"status":"completed","output":[{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"a"},{"type":"function_call","call_id":"c1","name":"read","arguments":"{}"}]}`,
	}
	each(t, scope{modes: streams}, func(c *caller) {
		x := c.ask(withTako(readAndList), sim.Calls("tako_search", indented(query)), jsonReply(200, indented(reply.in(c.Provider))))
		same(c, "calls", len(x.Calls), 1)
		if c.Surface == gt.Responses && c.Provider != gt.Responses {
			x = c.ask(gt.Request{Fields: `{"tools":[` + toolSearch + `]}`}, sim.Calls("tool_search", indented(query)))
			same(c, "the query", x.Get("output.0.arguments.query").Str, "US CPI")
		}
	})
}
