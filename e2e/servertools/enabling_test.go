package servertools

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
)

const (
	unsupported    = "server_tool_unsupported"
	invalid        = "invalid_request"
	parallelEnding = "Remove the x-tm-tools header (or the parallel:* tools) to send this request without them."
)

func (s scene) endsWith(message, ending string) {
	s.t.Helper()
	if !strings.HasSuffix(message, ending) {
		s.t.Errorf("%q does not end with %q", message, ending)
	}
}

func TestToolsAreTurnedOnByEntryOrHeader(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		for _, tt := range []struct {
			request gt.Request
			want    []string
		}{
			{tako, []string{"tako_search"}},
			{byHeader("tako:search"), []string{"tako_search"}},
			{byHeader("Parallel:Extract ,TAKO:SEARCH,  parallel:search,tako:search"), []string{"tako_search", "parallel_search", "parallel_extract"}},
			{gt.Request{Header: []string{"x-tm-tools: parallel:search", "x-tm-tools: tako:search"}}, []string{"tako_search", "parallel_search"}},
			{gt.Request{ServerTools: []string{"parallel:research"}, Header: []string{"x-tm-tools: parallel:decisions"}}, []string{"parallel_decisions", "parallel_research"}},
		} {
			s.Script(says("No need."))
			a := s.ask(tt.request)
			s.same("the offered tools", slices.Sorted(slices.Values(s.last().ToolNames())), slices.Sorted(slices.Values(tt.want)))
			s.counted(a.Response, strings.Join(tt.want, "=0, ")+"=0")
			s.same("the cost of a request with no call", a.Usage.Cost, 0.002)
		}
	})
}

func TestAnEntrysParametersWinOverTheHeader(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Script(turn(search("US CPI")), says("Done."))
		s.ask(gt.Request{ServerTools: []string{entry("tako:search", `{"effort":"instant"}`)}, Header: []string{"x-tm-tools: tako:search"}})
		s.same("the effort", sentTo(s.Tako).Get("effort").Str, "instant")
		s.same("the offered tools", s.last().ToolNames(), []string{"tako_search"})
	}, gt.Whole)
}

func TestARequestWithNoServerToolIsUnchanged(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.Script(turn(search("US CPI")))
		a := s.ask(gt.Request{Functions: []string{"tako_search"}, Header: []string{"x-tm-tools: "}})
		s.same("the client's calls and Tako's", []int{len(a.Calls), s.Tako.Count()}, []int{1, 0})
		s.counted(a.Response, "")
		s.lacks("the answer", a.Body, "server_tool_turns", "tako_search_requests", "iterations")
	})
}

func TestTheModelSeesEachToolsArguments(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		var r gt.Request
		for _, tool := range sevenTools {
			r.ServerTools = append(r.ServerTools, tool.typ)
		}
		s.Script(says("No need."))
		s.ask(r)
		got := map[string]string{}
		for _, tool := range s.last().Tools {
			got[tool.Name] = gjson.Get(tool.Schema, "properties.@keys").Raw
		}
		s.same("the functions", got, map[string]string{
			"tako_search":           `["query"]`,
			"parallel_search":       `["objective","search_queries"]`,
			"parallel_extract":      `["urls","objective"]`,
			"parallel_image_search": `["objective","search_queries"]`,
			"parallel_place_search": `["query","location","latitude","longitude","max_distance_km","open_now"]`,
			"parallel_decisions":    `["state","questions"]`,
			"parallel_research":     `["question","effort"]`,
		})
	}, gt.Whole)
}

func TestABadParameterIsNamed(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		for _, tt := range []struct{ typ, parameters, field string }{
			{"tako:search", `{"max_uses":0}`, "max_uses"},
			{"tako:search", `{"max_uses":11}`, "max_uses"},
			{"tako:search", `{"max_uses":1.5}`, "max_uses"},
			{"tako:search", `{"count":6}`, "count"},
			{"tako:search", `{"sources":[]}`, "sources"},
			{"tako:search", `{"effort":"deep"}`, "effort"},
			{"tako:search", `{"include_contents":true}`, "include_contents"},
			{"tako:search", `{"variable_cost":true}`, "variable_cost"},
			{"parallel:search", `{"mode":"basic"}`, "mode"},
			{"parallel:search", `{"mode":"advanced"}`, "mode"},
			{"parallel:search", `{"fetch_policy":{}}`, "fetch_policy"},
			{"parallel:extract", `{"max_urls":6}`, "max_urls"},
			{"parallel:extract", `{"full_content":true}`, "full_content"},
			{"parallel:image_search", `{"max_results":21}`, "max_results"},
			{"parallel:place_search", `{"location":"US"}`, "location"},
			{"parallel:decisions", `{"mode":"fast"}`, "mode"},
			{"parallel:research", `{"max_effort":"high"}`, "max_effort"},
			{"parallel:research", `{"max_uses":3}`, "max_uses"},
			{"parallel:research", `{"instructions":"x"}`, "instructions"},
			{"web:search", `{"max_results":0}`, "max_results"},
		} {
			r := gt.Request{Functions: []string{"read"}, ServerTools: []string{entry(tt.typ, tt.parameters)}}
			s.has("the message", s.refused(r, invalid, "tools[1].parameters."+tt.field), tt.field)
		}
	})
}

