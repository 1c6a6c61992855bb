package protocols

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

var translatedWhole = scope{translated: true, modes: whole}

func TestResultsFollowTheirCallsAtOnce(t *testing.T) {
	each(t, translatedWhole, func(c *caller) {
		turn := c.ask(gt.Request{Functions: []string{"read", "list"}, Fields: c.history(spelled{
			`{"role":"assistant","content":"Looking."},
			{"role":"assistant","tool_calls":[{"id":"c1","type":"function","function":{"name":"read","arguments":"{}"}},{"id":"c2","type":"function","function":{"name":"list","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"c2","content":"B"},{"role":"user","content":"Hurry."},{"role":"tool","tool_call_id":"c1","content":"A"}`,
			`{"role":"assistant","content":[{"type":"text","text":"Looking."},{"type":"tool_use","id":"c1","name":"read","input":{}},{"type":"tool_use","id":"c2","name":"list","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c2","content":"B"},{"type":"text","text":"Hurry."}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":"A"}]}`,
			`{"type":"function_call","call_id":"c1","name":"read","arguments":"{}"},{"role":"assistant","content":"Looking."},{"type":"function_call","call_id":"c2","name":"list","arguments":"{}"},
			{"type":"function_call_output","call_id":"c2","output":"B"},{"role":"user","content":"Hurry."},{"type":"function_call_output","call_id":"c1","output":"A"}`,
		})}).first()
		same(c, "conversation", turn.Transcript(), []string{"user: Hi", "assistant: Looking.", "call: read {}", "call: list {}", "result: A", "result: B", "user: Hurry."})
		same(c, "roles", turn.Get("messages.#.role").Raw, spelled{chat: `["user","assistant","tool","tool","user"]`, messages: `["user","assistant","user"]`}.in(c.Provider))
	})
}

func TestAHistoryWithHalfAnExchangeIsServed(t *testing.T) {
	more := everywhere(`{"role":"user","content":"More."}`)
	eachCase(t, translatedWhole, map[string]int{"a call with no result": 0, "a result with no call": 1}, func(c *caller, half int) {
		kept := strings.Split(exchanged("c1", "read", "{}", "In the file.").in(c.Surface), ",\n")[half]
		turn := c.ask(gt.Request{Functions: []string{"read"}, Fields: c.history(everywhere(kept), more)}).first()
		contains(c, "the conversation", strings.Join(turn.Transcript(), "\n"), []string{"call: read {}", "In the file."}[half])
	})
}

func TestNoBlankTextIsSent(t *testing.T) {
	each(t, translatedWhole, func(c *caller) {
		fields := c.history(everywhere(`{"role":"assistant","content":" \n"},{"role":"user","content":""},{"role":"user","content":"\u00a0"}`), exchanged("c1", "read", "{}", ""))
		turn := c.ask(gt.Request{Functions: []string{"read"}, Fields: merged(fields, spelled{"", `{"system":" "}`, `{"instructions":"\n"}`}.in(c.Surface))}).first()
		if c.Provider == gt.Messages {
			same(c, "conversation", turn.Transcript(), []string{"user: Hi", "call: read {}", "result: "})
		}
	})
}

func TestBlankTextBeforeASearchIsNotSentBack(t *testing.T) {
	each(t, scope{to: messages, modes: allModes}, func(c *caller) {
		r := withTako(gt.Request{})
		x := c.ask(r, sim.Answers(sim.Text("\n\n"), sim.Call("tako_search", query)), done)
		same(c, "the turn's text", x.last().Messages[1].Text, "")
		c.ask(c.then(r, x, "More."))
	})
}

func TestAnAnswerWithNoWordsCanBeSentBack(t *testing.T) {
	each(t, scope{}, func(c *caller) {
		r := withTako(gt.Request{})
		next := c.ask(c.then(r, c.ask(r, sim.Answers()), "Hello?")).first()
		contains(c, "the conversation", strings.Join(next.Transcript(), "\n"), "Hello?")
	})
}

func TestASystemPromptAloneIsServed(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Chat, gt.Responses}, modes: whole}, func(c *caller) {
		turn := c.ask(gt.Request{Fields: c.conversation(everywhere(`{"role":"system","content":"Write a haiku."}`))}).first()
		contains(c, "the conversation", strings.Join(turn.Transcript(), "\n"), "Write a haiku.")
	})
}

