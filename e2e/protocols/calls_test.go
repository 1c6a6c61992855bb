package protocols

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

var (
	readAndList = gt.Request{Functions: []string{"read", "list"}}
	safeID      = regexp.MustCompile(`^[\w-]+$`)
)

// piece is a chunk with a piece of a call: its other members, then its name and arguments.
func piece(members, name, arguments string) string {
	function, _ := json.Marshal(map[string]string{"name": name, "arguments": arguments})
	return delta(`"tool_calls":[{` + members + `"type":"function","function":` + string(function) + `}]`)
}

func TestStreamedCallsAreToldApart(t *testing.T) {
	a, b := `{"path":"a"}`, `{"path":"b"}`
	type row struct{ chunks, want []string }
	both := []string{"read " + a, "read " + b}
	eachCase(t, scope{to: chat, modes: streams}, map[string]row{
		"every index is 0":  {[]string{piece(`"index":0,"id":"c1",`, "read", a), piece(`"index":0,"id":"c2",`, "read", b)}, both},
		"no index":          {[]string{piece(`"id":"c1",`, "read", `{"path"`), piece(``, "", `:"a"}`), piece(`"id":"c2",`, "read", b)}, both},
		"no id":             {[]string{piece(`"index":0,`, "read", a), piece(`"index":1,`, "read", b)}, both},
		"neither":           {[]string{piece(``, "read", a), piece(``, "read", b)}, both},
		"null index and id": {[]string{piece(`"index":null,"id":null,`, "read", a), piece(`"index":null,"id":null,`, "read", b)}, both},
		"one id for both":   {[]string{piece(`"index":0,"id":"c",`, "read", a), piece(`"index":1,"id":"c",`, "read", b)}, both},
		"indexes from 1":    {[]string{piece(`"index":1,"id":"c1",`, "read", a), piece(`"index":3,"id":"c2",`, "read", b)}, both},
		"interleaved": {[]string{
			piece(`"index":0,"id":"c1",`, "read", `{"path"`), piece(`"index":1,"id":"c2",`, "read", `{"path"`),
			piece(`"index":0,`, "", `:"a"}`), piece(`"index":1,`, "", `:"b"}`),
		}, both},
		"blank ids on later pieces":  {[]string{piece(`"index":0,"id":"c1",`, "read", ""), piece(`"index":0,"id":"",`, "", a)}, both[:1]},
		"the name on every piece":    {[]string{piece(`"index":0,"id":"c1",`, "read", `{"path"`), piece(`"index":0,"id":"c1",`, "read", `:"a"}`)}, both[:1]},
		"a new id on every piece":    {[]string{piece(`"index":0,"id":"c1",`, "read", `{"path"`), piece(`"index":0,"id":"c2",`, "", `:"a"}`)}, both[:1]},
		"the name after the id":      {[]string{piece(`"index":0,"id":"c1",`, "", ""), piece(`"index":0,`, "read", a)}, both[:1]},
		"a first call with no input": {[]string{piece(`"index":0,"id":"c1",`, "list", ""), piece(`"index":0,"id":"c2",`, "read", a)}, []string{"list {}", both[0]}},
		"the whole call once more at the end": {[]string{
			piece(`"index":0,"id":"c1",`, "read", `{"path"`), piece(`"index":0,`, "", `:"a"}`), piece(`"index":0,"id":"c1",`, "read", a),
		}, both[:1]},
		"an empty object before the arguments": {[]string{piece(`"index":0,"id":"c1",`, "read", "{}"), piece(`"index":0,`, "", a)}, both[:1]},
		"arguments as an object":               {[]string{delta(`"tool_calls":[{"index":0,"id":"c1","function":{"name":"read","arguments":` + a + `}}]`)}, both[:1]},
	}, func(c *caller, tt row) {
		x := c.ask(c.unrelayed(readAndList), sse(append(tt.chunks, finish("tool_calls"), "[DONE]")...))
		same(c, "calls", calls(x.Calls), tt.want)
		for _, call := range x.Calls {
			same(c, "a safe id", safeID.MatchString(call.ID), true)
		}
	})
}