func TestAMalformedToolListIsRefused(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		s.has("the message", s.refused(with("tako:search", "parallel:search", "tako:search"), invalid, "tools[2]"), "tako:search")
		s.has("the message", s.refused(with(`{"type":"tako:search","max_uses":2}`), invalid, "tools[0].max_uses"), "max_uses")
		s.has("the message", s.refused(with("tako:graph"), invalid, "tools[0].type"), "tako:graph")
		s.has("the message", s.refused(gt.Request{ServerTools: tako.ServerTools, Choice: "parallel:search"}, invalid, "tool_choice"), "parallel:search")

		message := s.refused(byHeader("tako:search, tako:graph"), invalid, "x-tm-tools")
		s.has("the message", message, "x-tm-tools", "tako:graph")
		name := pick(s, "tools[1].function.name", "tools[1].name", "tools[1].name")
		for _, tool := range sevenTools {
			s.has("the list of values", message, tool.typ)
			for _, r := range []gt.Request{with(tool.typ), byHeader(tool.typ)} {
				r.Functions = []string{"read", tool.function()}
				s.has("the message", s.refused(r, invalid, name), tool.function())
			}
		}
	})
}

func TestSeveralAnswersAreRefused(t *testing.T) {
	on(t, gt.Chat, defaults, func(s scene) {
		s.refused(gt.Request{ServerTools: tako.ServerTools, Fields: `{"n":2}`}, invalid, "n")
		s.counted(s.ask(gt.Request{ServerTools: tako.ServerTools, Fields: `{"n":1}`}).Response, "tako_search=1")
	})
}

func TestAToolThatIsOffIsRefused(t *testing.T) {
	onSurfaces(t, configured(`vendors: {tako: null, parallel: null}`), func(s scene) {
		for _, tool := range sevenTools {
			for param, r := range map[string]gt.Request{"tools": with(tool.typ), "x-tm-tools": byHeader(tool.typ)} {
				message := s.refused(r, unsupported, param)
				s.has("the message", message, tool.typ, "not enabled on this gateway", "operator", "x-tm-tools header")
				if tool != takoSearch {
					s.endsWith(message, parallelEnding)
				}
			}
		}
	})
}

func TestOneParallelToolThatIsOffIsNamed(t *testing.T) {
	off := []string{"parallel:image_search", "parallel:place_search", "parallel:decisions", "parallel:research"}
	onSurfaces(t, configured(`tools: {disabled: ["`+strings.Join(off, `", "`)+`"]}`), func(s scene) {
		for _, typ := range off {
			for param, r := range map[string]gt.Request{"tools": with("parallel:search", typ), "x-tm-tools": byHeader("parallel:search," + typ)} {
				s.endsWith(s.refused(r, unsupported, param), "Remove "+typ+" from the x-tm-tools header (or the tools list) to send this request without it.")
			}
		}
	}, gt.Whole)
}

func TestAToolWithNoKeyIsA503(t *testing.T) {
	onSurfaces(t, configured(`vendors: {tako: {api_key: ""}, parallel: {api_key: ""}}`), func(s scene) {
		for _, r := range []gt.Request{tako, byHeader("tako:search"), with("parallel:extract")} {
			resp := s.send(r)
			s.same("the status and type", []any{resp.Status, resp.Failure().Type}, []any{503, pick(s, "server_error", "api_error", "server_error")})
			s.failedForGood(resp, http.StatusServiceUnavailable, "gateway_error", "turned on but not configured")
		}
		s.untouched()
	})
}

const specialModels = `
models:
  tm/cheap: {composite: [chat-model]}
  acme-llama: {routes: [chat/llama], price: {input: 0, output: 0}, dedicated_to: acme}
`

func TestToolsNeedACatalogModelAndAnOrganizationsKey(t *testing.T) {
	onSurfaces(t, configured(specialModels), func(s scene) {
		cases := []struct {
			caller        scene
			model, reason string
		}{{s, "tm/cheap", "composite"}, {s, "acme-llama", "dedicated"}, {s.as(s.NewUser("ann")), "", "organization"}}
		for _, tt := range cases {
			s.has("the message", tt.caller.refused(gt.Request{Model: tt.model, ServerTools: tako.ServerTools}, unsupported, "tools"), tt.reason)
			r := byHeader("tako:search,parallel:search")
			r.Model = tt.model
			s.endsWith(tt.caller.refused(r, unsupported, "x-tm-tools"), parallelEnding)
		}
		for _, tt := range cases {
			s.Script(says("Hello."))
			s.same("the answer with no tool", tt.caller.ask(gt.Request{Model: tt.model}).Text, "Hello.")
		}
	})
}

