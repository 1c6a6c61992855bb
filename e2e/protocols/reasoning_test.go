package protocols

import (
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

const oneSearch = `{"type":"tako:search","parameters":{"max_uses":1}}`

func thinksAndCalls(thought, name, arguments string) sim.Step {
	return sim.Answers(sim.Reasoning(thought), sim.Call(name, arguments))
}

func texts(thoughts []sim.Thought) (list []string) {
	for _, thought := range thoughts {
		list = append(list, thought.Text)
	}
	return list
}

func TestThinkingAndRedactedThinkingGoBackInOrder(t *testing.T) {
	turn := func(name, arguments string) sim.Step {
		return sim.Answers(sim.Reasoning("First."), sim.Redacted(), sim.Reasoning("Second."), sim.Call(name, arguments))
	}
	want := []string{"First.", "", "Second."}
	each(t, scope{to: messages, modes: allModes}, func(c *caller) {
		r := gt.Request{Functions: []string{"read"}, Fields: c.thinking()}
		same(c, "in the loop", texts(c.ask(withTako(r), turn("tako_search", query), done).last().Thoughts()), want)

		next := c.ask(c.then(r, c.ask(r, turn("read", "{}")), "A")).first()
		same(c, "through the client", texts(next.Thoughts()), want)
		same(c, "thinking", next.Thinking, "enabled")
	})
}

func TestOpenRoutersReasoningDetailsGoBackUnchanged(t *testing.T) {
	each(t, scope{to: chat, modes: allModes}, func(c *caller) {
		r := withTako(gt.Request{Model: routed, Functions: []string{"read"}})
		x := c.ask(r, sim.Answers(sim.Reasoning("Search it now."), sim.Redacted(), sim.Call("tako_search", query)), thinksAndCalls("Read it now.", "read", "{}"))
		same(c, "in the loop", texts(x.last().Thoughts()), []string{"Search it now.", ""})

		thoughts := c.ask(c.then(r, x, "A")).first().Thoughts()
		if len(thoughts) == 0 || thoughts[len(thoughts)-1].Opaque == "" {
			c.Errorf("the model got back %+v, want its signed reasoning", thoughts)
		}
	})
}

func TestOpaqueReasoningGoesOnlyToItsIssuer(t *testing.T) {
	models := []string{"messages-model", "responses-model", gemini, deepSeek, routed, gpt4o}
	switches := map[string][2]string{}
	for _, first := range models[:5] {
		for _, second := range models {
			if first != second {
				switches[strings.ReplaceAll(first+" then "+second, "/", ":")] = [2]string{first, second}
			}
		}
	}
	eachCase(t, scope{to: chat, modes: whole}, switches, func(c *caller, pair [2]string) {
		r := gt.Request{Model: pair[0], Functions: []string{"read"}}
		r = c.then(r, c.ask(r, thinksAndCalls("Read it.", "read", "{}")), "A")
		r.Model = pair[1]
		x := c.ask(r)
		same(c, "conversation", x.first().Transcript(), []string{question, "call: read {}", "result: A"})
		lacks(c, "the request", x.first().Body, "tg1.")
		for _, thought := range x.first().Thoughts() {
			if thought.Opaque != "" && thought.Opaque != "skip_thought_signature_validator" {
				c.Errorf("another vendor's opaque reasoning was sent: %s", x.first().Body)
			}
		}
		if len(x.first().Thoughts()) == 0 && len(x.Dropped()) == 0 {
			c.Error("the reasoning was left out, and not named")
		}
	})
}

func TestUnsignedThinkingIsKeptFromClaudeAndNamed(t *testing.T) {
	each(t, scope{to: messages}, func(c *caller) {
		x := c.ask(gt.Request{Fields: c.history(spelled{
			`{"role":"assistant","content":"Hello.","reasoning_content":"Greet."}`,
			`{"role":"assistant","content":[{"type":"thinking","thinking":"Greet.","signature":""},{"type":"text","text":"Hello."}]}`,
			`{"type":"reasoning","summary":[{"type":"summary_text","text":"Greet."}]},{"role":"assistant","content":"Hello."}`,
		}, everywhere(`{"role":"user","content":"More."}`))})
		same(c, "thoughts", x.first().Thoughts(), nil)
		same(c, "conversation", x.first().Transcript(), []string{"user: Hi", "assistant: Hello.", "user: More."})
		c.named(x, spelled{"messages[*].reasoning_content", "messages[1].content[0].thinking", "input[1].reasoning"}.in(c.Surface))
	})
}

// Only the provider can tell a made-up signature from a real one.
func TestReasoningThatItsProviderRefusesIsLeftOutAndNamed(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Messages, gt.Responses}, native: true}, func(c *caller) {
		c.mayBeRefused = true
		r := gt.Request{Fields: c.history(spelled{
			messages:  `{"role":"assistant","content":[{"type":"thinking","thinking":"Greet.","signature":"bWFkZSB1cA=="},{"type":"text","text":"Hello."}]}`,
			responses: `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"bWFkZSB1cA=="},{"role":"assistant","content":"Hello."}`,
		}, everywhere(`{"role":"user","content":"More."}`))}
		for _, r := range []gt.Request{r, withTako(r)} {
			x := c.ask(r)
			same(c, "thoughts", x.last().Thoughts(), nil)
			c.named(x, spelled{messages: "messages[1].content[0].thinking", responses: "input[1].reasoning"}.in(c.Surface))
		}
	})
}

