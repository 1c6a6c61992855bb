package protocols

import (
	"fmt"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

func (c *caller) limit(tokens int) string {
	return fmt.Sprintf(`{%q:%d}`, spelled{"max_tokens", "max_tokens", "max_output_tokens"}.in(c.Surface), tokens)
}

func TestAToolIsStrictOnResponsesOnlyIfItAsked(t *testing.T) {
	each(t, scope{to: responses, translated: true, modes: whole}, func(c *caller) {
		turn := c.ask(withTako(gt.Request{Fields: spelled{
			chat:     `{"tools":[{"type":"function","function":{"name":"a"}},{"type":"function","function":{"name":"b","strict":true,"parameters":` + schema + `}}]}`,
			messages: `{"tools":[{"name":"a","input_schema":{"type":"object"}},{"name":"b","strict":true,"input_schema":` + schema + `}]}`,
		}.in(c.Surface)})).first()
		same(c, "strict", turn.Get("tools.#.strict").Raw, "[false,true,false]")
	})
}

func TestAToolWithNoSchemaIsOffered(t *testing.T) {
	eachCase(t, scope{from: chat, translated: true, modes: whole}, map[string]string{
		"absent": ``, "null": `,"parameters":null`, "empty": `,"parameters":{}`, "untyped": `,"parameters":{"properties":{}}`,
	}, func(c *caller, members string) {
		turn := c.ask(gt.Request{Fields: `{"tools":[{"type":"function","function":{"name":"now","description":null` + members + `}}]}`}).first()
		same(c, "tools", turn.ToolNames(), []string{"now"})
	})
}

func TestTheOutputLimitSuitsTheRouteOnEveryTurn(t *testing.T) {
	type row struct {
		model, field string
		asked, want  int
	}
	eachCase(t, scope{to: chat, modes: whole}, map[string]row{
		"an open model":        {"chat-model", "max_tokens", 777, 777},
		"Claude":               {"messages-model", "max_tokens", 777, 777},
		"Responses":            {"responses-model", "max_output_tokens", 777, 777},
		"a reasoning GPT":      {gpt6Chat, "max_completion_tokens", 777, 777},
		"Kimi":                 {kimiK3, "max_completion_tokens", 777, 777},
		"over a small cap":     {gpt4o, "max_completion_tokens", 32_000, 16_384},
		"over Claude's cap":    {haiku45, "max_tokens", 128_000, 64_000},
		"over a large GPT cap": {gpt6, "max_output_tokens", 200_000, 128_000},
	}, func(c *caller, tt row) {
		for _, turn := range c.ask(withTako(gt.Request{Model: tt.model, Fields: c.limit(tt.asked)}), searches, done).turns {
			same(c, tt.field, int(turn.Get(tt.field).Int()), tt.want)
		}
	})
}

func TestOllamaGetsTheOnlyLimitThatItReads(t *testing.T) {
	each(t, scope{from: chat, to: chat}, func(c *caller) {
		turn := c.ask(gt.Request{Model: ollama, Fields: `{"max_completion_tokens":777}`}).first()
		same(c, "max_tokens", turn.Get("max_tokens").Int(), 777)
	})
}

func TestAnyOutputLimitGoesWithThinking(t *testing.T) {
	eachCase(t, scope{from: []gt.Protocol{gt.Chat, gt.Responses}, translated: true, modes: whole}, map[string]int{
		"one token": 1, "below the smallest budget": 1000, "just above it": 1025, "large": 100_000,
	}, func(c *caller, limit int) {
		x := c.ask(withTako(gt.Request{Fields: merged(c.thinking(), c.limit(limit))}), thinksAndCalls("Search.", "tako_search", query), done)
		if got := int(x.last().MaxTokens); got == 0 || got > max(limit, 16) {
			c.Errorf("the limit is %d, and the client's was %d", got, limit)
		}
	})
}

func TestSamplingIsSentOrNamed(t *testing.T) {
	type row struct {
		model string
		sent  bool
	}
	eachCase(t, scope{to: chat, modes: whole}, map[string]row{
		"an open model": {"chat-model", true}, "an older Claude": {haiku45, true},
		"a newer Claude": {opus47, false}, "a reasoning GPT": {gpt6, false}, "Kimi": {kimiK3, false},
	}, func(c *caller, tt row) {
		x := c.ask(withTako(gt.Request{Model: tt.model, Fields: `{"temperature":0}`}), searches, done)
		if tt.sent {
			same(c, "temperature", x.last().Get("temperature").Raw, "0")
			same(c, "dropped", x.Dropped(), nil)
		} else {
			same(c, "dropped", x.Dropped(), []string{"temperature"})
		}
	})
}

func TestOpenAIsSamplingRangesSuitClaude(t *testing.T) {
	each(t, scope{to: messages, translated: true, modes: whole}, func(c *caller) {
		x := c.ask(gt.Request{Fields: `{"temperature":1.5,"top_p":0.9}`})
		same(c, "temperature", x.first().Get("temperature").Raw, "1")
		c.named(x, "top_p")
	})
}

func TestStopSequences(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Chat, gt.Messages}, translated: true, modes: whole}, func(c *caller) {
		names := spelled{chat: "stop", messages: "stop_sequences"}
		own := names.in(c.Surface)
		x := c.ask(gt.Request{Fields: `{"` + own + `":["END","STOP"]}`})
		if c.Provider == gt.Responses {
			c.named(x, own)
			return
		}
		same(c, "sequences", x.first().Get(names.in(c.Provider)).Raw, `["END","STOP"]`)

		// Chat takes four at most, and Anthropic none that is only white space.
		x = c.ask(gt.Request{Fields: `{"` + own + `":` + spelled{chat: `["END","\n"]`, messages: `["a","b","c","d","e"]`}.in(c.Surface) + `}`})
		c.named(x, spelled{chat: "stop[1]", messages: "stop_sequences[4]"}.in(c.Surface))
	})
}