func TestMessagesRefusesAnthropicsOwnToolsBesideOurs(t *testing.T) {
	on(t, gt.Messages, defaults, func(s scene) {
		for _, typ := range []string{"web_search_20250305", "web_fetch_20250910", "code_execution_20250825"} {
			s.has("the message", s.refused(with("tako:search", anthropicTool(typ)), unsupported, "tools"), typ)
		}
		for _, typ := range []string{"bash_20250124", "text_editor_20250728", "computer_20250124", "memory_20250818"} {
			s.refusedEitherWay(typ, with(anthropicTool(typ)))
		}
		s.refusedEitherWay("mcp_servers", gt.Request{Fields: `{"mcp_servers":[{"type":"url","url":"https://example.com/mcp","name":"x"}]}`})
		s.refusedEitherWay("container", gt.Request{Fields: `{"container":"container_1"}`})
	})
}

func anthropicTool(typ string) string {
	return fmt.Sprintf(`{"type":%q,"name":%q}`, typ, typ[:strings.LastIndex(typ, "_")])
}

func TestResponsesRefusesStoredStateAndHostedTools(t *testing.T) {
	on(t, gt.Responses, defaults, func(s scene) {
		s.refusedEitherWay("previous_response_id", gt.Request{Fields: `{"previous_response_id":"resp_1"}`})
		s.refusedEitherWay("conversation", gt.Request{Fields: `{"conversation":"conv_1"}`})
		s.refusedEitherWay("background", gt.Request{Fields: `{"background":true}`})
		s.refusedEitherWay("file_search", with(`{"type":"file_search","vector_store_ids":["vs_1"]}`))
		s.refusedEitherWay("computer_use_preview", with(`{"type":"computer_use_preview","environment":"linux"}`))
		s.refusedEitherWay("code_interpreter", with(`{"type":"code_interpreter","container":{"type":"auto"}}`))
		s.counted(s.ask(gt.Request{ServerTools: tako.ServerTools, Fields: `{"background":false}`}).Response, "tako_search=1")
	})
}

// refusedEitherWay checks that r is refused for its cause, whether the header or an entry adds a server tool.
func (s scene) refusedEitherWay(cause string, r gt.Request) {
	s.t.Helper()
	header := r
	header.Header = []string{"x-tm-tools: tako:search"}
	s.has("the message", s.refused(header, unsupported, "x-tm-tools"), cause)
	r.ServerTools = append(r.ServerTools, "parallel:search")
	message := s.refused(r, unsupported, "tools")
	s.has("the message", message, cause)
	s.endsWith(message, parallelEnding)
}

func TestCodexsOwnToolsAreClientTools(t *testing.T) {
	additional := func(name string) string {
		return `{"input":[{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"` + name +
			`","parameters":{"type":"object","properties":{}}}]},{"role":"user","content":"Hi"}]}`
	}
	on(t, gt.Responses, defaults, func(s scene) {
		s.has("the message", s.refused(gt.Request{ServerTools: tako.ServerTools, Fields: additional("tako_search")}, invalid, "input"), "tako_search")

		r := takoUpTo(1)
		r.Fields = additional("read")
		s.Script(turn(search("US CPI")), says("Done."))
		s.ask(r)
		s.same("the tools and choice after the limit", []any{s.last().ToolNames(), s.last().Choice}, []any{[]string{"read"}, "auto"})

		a := s.ask(with("tako:search", `{"type":"tool_search","execution":"client","description":"Find tools.","parameters":{"type":"object","properties":{}}}`))
		s.same("the dropped names", a.Dropped(), []string{})
		s.has("the turn", string(s.last().Body), `"tool_search"`)
	})
}

func TestAHeaderThatYieldsIsNotChecked(t *testing.T) {
	on(t, gt.Messages, configured(`{vendors: {tako: null}, models: {tm/claude: {composite: [messages-model]}}}`), func(s scene) {
		for _, typ := range []string{"web_search_20250305", "web_fetch_20250910", "code_execution_20250825"} {
			s.Script(says("Hello."))
			a := s.ask(gt.Request{Model: "tm/claude", ServerTools: []string{anthropicTool(typ)}, Header: []string{"x-tm-tools: tako:search"}})
			s.same("the dropped names", a.Dropped(), []string{"header:x-tm-tools"})
			s.sameJSON("the tools", s.last().Get("tools"), "["+anthropicTool(typ)+"]")
		}
	})
}

func TestAHostedSearchIsDroppedWhileOurToolIsOn(t *testing.T) {
	on(t, gt.Responses, defaults, func(s scene) {
		for _, s.Provider = range gt.Protocols {
			a := s.ask(gt.Request{
				Functions: []string{"read"}, ServerTools: []string{`{"type":"web_search","external_web_access":false}`}, Header: []string{"x-tm-tools: tako:search"},
			})
			s.same("the dropped names and the tools", [][]string{a.Dropped(), s.last().ToolNames()}, [][]string{{"tools[1].web_search"}, {"read", "tako_search"}})
			s.counted(a.Response, "tako_search=1")
		}
	})
}