func TestBoundThinkingSurvivesWhatTheGatewayChanges(t *testing.T) {
	search, read := thinksAndCalls("Search.", "tako_search", query), thinksAndCalls("Read.", "read", "{}")
	base := gt.Request{Model: fable51, Functions: []string{"read"}}
	eachCase(t, scope{to: messages, modes: allModes}, map[string]func(*caller){
		"spent tools are withdrawn": func(c *caller) {
			r := base
			r.ServerTools = []string{oneSearch}
			x := c.ask(r, search, read)
			same(c, "tools", x.last().ToolNames(), []string{"read"})
			c.ask(c.then(r, x, "A"))
		},
		"the tool is turned off after a search": func(c *caller) {
			c.ask(c.then(base, c.ask(withTako(base), search, read), "A"))
		},
		"the tool is turned on": func(c *caller) {
			c.ask(withTako(c.then(base, c.ask(base, read), "A")))
		},
		"a forced choice was put in words": func(c *caller) {
			forced := base
			forced.Choice = "read"
			r := c.then(base, c.ask(forced, read), "A")
			// A relayed request goes untouched at first, and then without the thinking that was refused.
			c.mayBeRefused = c.Surface == gt.Messages
			if x := c.ask(r); c.mayBeRefused {
				c.named(x, "messages[1].content[0].thinking")
			}
		},
		"nothing": func(c *caller) {
			same(c, "thoughts", texts(c.ask(c.then(base, c.ask(base, read), "A")).first().Thoughts()), []string{"Read."})
		},
	}, func(c *caller, play func(*caller)) { play(c) })
}

func TestReasoningTextGoesBackUnderTheRoutesName(t *testing.T) {
	type row struct{ model, field string }
	eachCase(t, scope{to: chat, modes: allModes}, map[string]row{
		"DeepSeek": {deepSeek, "reasoning_content"}, "Kimi": {kimiK3, "reasoning_content"}, "GLM": {glm, "reasoning_content"}, "vLLM": {vllm, "reasoning"},
	}, func(c *caller, tt row) {
		r := gt.Request{Model: tt.model, Functions: []string{"read"}}
		x := c.ask(withTako(r), thinksAndCalls("Search.", "tako_search", query), done)
		same(c, "in the loop", x.last().Get("messages.1."+tt.field).Str, "Search.")

		x = c.ask(c.then(r, c.ask(r, thinksAndCalls("Read.", "read", "{}")), "A"))
		same(c, "through the client", x.first().Get("messages.1."+tt.field).Str, "Read.")
	})
}

func TestReasoningIsReadUnderEitherName(t *testing.T) {
	eachCase(t, scope{to: chat, modes: streams}, map[string]string{
		"reasoning": `"reasoning":"Search."`, "both": `"reasoning":"Search.","reasoning_content":"Search."`, "one is blank": `"reasoning_content":"","reasoning":"Search."`,
	}, func(c *caller, members string) {
		turn := sse(delta(members), piece(`"index":0,"id":"c1",`, "tako_search", query), finish("tool_calls"), "[DONE]")
		x := c.ask(withTako(gt.Request{Model: deepSeek}), turn, done)
		same(c, "reasoning_content", x.last().Get("messages.1.reasoning_content").Str, "Search.")
	})
}

func TestLostReasoningIsSentAsEmpty(t *testing.T) {
	each(t, scope{to: chat}, func(c *caller) {
		x := c.ask(withTako(gt.Request{Model: deepSeek, Functions: []string{"read"}, Fields: c.history(exchanged("c1", "read", "{}", "A"))}), searches, done)
		same(c, "reasoning_content", x.last().Get(`messages.#(role=="assistant")#.reasoning_content`).Raw, `["",""]`)
	})
}