func TestNullsAndEmptyListsAreAbsentFields(t *testing.T) {
	each(t, translatedWhole, func(c *caller) {
		body := `{"model":"` + gt.ModelOn(c.Provider) + `","stream":null,"temperature":null,"tool_choice":null,"tools":[],` + spelled{
			`"stop":null,"n":1,"max_tokens":null,"response_format":null,"user":null,"logprobs":false,"messages":[{"role":"user","name":null,"content":[{"type":"text","text":"Hi","cache_control":null}]},
				{"role":"assistant","content":"Hello.","refusal":null,"audio":null,"function_call":null,"tool_calls":null,"annotations":[]},{"role":"user","content":"More."}]}`,
			`"max_tokens":99,"system":null,"thinking":null,"metadata":{},"stop_sequences":[],"messages":[{"role":"user","content":[{"type":"text","text":"Hi","cache_control":null}]},
				{"role":"assistant","content":[{"type":"text","text":"Hello.","citations":null}]},{"role":"user","content":"More."}]}`,
			`"instructions":null,"reasoning":null,"previous_response_id":null,"include":[],"text":{"format":{"type":"text"}},"input":[{"role":"user","content":"Hi"},
				{"type":"message","id":"msg_1","status":"completed","role":"assistant","content":[{"type":"output_text","text":"Hello.","annotations":[],"logprobs":[]}]},{"role":"user","content":"More."}]}`,
		}.in(c.Surface)
		resp, turns := c.post(body, nil)
		same(c, "dropped", resp.OK().Dropped(), nil)
		same(c, "conversation", turns[0].Transcript(), []string{"user: Hi", "assistant: Hello.", "user: More."})
	})
}

