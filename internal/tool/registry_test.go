package tool_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/parallel"
	"github.com/toolgate/toolgate/internal/tool/tako"
	"github.com/toolgate/toolgate/internal/tool/upstream"
	"github.com/toolgate/toolgate/internal/tool/web"
)

// registry has every built-in tool, on unless states says otherwise for its type or vendor.
func registry(states map[string]tool.State) *tool.Registry {
	account := upstream.Account{APIKey: "key"}
	client := &parallel.Client{Account: account, SearchModes: []string{"turbo", "fast"}}
	tools := append(client.Tools(), web.Fetch(web.ParallelFetch(client)), web.Search(web.ParallelSearch(client)), tako.Search(account))
	for _, t := range tools {
		vendor, _, _ := strings.Cut(t.Type, ":")
		t.State = cmp.Or(states[t.Type], states[vendor], t.State)
	}
	return tool.NewRegistry(tools...)
}

func ask(r *tool.Registry, header, tools string) (tool.Asked, *llm.Error) {
	var entries []llm.ServerToolEntry
	for i, entry := range gjson.Parse(tools).Array() {
		if typ := entry.Get("type").Str; typ != "function" {
			entries = append(entries, llm.ServerToolEntry{Index: i, Type: typ, Raw: entry.Raw})
		}
	}
	return r.Ask(strings.Split(header, "\n"), entries)
}

func configure(t *testing.T, r *tool.Registry, header, tools string) ([]*tool.Use, *llm.Error) {
	asked, err := ask(r, header, tools)
	if err != nil {
		return nil, err
	}
	return r.Configure(t.Context(), asked, "acme")
}

func TestHeaderAndEntriesCombine(t *testing.T) {
	for _, tt := range []struct{ header, tools, want string }{
		{"", `[]`, ""},
		{" , ", `[]`, ""},
		{"TAKO:Search", `[]`, "tako_search=5"},
		{"parallel:extract ,\ttako:search,,tako:search\nParallel:Search", `[]`, "tako_search=5 parallel_search=5 parallel_extract=3"},
		{"tako:search", `[{"type":"tako:search","parameters":{"max_uses":2}}]`, "tako_search=2"},
		{"tako:search", `[{"type":"web:fetch"},{"type":"parallel:research"}]`, "tako_search=5 parallel_research=1 web_fetch=5"},
		{"parallel:decisions,parallel:place_search,parallel:image_search", `[]`, "parallel_image_search=3 parallel_place_search=3 parallel_decisions=3"},
		{"", `[{"type":"tako:search","parameters":{"max_uses":3.0}}]`, "tako_search=3"},
		{"", `[{"parameters":{"max\u005fuses":1e1},"type":"tako:search"}]`, "tako_search=10"},
		{"", `[{"type":"tako:search","parameters":null}]`, "tako_search=5"},
		{"", `[{"type":"parallel:research","parameters":{"max_uses":3,"max_effort":"low"}}]`, "parallel_research=3"},
		{"", `[{"type":"parallel:research","parameters":{"max_uses":2}}]`, "parallel_research=2"},
	} {
		uses, err := configure(t, registry(nil), tt.header, tt.tools)
		var got []string
		for _, use := range uses {
			got = append(got, fmt.Sprintf("%s=%d", use.Name, use.MaxUses))
		}
		if err != nil || strings.Join(got, " ") != tt.want {
			t.Errorf("%q with %s gave %q, %v; want %q", tt.header, tt.tools, got, err, tt.want)
		}
	}
}

func TestBadParametersAreNamed(t *testing.T) {
	for typ, cases := range map[string][]string{
		"tako:search": {
			`"max_uses":0`, `"max_uses":11`, `"max_uses":2.5`, `"max_uses":"3"`, `"max_uses":true`, `"max_uses":null`, `"max_uses":1e999`,
			`"max_uses":1,"max_uses":2`, `"count":6`, `"count":-1`, `"effort":"deep"`, `"effort":1`, `"sources":[]`, `"sources":"web"`,
			`"sources":["web","news"]`, `"sources":[1]`, `"include_contents":true`, `"variable_cost":true`, `"MAX_USES":1`,
		},
		"parallel:search":       {`"mode":"basic"`, `"mode":"advanced"`, `"max_results":11`, `"fetch_policy":{}`, `"session_id":"s"`},
		"parallel:extract":      {`"max_urls":6`, `"full_content":true`},
		"parallel:image_search": {`"mode":"turbo"`, `"max_results":21`},
		"parallel:place_search": {`"mode":"basic"`, `"max_results":0`, `"location":"Paris"`},
		"parallel:decisions":    {`"max_questions":21`, `"mode":"fast"`},
		"parallel:research":     {`"max_uses":4`, `"max_uses":3`, `"max_effort":"high"`, `"background":true`},
		"web:search": {
			`"allowed_domains":"a.com"`, `"allowed_domains":["a b"]`, `"blocked_domains":[""]`, `"allowed_domains":["a.com,b.com"]`,
			`"allowed_domains":["me@a.com"]`, `"blocked_domains":["a.com"],"allowed_domains":["b.com"]`,
		},
	} {
		for _, parameters := range cases {
			_, err := configure(t, registry(nil), "", fmt.Sprintf(`[{"type":"function"},{"type":%q,"parameters":{%s}}]`, typ, parameters))
			checkInvalid(t, typ+" "+parameters, err, "tools[1].parameters."+strings.Split(parameters, `"`)[1])
		}
	}
}

