package protocols

import (
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

const (
	patch      = "*** Begin Patch\n+\"a\"\\\n*** End Patch"
	customTool = `{"description":"Edits files.","format":{"definition":"start: PATCH","syntax":"lark","type":"grammar"},"name":"apply_patch","type":"custom"}`
	namespace  = `{"description":"A server.","name":"mcp__demo","tools":[{"name":"echo","parameters":{"type":"object"},"strict":false,"type":"function"}],"type":"namespace"}`
	toolSearch = `{"description":"Loads tools.","execution":"client","parameters":{"properties":{"query":{"type":"string"}},"type":"object"},"type":"tool_search"}`

	codexFields = `{"store":false,"include":["reasoning.encrypted_content"],"tool_choice":"auto","parallel_tool_calls":false,
		"prompt_cache_key":"thread","client_metadata":{"a":"b"},"reasoning":{"effort":"medium","context":"all_turns"},"text":{"verbosity":"low"}}`
	codexStart = `{"type":"message","id":"msg_1","role":"developer","content":[{"type":"input_text","text":"Be brief."}]},
		{"type":"message","id":"msg_2","role":"user","content":[{"type":"input_text","text":"Hi"}]}`
)

// toolPlaces are the two places where Codex declares its tools. Each gives the request with more items.
var toolPlaces = map[string]func(more string) gt.Request{
	"in tools": func(more string) gt.Request {
		return gt.Request{Fields: merged(codexFields, `{"tools":[`+customTool+`,`+namespace+`],"input":[`+codexStart+more+`]}`)}
	},
	"in additional_tools": func(more string) gt.Request {
		return gt.Request{Fields: merged(codexFields, `{"input":[{"type":"additional_tools","role":"developer","tools":[
			{"type":"namespace","name":"functions","description":"","tools":[`+customTool+`]},`+namespace+`]},`+codexStart+more+`]}`)}
	},
}

func items(x exchange) string { return "," + strings.Trim(x.Get("output").Raw, "[]") }

func TestCustomAndNamespacedToolsSurviveTheRoundTrip(t *testing.T) {
	const wrapped = `{"input":"*** Begin Patch\n+\"a\"\\\n*** End Patch"}`
	eachCase(t, scope{from: responses, modes: allModes}, toolPlaces, func(c *caller, codex func(string) gt.Request) {
		offered := c.ask(codex("")).first()
		same(c, "system prompt", offered.System, "Be brief.")
		same(c, "tools", len(offered.Tools), 2)
		contains(c, "the request", offered.Body, "start: PATCH")

		echo := offered.Tools[1].Name
		turn := sim.Answers(sim.Call("apply_patch", wrapped).ID("c1"), sim.Call(echo, "{}").ID("c2"))
		want := []string{"apply_patch " + wrapped, echo + " {}"}
		if c.Provider == gt.Responses {
			contains(c, "the request", offered.Body, customTool)
			turn, want[0] = sim.Answers(sim.CustomCall("apply_patch", patch).ID("c1"), sim.Call("echo", "{}").In("mcp__demo").ID("c2")), "apply_patch "+patch
		}
		x := c.ask(withTako(codex("")), searches, turn)
		x.Calls[0].Namespace = strings.TrimPrefix(x.Calls[0].Namespace, "functions")
		same(c, "calls", x.Calls, []sim.ToolCall{
			{ID: "c1", Name: "apply_patch", Arguments: patch, Custom: true}, {ID: "c2", Name: "echo", Namespace: "mcp__demo", Arguments: "{}"},
		})

		next := c.ask(withTako(codex(items(x) + `,{"type":"custom_tool_call_output","call_id":"c1","output":[{"type":"input_text","text":"Applied."}]},
			{"type":"function_call_output","call_id":"c2","output":"Echo."}`))).first()
		same(c, "calls in the history", calls(next.Calls())[1:], want)
		same(c, "results", next.Results()[1:], []sim.ToolResult{{CallID: "c1", Text: "Applied."}, {CallID: "c2", Text: "Echo."}})
	})
}

func TestToolsInAnyPlaceAreTheClientsOwn(t *testing.T) {
	eachCase(t, scope{from: responses, modes: whole}, toolPlaces, func(c *caller, codex func(string) gt.Request) {
		fiveSearches := sim.Answers(searches.Parts[0], searches.Parts[0], searches.Parts[0], searches.Parts[0], searches.Parts[0])
		spent := c.ask(withTako(codex("")), fiveSearches, done).last()
		same(c, "tools once the searches are spent", len(spent.Tools), 2)
		same(c, "tool_choice", spent.Choice, "auto")

		clash := codex("")
		clash.Fields = strings.ReplaceAll(clash.Fields, "apply_patch", "tako_search")
		same(c, "a clash of names", c.fail(withTako(clash)).Error.Code, "invalid_request")

		apart := codex("")
		apart.Fields = strings.ReplaceAll(apart.Fields, `"echo"`, `"tako_search"`)
		same(c, "tools when the name is in a namespace", len(c.ask(withTako(apart)).first().Tools), 3)
	})
}

func TestACustomToolsInputMayComeUnwrapped(t *testing.T) {
	each(t, scope{from: responses, to: chat}, func(c *caller) {
		x := c.ask(toolPlaces["in tools"](""), sim.Calls("apply_patch", patch))
		same(c, "calls", calls(x.Calls), []string{"apply_patch " + patch})
	})
}

func TestACustomOrNamespacedToolCanBeForced(t *testing.T) {
	each(t, scope{from: responses, translated: true, modes: whole}, func(c *caller) {
		for i, choice := range []string{`{"type":"custom","name":"apply_patch"}`, `{"type":"function","name":"echo","namespace":"mcp__demo"}`} {
			turn := c.ask(gt.Request{Fields: `{"tools":[` + customTool + `,` + namespace + `],"tool_choice":` + choice + `}`}).first()
			same(c, "tool_choice", turn.Choice, turn.Tools[i].Name)
		}
	})
}

func TestAChoiceAmongAllowedToolsIsKeptOrNamed(t *testing.T) {
	each(t, scope{from: []gt.Protocol{gt.Chat, gt.Responses}, modes: whole}, func(c *caller) {
		x := c.ask(withTako(gt.Request{Functions: []string{"read", "list"}, Fields: spelled{
			chat:      `{"tool_choice":{"type":"allowed_tools","allowed_tools":{"mode":"auto","tools":[{"type":"function","function":{"name":"read"}}]}}}`,
			responses: `{"tool_choice":{"type":"allowed_tools","mode":"auto","tools":[{"type":"function","name":"read"}]}}`,
		}.in(c.Surface)}))
		if x.first().Get("tool_choice.type").Str != "allowed_tools" {
			c.named(x, "tool_choice")
		}
	})
}

func TestToolSearchRunsInTheClient(t *testing.T) {
	const call = `{"type":"tool_search_call","call_id":"c1","execution":"client","status":"completed","arguments":{"query":"echo"}}`
	each(t, scope{from: responses}, func(c *caller) {
		codex := func(more string) gt.Request {
			return withTako(gt.Request{Fields: merged(codexFields, `{"tools":[`+toolSearch+`],"input":[`+codexStart+more+`]}`)})
		}
		turn := sim.Answers(sim.Call("tool_search", `{"query":"echo"}`).ID("c1"))
		if c.Provider == gt.Responses {
			turn = jsonReply(200, `{"id":"resp_1","status":"completed","output":[`+call+`]}`)
		}
		x := c.ask(codex(""), turn)
		same(c, "the item", x.Get(`output.#(type!="reasoning").[type,call_id,execution,arguments]`).Raw, `["tool_search_call","c1","client",{"query":"echo"}]`)

		more := items(x) + `,{"type":"tool_search_output","call_id":"c1","execution":"client","status":"completed","tools":[` +
			strings.Replace(namespace, `"strict"`, `"defer_loading":true,"strict"`, 1) + `]}`
		echo := spelled{"mcp__demo__echo", "mcp__demo__echo", "echo"}.in(c.Provider)
		x = c.ask(codex(more), sim.Answers(sim.Call(echo, "{}").In("mcp__demo").ID("c2")))
		contains(c, "the tools", strings.Join(x.first().ToolNames(), " "), echo)
		same(c, "calls", x.Calls, []sim.ToolCall{{ID: "c2", Name: "echo", Namespace: "mcp__demo", Arguments: "{}"}})
	})
}

func TestCodexsRequestSuitsEveryModel(t *testing.T) {
	eachCase(t, scope{from: responses, to: chat, modes: streams}, everyModel, func(c *caller, model string) {
		r := withTako(toolPlaces["in additional_tools"](""))
		r.Model = model
		x := c.ask(r, thinksAndCalls("Search.", "tako_search", query), thinksAndCalls("Echo.", "mcp__demo__echo", "{}"))

		// Codex forgets the items that it does not know.
		kept := strings.Trim(x.Get(`output.#(type!="tako_search_call")#`).Raw, "[]")
		r.Fields = toolPlaces["in additional_tools"](`,` + kept + `,{"type":"function_call_output","call_id":"` + x.Calls[0].ID + `","output":"Echo."}`).Fields
		same(c, "calls in the history", calls(c.ask(r).first().Calls()), []string{"tako_search " + query, "mcp__demo__echo {}"})
	})
}

func TestAWebSocketUpgradeGetsA426(t *testing.T) {
	t.Parallel()
	resp := gt.Start(t).Get("/v1/responses", "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==")
	same(t, "status", resp.Status, http.StatusUpgradeRequired)
}
