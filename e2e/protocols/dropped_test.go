package protocols

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
)

const requireAll = `{"provider":{"require_parameters":true}}`

func said(parts string) string { return `{"messages":[{"role":"user","content":[` + parts + `]}]}` }

// losses are requests of which one thing cannot reach the provider.
var losses = []struct {
	from, to     gt.Protocol
	fields, path string
}{
	{gt.Chat, gt.Messages, `{"seed":7}`, "seed"},
	{gt.Chat, gt.Responses, `{"seed":0}`, "seed"},
	{gt.Chat, gt.Messages, `{"logit_bias":{"50256":-100}}`, "logit_bias"},
	{gt.Chat, gt.Messages, `{"response_format":{"type":"json_object"}}`, "response_format"},
	{gt.Chat, gt.Messages, `{"messages":[{"role":"user","name":"ann","content":"Hi"}]}`, "messages[0].name"},
	{gt.Chat, gt.Messages, said(`{"type":"text","text":"Hi"},{"type":"input_audio","input_audio":{"data":"AAAA","format":"wav"}}`), "messages[0].content[1].input_audio"},
	{gt.Chat, gt.Messages, said(`{"type":"image_url","image_url":{"url":"` + pngURL + `","detail":"low"}}`), "messages[0].content[0].image_url.detail"},
	{gt.Chat, gt.Messages, `{"response_format":{"type":"json_schema","json_schema":{"name":"n","description":"In percent.","schema":` + schema + `}}}`, "response_format.json_schema.description"},
	{gt.Chat, gt.Responses, `{"stop":"END"}`, "stop"},

	{gt.Messages, gt.Chat, `{"top_k":5}`, "top_k"},
	{gt.Messages, gt.Chat, said(`{"type":"text","text":"Hi","cache_control":{"type":"ephemeral"}}`), "messages[0].content[0].cache_control"},
	{gt.Messages, gt.Responses, `{"system":[{"type":"text","text":"Be brief.","cache_control":{"type":"ephemeral"}}]}`, "system[0].cache_control"},
	{gt.Messages, gt.Chat, `{"tools":[{"name":"a","input_schema":{"type":"object"},"cache_control":{"type":"ephemeral"}}]}`, "tools[0].cache_control"},
	{gt.Messages, gt.Chat, `{"tools":[{"name":"a","input_schema":{"type":"object"},"input_examples":[{"a":1}]}]}`, "tools[0].input_examples"},
	{gt.Messages, gt.Chat, said(`{"type":"text","text":"Hi"},{"type":"image","source":{"type":"file","file_id":"file_1"}}`), "messages[0].content[1].image"},
	{gt.Messages, gt.Chat, said(`{"type":"document","source":{"type":"url","url":"https://example.com/a.pdf"}}`), "messages[0].content[0].document"},
	{gt.Messages, gt.Responses, said(`{"type":"document","citations":{"enabled":true},"source":{"type":"url","url":"https://example.com/a.pdf"}}`), "messages[0].content[0].citations"},
	{gt.Messages, gt.Chat, `{"messages":[{"role":"user","content":"Hi"},{"role":"assistant","content":[{"type":"thinking","thinking":"Hm.","signature":"abc"},{"type":"text","text":"Hello."}]},
		{"role":"user","content":"More."}]}`, "messages[*].reasoning_content"},

	{gt.Responses, gt.Chat, `{"truncation":"auto"}`, "truncation"},
	{gt.Responses, gt.Chat, `{"reasoning":{"summary":"auto"}}`, "reasoning.summary"},
	{gt.Responses, gt.Messages, `{"text":{"verbosity":"low"}}`, "text.verbosity"},
	{gt.Responses, gt.Messages, `{"prompt_cache_key":"k"}`, "prompt_cache_key"},
	{gt.Responses, gt.Chat, `{"input":[{"type":"compaction","encrypted_content":"abc"},{"role":"user","content":"Hi"}]}`, "input[0].compaction"},
	{gt.Responses, gt.Chat, `{"input":[{"role":"user","content":[{"type":"input_text","text":"Hi"},{"type":"input_file","file_id":"file-1"}]}]}`, "input[0].content[1].input_file"},
}

func eachLoss(t *testing.T, test func(c *caller, r gt.Request, path string)) {
	t.Parallel()
	gw := start(t)
	for _, loss := range losses {
		t.Run(loss.path, func(t *testing.T) {
			scope{from: []gt.Protocol{loss.from}, to: []gt.Protocol{loss.to}}.run(t, gw, func(c *caller) {
				r := gt.Request{Fields: loss.fields}
				test(c, r, loss.path)
				test(c, withTako(r), loss.path)
			})
		})
	}
}