func TestBadEntriesAreNamed(t *testing.T) {
	for _, tt := range []struct{ header, tools, param string }{
		{"", `[{"type":"tako:search"},{"type":"function"},{"type":"tako:search"}]`, "tools[2]"},
		{"", `[{"type":"tako:answer"}]`, "tools[0].type"},
		{"", `[{"type":"mcp:https://example.com"}]`, "tools[0].type"},
		{"", `[{"type":"tako:search","max_uses":2}]`, "tools[0].max_uses"},
		{"", `[{"type":"tako:search","name":"x"}]`, "tools[0].name"},
		{"", `[{"type":"tako:search","parameters":[]}]`, "tools[0].parameters"},
		{"", `[{"type":"tako:search","parameters":{},"parameters":{}}]`, "tools[0].parameters"},
		{"tako:search, tako", `[]`, "x-tm-tools"},
		{"tako:search parallel:search", `[]`, "x-tm-tools"},
	} {
		_, err := configure(t, registry(nil), tt.header, tt.tools)
		checkInvalid(t, tt.header+tt.tools, err, tt.param)
		if err != nil && tt.param == tool.Header && !strings.Contains(err.Message, "tako:search, parallel:search, parallel:extract") {
			t.Errorf("%q does not list the header's values", err.Message)
		}
	}
}

func checkInvalid(t *testing.T, input string, err *llm.Error, param string) {
	t.Helper()
	if err == nil || err.Status != 400 || err.Code != "invalid_request" || err.Param != param || !strings.Contains(err.Message, param) {
		t.Errorf("%s gave %#v, want a 400 that names %s", input, err, param)
	}
}

const withoutParallel = "Remove the x-tm-tools header (or the parallel:* tools) to send this request without them."

func TestToolsThatAreNotServed(t *testing.T) {
	type states = map[string]tool.State
	without := func(typ string) string {
		return "Remove " + typ + " from the x-tm-tools header (or the tools list) to send this request without it."
	}
	for _, tt := range []struct {
		states                     states
		header, tools              string
		param, opening, wantEnding string
	}{
		{states{"tako": tool.Off}, "tako:search", `[]`, "x-tm-tools", "tako:search is not enabled on this gateway", without("tako:search")},
		{states{"tako": tool.Off}, "tako:search", `[{"type":"tako:search"}]`, "tools", "tako:search is not enabled", without("tako:search")},
		{states{"parallel": tool.Off}, "parallel:extract", `[{"type":"tako:search"}]`, "x-tm-tools", "parallel:extract is not enabled", withoutParallel},
		{states{"parallel:image_search": tool.Off}, "parallel:search", `[{"type":"parallel:image_search"}]`, "tools", "parallel:image_search is not enabled", without("parallel:image_search")},
		{states{"parallel:research": tool.Off}, "parallel:research", `[]`, "x-tm-tools", "parallel:research is not enabled", without("parallel:research")},
		{nil, "mcp:docs", `[]`, "x-tm-tools", "mcp:docs is not enabled", without("mcp:docs")},
		{states{"tako": tool.KeyMissing, "web": tool.Off}, "tako:search,web:fetch", `[]`, "x-tm-tools", "web:fetch is not enabled", without("web:fetch")},
		{states{"parallel": tool.KeyMissing}, "parallel:search", `[]`, "", "parallel:search is turned on but not configured", withoutParallel},
	} {
		status, code := 400, "server_tool_unsupported"
		if tt.param == "" {
			status, code = 503, "gateway_error"
		}
		_, err := configure(t, registry(tt.states), tt.header, tt.tools)
		if err == nil || err.Status != status || err.Code != code || err.Param != tt.param || err.Retryable ||
			!strings.HasPrefix(err.Message, tt.opening) || !strings.HasSuffix(err.Message, tt.wantEnding) {
			t.Errorf("%v, %q, %s gave %#v", tt.states, tt.header, tt.tools, err)
		}
	}
}