func TestBetaFieldsStayWithTheirHeader(t *testing.T) {
	const betas = "context-management-2025-06-27,interleaved-thinking-2025-05-14"
	each(t, scope{from: messages}, func(c *caller) {
		r := gt.Request{
			Model: spelled{messages: fable51}.in(c.Provider), Header: []string{"anthropic-beta: " + betas},
			Fields: `{"context_management":{"edits":[{"type":"clear_tool_uses_20250919"}]}}`,
		}
		// Withdrawing the spent search makes the gateway add a beta of its own.
		r.Functions, r.ServerTools = []string{"read"}, []string{oneSearch}
		x := c.ask(r, thinksAndCalls("Search.", "tako_search", query), done)
		if c.Provider != gt.Messages {
			c.named(x, "context_management")
			return
		}
		for _, turn := range x.turns {
			same(c, "context_management", turn.Get("context_management.edits.0.type").Str, "clear_tool_uses_20250919")
			contains(c, "anthropic-beta", strings.Join(turn.Header.Values("Anthropic-Beta"), ","), betas)
		}
		contains(c, "anthropic-beta", strings.Join(x.last().Header.Values("Anthropic-Beta"), ","), "thinking-binding-controls")
	})
}

func TestAnUnknownFieldIsPassedOnOrNamed(t *testing.T) {
	each(t, scope{}, func(c *caller) {
		c.gw.Model.Lenient()
		x := c.ask(withTako(gt.Request{Fields: `{"tomorrow":{"on":true}}`}), searches, done)
		if c.Surface == c.Provider {
			same(c, "the field", x.last().Get("tomorrow").Raw, `{"on":true}`)
			same(c, "dropped", x.Dropped(), nil)
		} else {
			lacks(c, "the request", x.last().Body, "tomorrow")
			same(c, "dropped", x.Dropped(), []string{"tomorrow"})
		}
	})
}

func TestTheGatewaysCacheMarkerNeverBreaksARequest(t *testing.T) {
	const short, long = `,"cache_control":{"type":"ephemeral"}`, `,"cache_control":{"type":"ephemeral","ttl":"1h"}`
	type row struct {
		tool, system, early, last string
		want                      int // markers on the turn after a search
	}
	eachCase(t, scope{from: []gt.Protocol{gt.Chat, gt.Messages}, to: messages, modes: whole}, map[string]row{
		"none":            {want: 1},
		"three":           {"", short, short, short, 4},
		"four":            {short, short, short, short, 4},
		"four, not last":  {long, long, short + `},{"type":"text","text":"Two."` + short, "", 4},
		"an hour at last": {long, "", "", long, 3},
	}, func(c *caller, tt row) {
		text := func(words, marker string) string { return `[{"type":"text","text":"` + words + `"` + marker + `}]` }
		rest := `{"role":"user","content":` + text("Hi", tt.early) + `},{"role":"assistant","content":"Hello."},{"role":"user","content":` + text("More.", tt.last) + `}]}`
		x := c.ask(withTako(gt.Request{Fields: spelled{
			chat:     `{"tools":[{"type":"function","function":{"name":"a"}` + tt.tool + `}],"messages":[{"role":"system","content":` + text("Be brief.", tt.system) + `},` + rest,
			messages: `{"tools":[{"name":"a","input_schema":{"type":"object"}` + tt.tool + `}],"system":` + text("Be brief.", tt.system) + `,"messages":[` + rest,
		}.in(c.Surface)}), searches, searches, done)
		same(c, "markers", x.last().CacheMarkers, tt.want)
	})
}

func TestMarkersInResultsAndAtTheTopLevelAreCounted(t *testing.T) {
	const marker = `"cache_control":{"type":"ephemeral"}`
	const marked = `{"type":"text","text":"A",` + marker + `}`
	eachCase(t, scope{from: messages, to: messages, modes: whole}, map[string]string{
		"in a result": `{"system":[` + marked + `,` + marked + `,` + marked + `],"messages":[{"role":"user","content":"Hi"},
			{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"read","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[` + marked + `]}]}]}`,
		"at the top level": `{"system":[` + marked + `,` + marked + `,` + marked + `],` + marker + `}`,
	}, func(c *caller, fields string) {
		same(c, "markers", c.ask(withTako(gt.Request{Functions: []string{"read"}, Fields: fields}), searches, done).last().CacheMarkers, 4)
	})
}