func TestGeminisSignatureStaysOnItsCall(t *testing.T) {
	const signatures, placeholder = `messages.#(role=="assistant")#.tool_calls.0.extra_content.google.thought_signature`, "skip_thought_signature_validator"
	each(t, scope{to: chat, modes: allModes}, func(c *caller) {
		r := withTako(gt.Request{Model: gemini, Functions: []string{"read", "list"}})
		x := c.ask(r, searches, sim.Answers(sim.Text("Reading."), sim.Call("read", "{}"), sim.Call("list", "{}")))
		lacks(c, "the loop's turn", x.last().Get(signatures).Raw, placeholder)
		lacks(c, "the next request", c.ask(c.then(r, x, "A", "B")).first().Get(signatures).Raw, placeholder)

		lost := c.ask(gt.Request{Model: gemini, Functions: []string{"read"}, Fields: c.history(exchanged("c1", "read", "{}", "A"))})
		same(c, "a lost signature", lost.first().Get(signatures).Raw, `["`+placeholder+`"]`)
	})
}

func TestUnstoredReasoningGoesBackEncrypted(t *testing.T) {
	each(t, scope{to: responses, modes: allModes}, func(c *caller) {
		x := c.ask(withTako(gt.Request{}), thinksAndCalls("Search.", "tako_search", query), done)
		same(c, "store", x.last().Get("store").Raw, "false")
		if thoughts := x.last().Thoughts(); len(thoughts) != 1 || thoughts[0].Opaque == "" {
			c.Errorf("the model got back %+v, want its encrypted reasoning", thoughts)
		}
	})
}

func TestUnstoredReasoningWithNoContentIsLeftOut(t *testing.T) {
	each(t, scope{from: responses, to: responses}, func(c *caller) {
		r := gt.Request{Functions: []string{"read"}, Fields: merged(`{"store":false}`,
			c.history(everywhere(`{"type":"reasoning","id":"rs_1","summary":[]}`), exchanged("c1", "read", "{}", "A")))}
		x := c.ask(r)
		same(c, "thoughts", x.first().Thoughts(), nil)
		c.named(x, "input[1].reasoning")

		bare := jsonReply(200, `{"id":"resp_1","status":"completed","output":[{"type":"reasoning","id":"rs_2","summary":[]},
			{"type":"message","id":"msg_1","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Searching."}]},
			{"type":"function_call","id":"fc_1","call_id":"c1","name":"tako_search","arguments":"{\"query\":\"CPI\"}"}]}`)
		turn := c.ask(withTako(gt.Request{}), bare, done).last()
		same(c, "thoughts in the loop", turn.Thoughts(), nil)
		same(c, "phase", turn.Get(`input.#(role=="assistant").phase`).Str, "commentary")
	})
}

func TestAForcedToolSuitsEachModel(t *testing.T) {
	type row struct {
		model  string
		thinks bool
		want   string
	}
	eachCase(t, scope{to: chat, modes: whole}, map[string]row{
		"Claude with a budget":    {haiku45, true, "auto"},
		"Claude without thinking": {haiku45, false, "tako_search"},
		"Claude with adaptive":    {opus47, true, "tako_search"},
		"the newest Claude":       {sonnet55, false, "auto"},
		"DeepSeek":                {deepSeek, false, "auto"},
		"Kimi K2":                 {kimiK2, false, "auto"},
		"Kimi K3":                 {kimiK3, false, "required"},
		"GLM":                     {glm, false, "auto"},
		"GPT":                     {gpt6, true, "tako_search"},
	}, func(c *caller, tt row) {
		r := withTako(gt.Request{Model: tt.model, Choice: "tako:search"})
		if tt.thinks {
			r.Fields = c.thinking()
		}
		x := c.ask(r, thinksAndCalls("Search.", "tako_search", query), done)
		same(c, "tool_choice", x.first().Choice, tt.want)
		same(c, "tool_choice is named", slices.Contains(x.Dropped(), "tool_choice"), tt.want == "auto")
		if tt.want == "auto" {
			contains(c, "the prompt", strings.Join(x.first().Transcript(), "\n"), "tako_search")
		}
	})
}