func TestArgumentsReachTheClientExactlyOnce(t *testing.T) {
	const arguments = `"{\"path\":\"a\"}"`
	item := func(arguments string) string {
		return `{"type":"function_call","id":"fc_1","call_id":"c1","name":"read","arguments":` + arguments + `}`
	}
	added := func(arguments string) string {
		return `{"type":"response.output_item.added","output_index":0,"item":` + item(arguments) + `}`
	}
	finished := func(arguments string) string {
		return `{"type":"response.output_item.done","output_index":0,"item":` + item(arguments) + `}`
	}
	completed := func(output string) string {
		return `{"type":"response.completed","response":{"id":"resp_1","status":"completed","output":[` + output + `]}}`
	}
	deltaEvent := `{"type":"response.function_call_arguments.delta","output_index":0,"delta":` + arguments + `}`
	doneEvent := `{"type":"response.function_call_arguments.done","output_index":0,"arguments":` + arguments + `}`

	t.Parallel()
	gw := start(t)
	for name, tt := range map[string]struct {
		to    []gt.Protocol
		reply sim.Step
	}{
		"with the name and the finish reason": {chat, sse(chunk(
			`"choices":[{"index":0,"finish_reason":"tool_calls","delta":{"tool_calls":[{"index":0,"id":"c1","function":{"name":"read","arguments":`+arguments+`}}]}}]`), "[DONE]")},
		"in the block's start": {messages, sse(
			`{"type":"message_start","message":{"usage":{"input_tokens":5}}}`,
			`{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"c1","name":"read","input":{"path":"a"}}}`,
			`{"type":"content_block_stop","index":0}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":5}}`, `{"type":"message_stop"}`)},
		"in the done event":     {responses, sse(added(`""`), doneEvent, finished(`""`), completed(""))},
		"in the deltas":         {responses, sse(added(`""`), deltaEvent, completed(""))},
		"in the added item":     {responses, sse(added(arguments), finished(`""`), completed(""))},
		"in the finished item":  {responses, sse(added(`""`), finished(arguments), completed(""))},
		"in the final response": {responses, sse(completed(item(arguments)))},
		"in all of them":        {responses, sse(added(arguments), deltaEvent, doneEvent, finished(arguments), completed(item(arguments)))},
	} {
		t.Run(name, func(t *testing.T) {
			scope{to: tt.to, modes: streams}.run(t, gw, func(c *caller) {
				same(c, "calls", calls(c.ask(c.unrelayed(readAndList), tt.reply).Calls), []string{`read {"path":"a"}`})
			})
		})
	}
}

func TestToolUseIsReportedExactlyWhenThereIsACall(t *testing.T) {
	type row struct {
		turn sim.Step
		want sim.Stop
	}
	call := sim.Calls("read", "{}")
	eachCase(t, scope{}, map[string]row{
		"a call with an ordinary stop": {call.Stopping(sim.StopEnd), sim.StopCalls},
		"no call with tool use":        {done.Stopping(sim.StopCalls), sim.StopEnd},
		"a call at the output limit":   {call.Stopping(sim.StopLength), sim.StopLength},
		"a call that was filtered":     {call.Stopping(sim.StopFilter), sim.StopFilter},
	}, func(c *caller, tt row) {
		same(c, "stop", c.ask(c.unrelayed(readAndList), tt.turn).Stop, tt.want)
	})
}

func TestACallWithNoNameIsNoCall(t *testing.T) {
	each(t, scope{to: chat, modes: streams}, func(c *caller) {
		x := c.ask(c.unrelayed(readAndList), sse(delta(`"content":"Hm."`), piece(`"index":0,"id":"c1",`, "", "{}"), finish("tool_calls"), "[DONE]"))
		same(c, "stop", x.Stop, sim.StopEnd)
		same(c, "calls", x.Calls, nil)
	})
}

func TestASearchRunsWhateverTheFinishReason(t *testing.T) {
	each(t, scope{}, func(c *caller) {
		x := c.ask(withTako(gt.Request{}), searches.Stopping(sim.StopEnd), done)
		same(c, "searches", x.Usage.Requests("tako_search"), 1)
	})
}

func TestVendorsOwnStopReasons(t *testing.T) {
	t.Parallel()
	gw := start(t)
	for _, tt := range []struct {
		to           []gt.Protocol
		reason, want sim.Stop
	}{
		{chat, "sensitive", sim.StopFilter},
		{chat, "model_context_window_exceeded", sim.StopLength},
		{chat, "eos", sim.StopEnd},
		{messages, "stop_sequence", sim.StopEnd},
		{messages, "model_context_window_exceeded", sim.StopLength},
		{messages, "a_reason_of_tomorrow", sim.StopEnd},
	} {
		t.Run(string(tt.reason), func(t *testing.T) {
			scope{to: tt.to, translated: true}.run(t, gw, func(c *caller) {
				same(c, "stop", c.ask(gt.Request{}, done.Stopping(tt.reason)).Stop, tt.want)
			})
		})
	}
}

func TestACallThatFailedItsSchemaIsNotRun(t *testing.T) {
	each(t, scope{to: messages}, func(c *caller) {
		x := c.ask(withTako(gt.Request{}), searches.Stopping("schema_enforcement_failed"))
		same(c, "searches", x.Usage.Requests("tako_search"), 0)
	})
}