func TestToolsAndSchemasKeepTheirOrder(t *testing.T) {
	const ordered = `{"type":"object","properties":{"zebra":{"type":"string"},"apple":{"maximum":12345678901234567890,"type":"integer"}},"additionalProperties":false}`
	each(t, scope{modes: whole}, func(c *caller) {
		tool := func(name string) string {
			return fmt.Sprintf(spelled{
				`{"type":"function","function":{"name":%q,"parameters":%s}}`, `{"name":%q,"input_schema":%s}`, `{"type":"function","name":%q,"parameters":%s}`,
			}.in(c.Surface), name, ordered)
		}
		body := merged(`{"model":"`+gt.ModelOn(c.Provider)+`","tools":[`+tool("z")+","+tool("a")+`]}`, c.limit(99), c.history(exchanged("c1", "z", `{"z":1,"a":12345678901234567890}`, "A")), spelled{
			`{"response_format":{"type":"json_schema","json_schema":{"name":"n","schema":` + ordered + `}}}`,
			`{"output_config":{"format":{"type":"json_schema","schema":` + ordered + `}}}`,
			`{"text":{"format":{"type":"json_schema","name":"n","schema":` + ordered + `}}}`,
		}.in(c.Surface))
		_, turns := c.post(body, []string{takoOn}, searches, done)
		_, again := c.post(body, []string{takoOn})
		same(c, "the same request again", string(again[0].Body), string(turns[0].Body))
		for _, turn := range turns {
			same(c, "tools", turn.ToolNames(), []string{"z", "a", "tako_search"})
			same(c, "a tool's schema", turn.Tools[0].Schema, ordered)
			same(c, "the answer's schema", turn.Schema, ordered)
			same(c, "arguments", turn.Calls()[0], sim.ToolCall{ID: "c1", Name: "z", Arguments: `{"z":1,"a":12345678901234567890}`})
		}
	})
}

func TestTheBillingLineGoesOnlyToAnthropic(t *testing.T) {
	const line = "x-anthropic-billing-header: cc_version=2.1.328.a1b; cc_entrypoint=cli;"
	eachCase(t, scope{from: messages, modes: whole}, map[string]string{
		"a block":        `[{"type":"text","text":"` + line + `"},{"type":"text","text":"Be brief."}]`,
		"the first line": `"` + line + `\nBe brief."`,
	}, func(c *caller, system string) {
		turn := c.ask(gt.Request{Fields: `{"system":` + system + `}`}).first()
		same(c, "system prompt", turn.System, spelled{messages: line + "\n"}.in(c.Provider)+"Be brief.")
	})
}

func TestNullMembersOfAPartDoNotHideItsContent(t *testing.T) {
	content := spelled{
		chat:      `{"type":"text","text":"Hi","refusal":null,"image_url":null},{"type":"image_url","image_url":{"url":"` + pngURL + `"},"text":null}`,
		responses: `{"type":"input_text","text":"Hi","refusal":null,"image_url":null},{"type":"input_image","image_url":"` + pngURL + `","text":null}`,
	}
	each(t, scope{from: []gt.Protocol{gt.Chat, gt.Responses}, translated: true, modes: whole}, func(c *caller) {
		turn := c.ask(gt.Request{Fields: c.conversation(everywhere(`{"role":"user","content":[` + content.in(c.Surface) + `]}`))}).first()
		contains(c, "the request", turn.Body, `"Hi"`)
		same(c, "images", len(turn.Images()), 1)
	})
}

func TestMaxCompletionTokensWinsOverMaxTokens(t *testing.T) {
	eachCase(t, scope{from: chat, modes: whole}, map[string]string{
		"first": `"max_completion_tokens":100,"max_tokens":4000`,
		"last":  `"max_tokens":4000,"max_completion_tokens":100`,
	}, func(c *caller, limits string) {
		c.mayBeRefused = c.Provider == gt.Chat // OpenAI takes only one of the two
		_, turns := c.post(`{"model":"`+gt.ModelOn(c.Provider)+`","messages":[{"role":"user","content":"Hi"}],`+limits+`}`, nil)
		field := spelled{"max_completion_tokens", "max_tokens", "max_output_tokens"}.in(c.Provider)
		same(c, field, turns[0].Get(field).Int(), 100)
	})
}