func TestThinkingTakesTheFormThatEachModelKnows(t *testing.T) {
	type row struct{ model, thinking string }
	eachCase(t, scope{to: chat, modes: whole}, map[string]row{
		"a budget": {haiku45, "enabled"}, "adaptive": {opus47, "adaptive"}, "always on": {fable51, "adaptive"},
		"an effort": {gpt6, ""}, "an effort on chat": {deepSeek, ""},
	}, func(c *caller, tt row) {
		turn := c.ask(gt.Request{Model: tt.model, Fields: c.thinking()}).first()
		same(c, "thinking", turn.Thinking, tt.thinking)
		if tt.thinking != "enabled" && turn.Effort == "" {
			c.Errorf("no effort was sent: %s", turn.Body)
		}
	})
}

func TestThinkingThatIsTurnedOffStaysOffOrIsNamed(t *testing.T) {
	off := spelled{`{"reasoning_effort":"none"}`, `{"thinking":{"type":"disabled"}}`, `{"reasoning":{"effort":"none"}}`}
	eachCase(t, scope{to: chat, modes: whole}, map[string]string{
		"Haiku 4.5": haiku45, "Haiku 5.5": haiku55, "Sonnet 5.5": sonnet55, "GPT-6": "responses-model", "DeepSeek": deepSeek, "Kimi": kimiK2,
	}, func(c *caller, model string) {
		r := gt.Request{Model: model, Fields: off.in(c.Surface)}
		for _, r := range []gt.Request{r, withTako(r)} {
			x := c.ask(r)
			if turn := x.first(); turn.Effort != "none" && turn.Thinking != "disabled" {
				c.named(x, spelled{"reasoning_effort", "thinking", "reasoning.effort"}.in(c.Surface))
			}
		}
	})
}

func TestToolsWithReasoningGoToResponsesWhereChatRefusesThem(t *testing.T) {
	each(t, scope{from: chat, to: chat}, func(c *caller) {
		r := withTako(gt.Request{Model: gpt6, Fields: c.thinking()})
		x := c.ask(r, searches, done)
		same(c, "protocol", x.last().Protocol, gt.Responses)
		same(c, "effort", x.last().Effort, "high")

		r.Model = gpt6Chat
		x = c.ask(r, searches, done)
		same(c, "effort where there is only chat", x.last().Effort, "none")
		c.named(x, "reasoning_effort")
	})
}

func TestABudgetIsDroppedForATurnWhoseThinkingIsGone(t *testing.T) {
	each(t, scope{to: messages, translated: true}, func(c *caller) {
		x := c.ask(gt.Request{Model: haiku45, Functions: []string{"read"}, Fields: merged(c.thinking(), c.history(exchanged("c1", "read", "{}", "A")))})
		c.named(x, spelled{chat: "reasoning_effort", responses: "reasoning.effort"}.in(c.Surface))
	})
}

func TestDeepSeekGetsTheFieldOnEveryEarlierTurnWhenThereAreTools(t *testing.T) {
	each(t, scope{to: chat, modes: whole}, func(c *caller) {
		x := c.ask(withTako(gt.Request{Model: deepSeek, Fields: c.history(everywhere(`{"role":"assistant","content":"Hello."},{"role":"user","content":"More."}`))}))
		same(c, "reasoning_content", x.first().Get("messages.1.reasoning_content").Raw, `""`)
	})
}

func TestThinkingThatAnUnknownModelIsNotToldOfIsNamed(t *testing.T) {
	eachCase(t, scope{from: messages, to: chat, modes: whole}, map[string]string{
		"adaptive": `{"thinking":{"type":"adaptive"}}`,
		"disabled": `{"thinking":{"type":"disabled"}}`,
	}, func(c *caller, fields string) {
		if x := c.ask(gt.Request{Fields: fields}); x.first().Effort == "" {
			c.named(x, "thinking")
		}
	})
}

func TestAReasoningDetailInManyPiecesIsJoined(t *testing.T) {
	const pieces = 2000
	detail := func(members string) string {
		return delta(`"reasoning_details":[{"type":"reasoning.text","index":0,` + members + `}]`)
	}
	events := append(slices.Repeat([]string{detail(`"text":"Hm\n"`)}, pieces), detail(`"signature":"abc"`), delta(`"content":"Done."`), finish("stop"))
	each(t, scope{from: chat, to: chat, modes: whole}, func(c *caller) {
		details := c.ask(withTako(gt.Request{}), sse(events...)).Get("choices.0.message.reasoning_details").Array()
		if len(details) != 1 || details[0].Get("text").Str != strings.Repeat("Hm\n", pieces) || details[0].Get("signature").Str != "abc" {
			c.Errorf("the details are %.200v, want one with all the text and its signature", details)
		}
	})
}