func TestRepeatedCallIDsBecomeUniqueAndKimiGetsItsOwnBack(t *testing.T) {
	const own = "functions.list:0"
	each(t, scope{to: chat}, func(c *caller) {
		r := c.unrelayed(gt.Request{Model: kimiK2, Functions: []string{"list"}})
		seen := map[string]bool{}
		for _, dir := range []string{"a", "b"} {
			x := c.ask(r, sim.Answers(sim.Call("list", `{"dir":"`+dir+`"}`).ID(own)))
			id := x.Calls[0].ID
			if seen[id] || !safeID.MatchString(id) {
				c.Errorf("the client got the id %q, which is repeated or unsafe", id)
			}
			seen[id], r = true, c.then(r, x, "in "+dir)
		}
		// The simulator refuses ids of any other form.
		turn := c.ask(r).first()
		same(c, "conversation", turn.Transcript(), []string{question, `call: list {"dir":"a"}`, "result: in a", `call: list {"dir":"b"}`, "result: in b"})
		same(c, "first id", turn.Calls()[0].ID, own)
	})
}

// exchanged is a call and its result, as each surface has them in a conversation.
func exchanged(id, name, arguments, result string) spelled {
	quoted, _ := json.Marshal(arguments)
	return spelled{
		`{"role":"assistant","content":"","tool_calls":[{"id":"` + id + `","type":"function","function":{"name":"` + name + `","arguments":` + string(quoted) + `}}]},
			{"role":"tool","tool_call_id":"` + id + `","content":"` + result + `"}`,
		`{"role":"assistant","content":[{"type":"tool_use","id":"` + id + `","name":"` + name + `","input":` + arguments + `}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"` + id + `","content":"` + result + `"}]}`,
		`{"type":"function_call","call_id":"` + id + `","name":"` + name + `","arguments":` + string(quoted) + `},
			{"type":"function_call_output","call_id":"` + id + `","output":"` + result + `"}`,
	}
}

// history gives the fields of a request in which these follow the user's "Hi".
func (c *caller) history(pieces ...spelled) string {
	list := `{"role":"user","content":"Hi"}`
	for _, p := range pieces {
		list += "," + p.in(c.Surface)
	}
	return c.conversation(everywhere(list))
}

func TestRepeatedIDsInAHistoryKeepTheirOwnResults(t *testing.T) {
	each(t, scope{modes: whole}, func(c *caller) {
		turn := c.ask(gt.Request{Functions: []string{"list"}, Fields: c.history(
			exchanged("list:0", "list", `{"dir":"a"}`, "in a"), exchanged("list:0", "list", `{"dir":"b"}`, "in b"))}).first()
		same(c, "conversation", turn.Transcript(), []string{"user: Hi", `call: list {"dir":"a"}`, "result: in a", `call: list {"dir":"b"}`, "result: in b"})
		if c.Surface != c.Provider {
			same(c, "the ids differ", turn.Calls()[0].ID != turn.Calls()[1].ID, true)
		}
	})
}

func TestLongIDsAndNamesAreShortenedAlikeAndRestored(t *testing.T) {
	long := "mcp__" + strings.Repeat("server_", 10)
	one, two, id := long+"read", long+"list", strings.Repeat("x", 90)
	each(t, scope{translated: true}, func(c *caller) {
		r := gt.Request{Functions: []string{one, two}, Choice: two, Fields: c.history(exchanged(id+"1", one, "{}", "A"), exchanged(id+"2", two, "{}", "B"))}
		if c.Provider == gt.Chat {
			r.Model = gpt4o
		}
		turn := c.ask(r).first()
		names := turn.ToolNames()
		same(c, "names in the history", calls(turn.Calls()), []string{names[0] + " {}", names[1] + " {}"})
		same(c, "tool_choice", turn.Choice, names[1])

		x := c.ask(r, sim.Calls(names[1], "{}"))
		same(c, "the name in the answer", calls(x.Calls), []string{two + " {}"})
		same(c, "the second request", string(x.first().Body), string(turn.Body))
	})
}

func TestAnIDThatTheGatewayPassedOnSuitsTheNextModel(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Chat, gt.Responses}, to: messages, modes: whole}, func(c *caller) {
		r := withTako(readAndList)
		r = c.then(r, c.ask(r, sim.Answers(sim.Call("read", "{}").ID(strings.Repeat("x", 90)))), "A")
		r.Model = spelled{chat: gpt4o, responses: gpt6}.in(c.Surface)
		same(c, "conversation", c.ask(r).first().Transcript(), []string{question, "call: read {}", "result: A"})
	})
}

