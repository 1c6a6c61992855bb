package wire_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
)

var fuzzedQuirks = []llm.Quirks{
	{},
	{Claude: true, Thinking: llm.ThinkBudget, Forcing: llm.ForceNever, BoundThinking: true, NoPrefill: true, MaxOutput: 2000, Efforts: []string{}},
	{KimiCallIDs: true, ReasoningField: "reasoning_content", ReasoningRequired: true, ThoughtSignatures: true, IgnoresChoiceNone: true, SystemMessages: true},
	{PlainMessages: true, MaxCompletionTokens: true, NoSampling: true, NoHostedSearch: true, Thinking: llm.ThinkAlways, Efforts: []string{"none", "high"}},
}

func FuzzAnAcceptedRequestEncodesToValidJSON(f *testing.F) {
	for _, seed := range []string{
		`{"model":"m","stream":true,"stop":"x","n":1,"reasoning_effort":"low","tool_choice":"required","response_format":{"type":"json_schema","json_schema":{"schema":{}}},
		"tools":[{"type":"function","function":{"name":"a b","parameters":{}}},{"type":"custom","custom":{"name":"c"}}],
		"messages":[{"role":"system","content":"s"},{"role":"user","content":[{"type":"text","text":"t","cache_control":{}},{"type":"image_url","image_url":{"url":"data:a;base64,b"}},{"type":"file","file":{"file_data":"x"}}]},
		{"role":"assistant","tako":{},"reasoning_content":"r","reasoning_details":[{"data":"tg1."}],"tool_calls":[{"id":"a:1","extra_content":{},"function":{"name":"a b","arguments":"{\"x"}}]},{"role":"tool","tool_call_id":"a:1","content":"r"}]}`,
		`{"model":"m","max_tokens":5000,"thinking":{"type":"enabled","budget_tokens":4000},"output_config":{"effort":"max"},"tool_choice":{"type":"tool","name":"a"},
		"system":[{"type":"text","text":"x-anthropic-billing-header: a\nb"}],"tools":[{"name":"a","input_schema":{"a":1}},{"type":"web_search_1","name":"web_search"}],
		"messages":[{"role":"user","content":[{"type":"document","source":{"type":"url","url":"u"}}]},{"role":"system","content":"s"},{"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"s"},
		{"type":"server_tool_use","id":"srvtoolu_tg_1","name":"web_search","input":{}},{"type":"web_search_tool_result","tool_use_id":"srvtoolu_tg_1","content":[{"url":"u"}]},{"type":"tool_use","id":"1","name":"a","input":{}}]},
		{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","cache_control":{},"content":[{"type":"image","source":{"type":"base64","data":"d"}},{"type":"tool_reference","tool_name":"a"}]}]}]}`,
		`{"model":"m","instructions":"i","reasoning":{"effort":"high"},"text":{"verbosity":"low","format":{"type":"json_object"}},"include":["x"],"tools":[{"type":"web_search"},{"type":"tool_search","execution":"client"}],
		"input":[{"type":"additional_tools","tools":[{"type":"namespace","name":"n","tools":[{"type":"custom","name":"c","format":{"definition":"g"}}]}]},{"role":"user","content":[{"type":"input_image","image_url":"u"}]},
		{"type":"reasoning","summary":[{"text":"s"}],"encrypted_content":"e"},{"type":"tako_search_call","id":"t","action":{"query":"q"}},{"type":"custom_tool_call","call_id":"1","name":"c","namespace":"n","input":"i"},
		{"type":"custom_tool_call_output","call_id":"1","output":[{"type":"input_text","text":"o"}]},{"type":"tool_search_output","call_id":"2","tools":[{"type":"function","name":"f"}]}]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, from := range protocols {
			req, err := decode(from, body)
			for i := 0; err == nil && i < len(protocols)*len(fuzzedQuirks); i++ {
				route := adapt.Route{Protocol: protocols[i%len(protocols)], Quirks: &fuzzedQuirks[i/len(protocols)], Mark: true}
				encoded, dropped, refusal := encode(req, route)
				if refusal == nil && !json.Valid([]byte(encoded)) {
					t.Fatalf("from %s to %s, the body is not JSON:\n%s", from, route.Protocol, encoded)
				}
				if header := dropped.Header(); strings.ContainsFunc(header, func(r rune) bool { return r < ' ' || r > '~' }) {
					t.Fatalf("the drops are not fit for a header: %q", header)
				}
			}
		}
	})
}

func FuzzAProvidersStreamBecomesValidEvents(f *testing.F) {
	answer := &llm.Answer{Stop: llm.Called, Turns: []*llm.Turn{{Usage: llm.Usage{Input: 3, Output: 2}}}, Parts: []llm.Part{
		{Kind: llm.Reasoning, Text: "hm"}, llm.NewText("hi"), {Kind: llm.Call, ID: "1", Name: "a", Args: `{"b":1}`},
	}}
	for _, protocol := range protocols {
		f.Add(writeStream(protocol, answer, true))
	}
	f.Fuzz(func(t *testing.T, stream string) {
		wellFormed := utf8.ValidString(stream)
		for _, event := range events(stream) {
			wellFormed = wellFormed && (event.Data == "" || event.Data == "[DONE]" || json.Valid([]byte(event.Data)))
		}
		var outputs []string
		for _, from := range protocols {
			outputs = append(outputs, relayStream(from, stream))
			turn, err := readStream(from, stream)
			for i := 0; err == nil && i < len(protocols); i++ {
				answer := &llm.Answer{Parts: turn.Parts, Turns: []*llm.Turn{turn}, Stop: llm.StopFor(turn.Parts, turn.Stop)}
				outputs = append(outputs, writeStream(protocols[i], answer, true))
			}
		}
		for _, event := range events(strings.Join(outputs, "\n\n")) {
			if wellFormed && event.Data != "" && event.Data != "[DONE]" && !json.Valid([]byte(event.Data)) {
				t.Fatalf("an event is not JSON: %s", event.Raw)
			}
		}
	})
}

func relayStream(protocol llm.Protocol, stream string) string {
	b, turn := rawjson.NewBuffer(0), &llm.Turn{}
	relay := provider.Codec(protocol).NewRelay(b, newView(true), turn)
	for _, event := range events(stream) {
		if done, err := feed(relay, event); err != nil {
			relay.Fail(err)
			return string(b.B)
		} else if done {
			break
		}
	}
	if turn.Stop != 0 {
		relay.Finish(llm.Bill{Cost: 7})
	}
	return string(b.B)
}