func TestAConversationMayEndWithTheAssistant(t *testing.T) {
	eachCase(t, scope{to: messages, translated: true, modes: whole}, map[string]string{"with prefill": haiku45, "without": sonnet55}, func(c *caller, model string) {
		turn := c.ask(gt.Request{Model: model, Fields: c.history(everywhere(`{"role":"assistant","content":"The answer is "}`))}).first()
		// Anthropic refuses a prefill that ends in white space.
		if last := turn.Messages[len(turn.Messages)-1]; last.Role == "assistant" {
			same(c, "prefill", last.Text, "The answer is")
		}
		contains(c, "the assistant's words", turn.Messages[1].Text, "The answer is")
	})
}

func TestChoiceNoneKeepsTheDefinitions(t *testing.T) {
	each(t, scope{modes: whole}, func(c *caller) {
		r := gt.Request{Functions: []string{"read"}, Choice: "none", Fields: c.history(exchanged("c1", "read", "{}", "A"))}
		turn := c.ask(r).first()
		same(c, "tools", turn.ToolNames(), r.Functions)
		same(c, "tool_choice", turn.Choice, "none")

		turn = c.ask(gt.Request{ServerTools: []string{oneSearch}}, searches, done).last()
		same(c, "tools once they are spent", turn.ToolNames(), []string{"tako_search"})
		same(c, "tool_choice then", turn.Choice, "none")
	})
}

func TestAProviderThatIgnoresChoiceNoneGetsNoTools(t *testing.T) {
	eachCase(t, scope{to: chat, modes: whole}, map[string]string{"GLM": glm, "Ollama": ollama}, func(c *caller, model string) {
		same(c, "tools", c.ask(gt.Request{Model: model, ServerTools: []string{oneSearch}}, searches, done).last().ToolNames(), nil)
	})
}

func TestToolHistoryWithNoToolsIsServed(t *testing.T) {
	each(t, scope{modes: whole}, func(c *caller) {
		turn := c.ask(gt.Request{Fields: c.history(exchanged("c1", "read", "{}", "A"))}).first()
		same(c, "conversation", turn.Transcript(), []string{"user: Hi", "call: read {}", "result: A"})
	})
}