func TestWhatATranslationLeavesOutIsNamedByItsPath(t *testing.T) {
	eachLoss(t, func(c *caller, r gt.Request, path string) {
		same(c, "dropped", c.ask(r).Dropped(), []string{path})
	})
}

func TestRequireParametersRefusesBeforeAnythingRuns(t *testing.T) {
	eachLoss(t, func(c *caller, r gt.Request, path string) {
		r.Fields = merged(r.Fields, requireAll)
		x := c.fail(r)
		same(c, "status", x.Status, http.StatusBadRequest)
		same(c, "code", x.Error.Code, "invalid_request")
		same(c, "message", x.Error.Message, "require_parameters is set and "+path+" would be dropped")
		same(c, "turns", len(x.turns), 0)
	})
}

func TestRequireParametersServesWhatLosesNothing(t *testing.T) {
	each(t, scope{}, func(c *caller) {
		r := gt.Request{System: "Be brief.", Functions: []string{"read"}, Fields: requireAll}
		same(c, "dropped", c.ask(r).Dropped(), nil)
		same(c, "dropped with a search", c.ask(withTako(r), searches, done).Dropped(), nil)
	})
}

func TestRequireParametersSkipsARouteThatWouldLoseSomething(t *testing.T) {
	each(t, scope{from: messages, to: chat}, func(c *caller) {
		x := c.ask(gt.Request{Model: "two-routes", Fields: merged(`{"top_k":5}`, requireAll)})
		same(c, "x-tm-provider", x.Meta("x-tm-provider"), "messages")
		same(c, "turns", len(x.turns), 1)
	})
}

func TestAFailedResultIsShownAsFailedOrNamed(t *testing.T) {
	each(t, scope{from: messages, translated: true, modes: whole}, func(c *caller) {
		failed := strings.Replace(exchanged("c1", "read", "{}", "a.txt").messages, `"content":"a.txt"`, `"is_error":true,"content":"a.txt"`, 1)
		x := c.ask(gt.Request{Functions: []string{"read"}, Fields: c.history(everywhere(failed))})
		if x.first().Results()[0].Text == "a.txt" {
			c.named(x, "messages[2].content[0].is_error")
		}
	})
}

func TestToolsThatOnlyTheirVendorKnowsAreNamed(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Messages, gt.Responses}, translated: true, modes: whole}, func(c *caller) {
		x := c.ask(gt.Request{Functions: []string{"read"}, ServerTools: []string{
			spelled{messages: `{"type":"bash_20250124","name":"bash"}`, responses: `{"type":"file_search","vector_store_ids":["vs_1"]}`}.in(c.Surface),
		}})
		same(c, "tools", x.first().ToolNames(), []string{"read"})
		same(c, "dropped", x.Dropped(), []string{spelled{messages: "tools[1].bash_20250124", responses: "tools[1].file_search"}.in(c.Surface)})
	})
}

func TestTheDroppedHeaderStaysSmall(t *testing.T) {
	// nginx allows 4 KB for all of a response's headers, and Go's client 4 KB for its trailers.
	const room = 3000
	type row struct{ member, want string }
	eachCase(t, scope{from: messages, translated: true}, map[string]row{
		"the same loss in each message": {`"cache_control"`, "messages[*].content[*].cache_control"},
		"another loss in each message":  {`"field\n, №%d"`, "more"},
	}, func(c *caller, tt row) {
		list := make([]string, 2000)
		for i := range list {
			role, block, beside := []string{"assistant", "user"}[i%2], tt.member+`:{"type":"ephemeral"},`, ""
			if strings.Contains(block, "%d") {
				block, beside = "", fmt.Sprintf(block, i)
			}
			list[i] = `{` + beside + `"role":"` + role + `","content":[{` + block + `"type":"text","text":"Hi"}]}`
		}
		x := c.ask(withTako(gt.Request{Fields: `{"top_k":5,"messages":[` + strings.Join(list, ",") + `]}`}))
		header := x.Meta("x-tm-dropped-params")
		contains(c, "x-tm-dropped-params", header, tt.want)
		same(c, "messages", len(x.first().Messages), len(list))
		if len(header) > room {
			c.Errorf("x-tm-dropped-params has %d bytes, want at most %d", len(header), room)
		}
	})
}