func TestRefuse(t *testing.T) {
	for _, tt := range []struct{ header, tools, param, ending string }{
		{"tako:search", `[]`, "x-tm-tools", "Remove the x-tm-tools header (or the tako:search tool) to send this request without it."},
		{"parallel:search", `[{"type":"tako:search"}]`, "tools", withoutParallel},
	} {
		asked, _ := ask(registry(nil), tt.header, tt.tools)
		if err := asked.Refuse("No."); err.Code != "server_tool_unsupported" || err.Param != tt.param || err.Message != "No. "+tt.ending {
			t.Errorf("%q with %s gave %#v", tt.header, tt.tools, err)
		}
	}
}

func TestNative(t *testing.T) {
	for asked, want := range map[int]int{0: 5, 8: 8, 500: 10} {
		if use, ok := registry(nil).Native(false, tool.NativeOptions{MaxUses: asked}); !ok || use.Name != "web_search" || use.MaxUses != want {
			t.Errorf("max_uses %d gave %+v, want %d", asked, use, want)
		}
	}
	for _, allowed := range []string{"example.com/docs", "not a domain"} {
		use, _ := registry(nil).Native(true, tool.NativeOptions{Allowed: []string{allowed}})
		if _, err := use.Functions[0].Plan(`{"url":"https://example.com/blog"}`); err == nil || use.Name != "web_fetch" {
			t.Errorf("%s lets a page outside %q through", use.Name, allowed)
		}
	}
	for _, state := range []tool.State{tool.Off, tool.KeyMissing} {
		if _, ok := registry(map[string]tool.State{"web": state}).Native(false, tool.NativeOptions{}); ok {
			t.Errorf("a tool that is %q stands in for a native one", state)
		}
	}
}

func TestEveryFunctionKeepsTheContract(t *testing.T) {
	r := registry(nil)
	if len(r.List("")) != 9 {
		t.Fatalf("listed %v", r.List(""))
	}
	for _, info := range r.List("") {
		uses, _ := configure(t, r, info.Type, `[]`)
		function := uses[0].Functions[0]
		schema := gjson.Parse(function.Schema)
		if function.Name != uses[0].Name || !tool.IsFunction(function.Name) || info.Params[0].Name != "max_uses" ||
			!gjson.Valid(function.Schema) || schema.Get("type").Str != "object" || strings.Contains(function.Schema, `Of"`) {
			t.Errorf("%s is described as %+v", info.Type, function)
		}
		required := schema.Get("required").Array()
		for _, arguments := range []string{"", "{}", "null", "[]", `"text"`, `{"query":"cut off`, `{"query":5,"url":[],"urls":"x","question":{},"state":1,"questions":7}`} {
			plan, err := function.Plan(arguments)
			if err == nil || !gjson.Valid(plan.Action) || gjson.Get(plan.Action, "type").Str == "" || strings.Contains(plan.Action, "null") {
				t.Errorf("%s(%s) gave the action %s and the error %v", function.Name, arguments, plan.Action, err)
			} else if arguments == "{}" && !slices.ContainsFunc(required, func(name gjson.Result) bool { return strings.HasPrefix(err.Error(), name.Str) }) {
				t.Errorf("%s({}) gave %q, which names no required argument", function.Name, err)
			}
		}
	}
}

func TestIsFunction(t *testing.T) {
	for name, want := range map[string]bool{
		"parallel_image_search": true, "mcp_docs": true, "mcp_docs_find": true,
		"mcp__docs__find": false, "mcp": false, "parallel_map": false, "code_execution": false, "tako:search": false,
	} {
		if tool.IsFunction(name) != want {
			t.Errorf("IsFunction(%q) is not %v", name, want)
		}
	}
}

func BenchmarkConfigureAndPlan(b *testing.B) {
	r, header := registry(nil), []string{"tako:search"}
	b.ReportAllocs()
	for b.Loop() {
		asked, _ := r.Ask(header, nil)
		uses, _ := r.Configure(b.Context(), asked, "acme")
		if _, err := uses[0].Functions[0].Plan(`{"query":"US CPI 2026"}`); err != nil {
			b.Fatal(err)
		}
	}
}