func TestImagesInResultsReachTheModel(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Messages, gt.Responses}, modes: whole}, func(c *caller) {
		turn := c.ask(gt.Request{Functions: []string{"read"}, Fields: c.history(spelled{
			messages: `{"role":"assistant","content":[{"type":"tool_use","id":"c1","name":"read","input":{}},{"type":"tool_use","id":"c2","name":"read","input":{}}]},
				{"role":"user","content":[{"type":"tool_result","tool_use_id":"c1","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + png + `"}}]},
				{"type":"tool_result","tool_use_id":"c2","content":[{"type":"text","text":"B"},{"type":"document","source":{"type":"base64","media_type":"application/pdf","data":"` + pdf + `"}}]}]}`,
			responses: `{"type":"function_call","call_id":"c1","name":"read","arguments":"{}"},{"type":"function_call","call_id":"c2","name":"read","arguments":"{}"},
				{"type":"function_call_output","call_id":"c1","output":[{"type":"input_image","image_url":"` + pngURL + `"}]},
				{"type":"function_call_output","call_id":"c2","output":[{"type":"input_text","text":"B"},{"type":"input_file","filename":"a.pdf","file_data":"` + pdfURL + `"}]}`,
		})}).first()
		same(c, "images", turn.Images(), []string{pngURL})
		same(c, "documents", turn.Messages[2].Documents, []string{pdfURL})
		if c.Provider == gt.Chat {
			same(c, "roles", turn.Get("messages.#.role").Raw, `["user","assistant","tool","tool","user"]`)
		} else {
			same(c, "the first result's images", turn.Results()[0].Images, []string{pngURL})
		}
	})
}

func TestMediaAsClientsLabelItSuitsClaude(t *testing.T) {
	type row struct{ part, want string }
	eachCase(t, scope{from: chat, to: messages, modes: whole}, map[string]row{
		"image/jpg":   {`{"type":"image_url","image_url":{"url":"data:image/jpg;base64,` + png + `"}}`, `"media_type":"image/jpeg"`},
		"a parameter": {`{"type":"image_url","image_url":{"url":"data:image/png;name=a.png;base64,` + png + `"}}`, `"media_type":"image/png"`},
		"bare base64": {`{"type":"file","file":{"filename":"a.pdf","file_data":"` + pdf + `"}}`, `"media_type":"application/pdf"`},
		// Anthropic takes only a PDF as base64.
		"a text file": {`{"type":"file","file":{"filename":"a.txt","file_data":"data:text/plain;base64,SGVsbG8gdGhlcmU="}}`, "Hello there"},
	}, func(c *caller, tt row) {
		contains(c, "the request", c.ask(gt.Request{Fields: c.conversation(everywhere(`{"role":"user","content":[` + tt.part + `]}`))}).first().Body, tt.want)
	})
}

func TestTextDocumentsBecomeText(t *testing.T) {
	eachCase(t, scope{from: messages, translated: true, modes: whole}, map[string]string{
		"plain":         `{"type":"document","title":"CPI report","source":{"type":"text","media_type":"text/plain","data":"Prices rose."}}`,
		"in blocks":     `{"type":"document","title":"CPI report","source":{"type":"content","content":[{"type":"text","text":"Prices rose."}]}}`,
		"search result": `{"type":"search_result","title":"CPI report","source":"https://example.com","content":[{"type":"text","text":"Prices rose."}]}`,
	}, func(c *caller, block string) {
		turn := c.ask(gt.Request{Fields: c.conversation(everywhere(`{"role":"user","content":[` + block + `,{"type":"text","text":"Sum up."}]}`))}).first()
		contains(c, "the prompt", turn.Messages[0].Text, "Prices rose.")
		contains(c, "the prompt", turn.Messages[0].Text, "CPI report")
	})
}

func TestALaterSystemMessageStaysInItsPlace(t *testing.T) {
	t.Parallel()
	gw := start(t)
	for _, tt := range []struct {
		to    []gt.Protocol
		model string
		roles []string // that it may have
	}{
		{chat, "chat-model", []string{"user"}},
		{chat, gpt4o, []string{"system"}},
		{messages, haiku45, []string{"user"}},
		{messages, sonnet55, []string{"system", "user"}},
		{responses, gpt6, []string{"system"}},
	} {
		t.Run(strings.ReplaceAll(tt.model, "/", ":"), func(t *testing.T) {
			scope{from: []gt.Protocol{gt.Messages, gt.Responses}, to: tt.to, modes: whole}.run(t, gw, func(c *caller) {
				turn := c.ask(gt.Request{Model: tt.model, System: "Be brief.", Fields: c.history(everywhere(
					`{"role":"assistant","content":"Hello."},{"role":"user","content":"More."},{"role":"system","content":"Answer in French."}`))}).first()
				same(c, "system prompt", turn.System, "Be brief.")
				if last := turn.Messages[len(turn.Messages)-1]; !strings.HasSuffix(last.Text, "Answer in French.") || !slices.Contains(tt.roles, last.Role) {
					c.Errorf("the conversation is %q, want it to end with the message as one of %q", turn.Transcript(), tt.roles)
				}
			})
		})
	}
}

func TestASystemMessageDoesNotBreakTheConversationAroundIt(t *testing.T) {
	call, result, _ := strings.Cut(exchanged("c1", "read", "{}", "A").messages, ",\n")
	eachCase(t, scope{from: messages, modes: whole}, map[string]string{
		"between a call and its result": call + `,{"role":"system","content":"Be quick."},` + result,
		"with only an effort":           call + "," + result + `,{"role":"system","content":[],"output_config":{"effort":"low"}}`,
	}, func(c *caller, rest string) {
		turn := c.ask(gt.Request{Functions: []string{"read"}, Fields: c.history(everywhere(rest))}).first()
		same(c, "results", turn.Results(), []sim.ToolResult{{CallID: "c1", Text: "A"}})
	})
}

func TestEarlierSearchesAreConvertedOrDroppedAsPairs(t *testing.T) {
	each(t, scope{modes: allModes}, func(c *caller) {
		r := gt.Request{Fields: spelled{responses: `{"include":["reasoning.encrypted_content"]}`}.in(c.Surface)}
		x := c.ask(withTako(r), sim.Answers(sim.Call("tako_search", query), sim.Call("tako_search", `{}`)), sim.Says("It rose."))
		r = c.then(r, x, "More.")

		off := c.ask(r).first()
		same(c, "with the tool off", off.Transcript(), []string{question, "assistant: It rose.", "user: More."})
		lacks(c, "the request", off.Body, "tako")

		on := c.ask(withTako(r)).first()
		if c.Surface != gt.Chat {
			same(c, "calls with the tool on", calls(on.Calls()), []string{"tako_search " + query, "tako_search {}"})
			for i, result := range on.Results() {
				same(c, "result", gjson.Parse(result.Text).Value(), gjson.Parse(x.last().Results()[i].Text).Value())
			}
		}
	})
}

func TestAnEmptySearchInAHistoryStaysAPair(t *testing.T) {
	const nothing = `{"cards":[],"web_results":[]}`
	each(t, scope{from: messages, modes: whole}, func(c *caller) {
		turn := c.ask(withTako(gt.Request{Fields: c.history(everywhere(`{"role":"assistant","content":[
			{"type":"server_tool_use","id":"srvtoolu_1","name":"tako_search","input":` + query + `},
			{"type":"tako_search_tool_result","tool_use_id":"srvtoolu_1","content":` + nothing + `}]},{"role":"user","content":"More."}`))})).first()
		same(c, "conversation", turn.Transcript(), []string{"user: Hi", "call: tako_search " + query, "result: " + nothing, "user: More."})
	})
}

func TestHalfASearchInAHistoryIsLeftOut(t *testing.T) {
	eachCase(t, scope{from: messages, modes: whole}, map[string]string{
		"the call":   `{"type":"server_tool_use","id":"srvtoolu_1","name":"tako_search","input":` + query + `}`,
		"the result": `{"type":"tako_search_tool_result","tool_use_id":"srvtoolu_1","content":{"cards":[],"web_results":[]}}`,
	}, func(c *caller, block string) {
		r := gt.Request{Fields: c.history(everywhere(`{"role":"assistant","content":[` + block + `]},{"role":"user","content":"More."}`))}
		for _, r := range []gt.Request{r, withTako(r)} {
			turn := c.ask(r).first()
			same(c, "calls", turn.Calls(), nil)
			same(c, "messages", len(turn.Messages), 1)
		}
	})
}

func TestAVendorsOwnSearchInAHistoryIsKeptFromOtherVendors(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Messages, gt.Responses}, modes: whole}, func(c *caller) {
		r := gt.Request{Model: gt.ModelOn(c.Surface)}
		found := sim.Answers(sim.WebSearch("CPI", sim.Source{Title: "BLS", URL: "https://example.com/cpi"}), sim.Text("It rose."))
		r = c.then(r, c.ask(r, found), "More.")
		r.Model = ""
		x := c.ask(withTako(r))
		same(c, "conversation", x.first().Transcript(), []string{question, "assistant: It rose.", "user: More."})
		same(c, "something is named as dropped", len(x.Dropped()) > 0, c.Surface != c.Provider)
	})
}

func TestMessagesThatAreJoinedStayApart(t *testing.T) {
	each(t, translatedWhole, func(c *caller) {
		turn := c.ask(gt.Request{Fields: c.history(everywhere(
			`{"role":"user","content":"there"},{"role":"assistant","content":"One"},{"role":"assistant","content":"Two"},{"role":"user","content":"More."}`))}).first()
		same(c, "words", strings.Fields(strings.Join(turn.Transcript(), " ")), strings.Fields("user: Hi there assistant: One Two user: More."))
	})
}

func TestAModelsSeparateMessagesStayApart(t *testing.T) {
	message := func(phase, text string) string {
		return `{"type":"message","role":"assistant","phase":"` + phase + `","content":[{"type":"output_text","text":"` + text + `"}]}`
	}
	reply := jsonReply(200, `{"status":"completed","output":[`+message("commentary", "Checking.")+`,`+message("final_answer", "Done.")+`]}`)
	each(t, scope{to: responses, translated: true}, func(c *caller) {
		same(c, "words", strings.Fields(c.ask(gt.Request{}, reply).Text), []string{"Checking.", "Done."})
	})
}