func TestBrokenArgumentsInAHistoryDoNotEndTheSession(t *testing.T) {
	eachCase(t, scope{from: []gt.Protocol{gt.Chat, gt.Responses}, to: []gt.Protocol{gt.Chat, gt.Messages}, translated: true, modes: whole}, map[string]string{
		"cut off": `{"path": "a`, "empty": "", "a list": "[1]", "null": "null", "two objects": `{"a":1}{"a":2}`, "a raw line break": "{\"a\":\"\n\"}",
	}, func(c *caller, arguments string) {
		turn := c.ask(gt.Request{Functions: []string{"read"}, Fields: c.history(exchanged("c1", "read", arguments, "Bad input."))}).first()
		if sent := turn.Calls()[0].Arguments; !json.Valid([]byte(sent)) || sent[0] != '{' {
			c.Errorf("the model got the arguments %q, want an object", sent)
		}
	})
}

func TestASearchWithBrokenArgumentsIsNotRun(t *testing.T) {
	each(t, scope{to: []gt.Protocol{gt.Chat, gt.Responses}}, func(c *caller) {
		r := withTako(gt.Request{Model: spelled{chat: vllm}.in(c.Provider)})
		x := c.ask(r, sim.Calls("tako_search", `{"query": "US`), done)
		same(c, "searches", len(c.gw.Tako.Calls()), 0)
		contains(c, "the result", x.last().Results()[0].Text, `"error"`)
		// vLLM parses earlier arguments to fill in its template.
		if sent := x.last().Calls()[0].Arguments; c.Provider == gt.Chat && !json.Valid([]byte(sent)) {
			c.Errorf("the model got back the arguments %q, want an object", sent)
		}
		c.ask(c.then(r, x, "Try again."))
	})
}

func TestToolsWhoseFlatNamesClashAreBothOffered(t *testing.T) {
	each(t, scope{from: responses, translated: true, modes: whole}, func(c *caller) {
		r := gt.Request{Fields: `{"tools":[{"type":"function","name":"git__log"},{"type":"namespace","name":"git","tools":[{"type":"function","name":"log"}]}]}`}
		if x := c.ask(r); len(x.first().Tools) != 2 && len(x.Dropped()) == 0 {
			c.Errorf("the model got %q, and nothing is named as dropped", x.first().ToolNames())
		}
	})
}

func TestKimiOnAnotherHostGetsItsOwnIDsInTheLoop(t *testing.T) {
	const own = "functions.tako_search:0"
	search := sim.Answers(sim.Call("tako_search", query).ID(own))
	each(t, scope{to: chat}, func(c *caller) {
		x := c.ask(withTako(gt.Request{Model: "chat/moonshotai/Kimi-K2-Instruct"}), search, done)
		same(c, "the call's id", x.last().Calls()[0].ID, own)
		same(c, "the result's id", x.last().Results()[0].CallID, own)
		lacks(c, "the answer", x.Body, own)
	})
}

func TestCallsThatAProviderStreamsTogetherKeepTheirArguments(t *testing.T) {
	block := func(index, members string) string {
		return `{"type":"content_block_` + members + `,"index":` + index + `}`
	}
	item := func(index, name string) string {
		return `{"type":"response.output_item.added","output_index":` + index + `,"item":{"type":"function_call","call_id":"c` + index + `","name":"` + name + `","arguments":""}}`
	}
	each(t, scope{to: []gt.Protocol{gt.Messages, gt.Responses}, modes: streams}, func(c *caller) {
		reply := sse(`{"type":"message_start","message":{}}`,
			block("0", `start","content_block":{"type":"tool_use","id":"c0","name":"read","input":{}}`),
			block("1", `start","content_block":{"type":"tool_use","id":"c1","name":"list","input":{}}`),
			block("0", `delta","delta":{"type":"input_json_delta","partial_json":"{\"a\":0}"}`),
			block("1", `delta","delta":{"type":"input_json_delta","partial_json":"{\"a\":1}"}`),
			block("0", `stop"`), block("1", `stop"`), `{"type":"message_stop"}`)
		if c.Provider == gt.Responses {
			reply = sse(item("0", "read"), item("1", "list"),
				`{"type":"response.function_call_arguments.delta","output_index":0,"delta":"{\"a\":0}"}`,
				`{"type":"response.function_call_arguments.delta","output_index":1,"delta":"{\"a\":1}"}`,
				`{"type":"response.completed","response":{"status":"completed","output":[]}}`)
		}
		same(c, "calls", calls(c.ask(c.unrelayed(readAndList), reply).Calls), []string{`read {"a":0}`, `list {"a":1}`})
	})
}
