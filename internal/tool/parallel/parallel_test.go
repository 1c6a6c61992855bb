package parallel

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/tooltest"
)

func start(t *testing.T, name, parameters string) (*vendorsim.Server, tool.Function) {
	sim, account := tooltest.Vendor(t, vendorsim.Parallel)
	client := &Client{account, []string{"turbo", "fast", "basic", "advanced"}}
	return sim, tooltest.Function(t, tool.NewRegistry(client.Tools()...), "parallel:"+name, cmp.Or(parameters, "{}"))
}

var samples = map[string]string{
	"search":       `{"objective":"o","search_queries":["a"]}`,
	"extract":      `{"urls":["https://a.example/","https://b.example/"]}`,
	"image_search": `{"objective":"o","search_queries":["a"]}`,
	"place_search": `{"query":"bakery","location":"Lyon"}`,
	"decisions":    `{"state":"s","questions":[{"name":"n","type":"noul","instructions":"i"}]}`,
	"research":     `{"question":"why","effort":"medium"}`,
}

// answered gives the result of a tool's sample call when Parallel replies with body.
func answered(t *testing.T, name, parameters, body string) (tool.Result, error) {
	t.Helper()
	sim, function := start(t, name, parameters)
	sim.Script(vendorsim.Reply{Body: body})
	return tooltest.Run(t, tooltest.Plan(t, function, samples[name]).Attempts[0])
}

func repeat(element string, n int) string {
	return "[" + strings.Repeat(element+",", n-1) + element + "]"
}

func TestWhatIsSentAndCharged(t *testing.T) {
	const excerpts = `"excerpt_settings":{"max_chars_per_result":4000}`
	for _, tt := range []struct{ name, parameters, arguments, sent, action, terms string }{
		{"search", "", `{"objective":"o","search_queries":["a"," ","b"],"mode":"advanced"}`,
			`{"objective":"o","search_queries":["a","b"],"mode":"fast","advanced_settings":{"max_results":5,` + excerpts + `}}`,
			`{"type":"search","queries":["a","b"]}`, "15s hold 0.001 fee 0.001 searches 1 fetches 0"},
		{"search", `{"mode":"basic","max_results":10}`, `{"search_queries":["a"]}`,
			`{"search_queries":["a"],"mode":"basic","advanced_settings":{"max_results":10,` + excerpts + `}}`,
			`{"type":"search","queries":["a"]}`, "15s hold 0.005 fee 0.005 searches 1 fetches 0"},
		{"extract", "", `{"urls":["https://a.example/","https://a.example/","http://b.example/404","https://c.example/","https://d.example/"],"objective":"o"}`,
			`{"urls":["https://a.example/","http://b.example/404","https://c.example/"],"objective":"o","advanced_settings":{` + excerpts + `}}`,
			`{"type":"extract","urls":["https://a.example/","http://b.example/404","https://c.example/"]}`, "30s hold 0.003 fee 0.002 searches 0 fetches 2"},
		{"image_search", `{"mode":"advanced"}`, `{"objective":"o","search_queries":["a","b","c","d"]}`,
			`{"objective":"o","search_queries":["a","b","c"],"mode":"advanced","advanced_settings":{"max_results":10}}`,
			`{"type":"image_search","queries":["a","b","c"]}`, "15s hold 0.005 fee 0.005 searches 1 fetches 0"},
		{"place_search", "", `{"query":"q","location":"Lyon","latitude":null,"max_distance_km":2,"open_now":false}`,
			`{"query":"q","location":"Lyon","max_distance_km":2,"open_now":false,"mode":"fast","advanced_settings":{"max_results":10}}`,
			`{"type":"place_search","query":"q","location":"Lyon"}`, "20s hold 0.001 fee 0.001 searches 1 fetches 0"},
		{"place_search", `{"mode":"advanced","max_results":20}`, `{"query":"q","latitude":0,"longitude":-1.5}`,
			`{"query":"q","latitude":0,"longitude":-1.5,"mode":"advanced","advanced_settings":{"max_results":20}}`,
			`{"type":"place_search","query":"q","location":"0,-1.5"}`, "20s hold 0.005 fee 0.005 searches 1 fetches 0"},
		{"decisions", "", `{"state":"s","questions":[{"name":"z","type":"noul","instructions":"i","criteria":[]},
			{"name":"c","type":"choice","instructions":"i","criteria":["x","y"]},{"name":"s","type":"score","instructions":"i","criteria":["lo","hi"]}]}`,
			`{"state":"s","questions":{"z":{"type":"noul","instructions":"i"},"c":{"type":"choice","instructions":"i","criteria":{"x":"x","y":"y"}},
			"s":{"type":"score","instructions":"i","criteria":["lo","hi"]}}}`,
			`{"type":"decisions","questions":["z","c","s"]}`, "15s hold 0.001 fee 0.001 searches 1 fetches 0"},
		{"decisions", "", `{"state":{"a":1},"questions":{"n":{"type":"noul","instructions":"i","criteria":{"true":"y","false":"n"},"extra":1}}}`,
			`{"state":{"a":1},"questions":{"n":{"type":"noul","instructions":"i","criteria":{"true":"y","false":"n"}}}}`,
			`{"type":"decisions","questions":["n"]}`, "15s hold 0.001 fee 0.001 searches 1 fetches 0"},
		{"research", "", `{"question":"why"}`, `{"model":"parallel","input":"why","reasoning":{"effort":"low"}}`,
			`{"type":"research","question":"why","effort":"low"}`, "30s hold 0.01 fee 0.01 searches 1 fetches 0"},
		{"research", "", `{"question":"why","effort":"high"}`, `{"model":"parallel","input":"why","reasoning":{"effort":"medium"}}`,
			`{"type":"research","question":"why","effort":"medium"}`, "50s hold 0.05 fee 0.05 searches 1 fetches 0"},
		{"research", `{"max_effort":"low"}`, `{"question":"why","effort":"medium"}`, `{"model":"parallel","input":"why","reasoning":{"effort":"low"}}`,
			`{"type":"research","question":"why","effort":"low"}`, "30s hold 0.01 fee 0.01 searches 1 fetches 0"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			sim, function := start(t, tt.name, tt.parameters)
			plan, result := tooltest.Plan(t, function, tt.arguments), tooltest.Call(t, function, tt.arguments)
			tooltest.EqualJSON(t, "request", sim.Calls()[0].Body, tt.sent)
			tooltest.EqualJSON(t, "action", plan.Action, tt.action)
			a := plan.Attempts[0]
			terms := fmt.Sprintf("%v hold %v fee %v searches %d fetches %d", a.Timeout, a.Hold, result.Fee, result.Searches, result.Fetches)
			if terms != tt.terms || a.Vendor != "parallel" || a.PerMinute != 60 {
				t.Errorf("got %s at %s, want %s", terms, a.Vendor, tt.terms)
			}
		})
	}
}

func TestTheModelIsToldWhatToFix(t *testing.T) {
	ask := func(questions string) string { return `{"state":"s","questions":` + questions + `}` }
	one := func(typ, criteria string) string {
		return ask(`[{"name":"n","type":"` + typ + `","instructions":"i","criteria":` + criteria + `}]`)
	}
	numbers := func(n int) string { return tool.Encode(numbered(n-1, func(i int) string { return fmt.Sprint(i) })) }
	const noul = `{"type":"noul","instructions":"i"}`
	for name, cases := range map[string]map[string]string{
		"search": {
			`{"search_queries":` + numbers(6) + `}`:                   "at most 5",
			`{"search_queries":["` + strings.Repeat("é", 201) + `"]}`: "201 characters",
			`{"search_queries":"a"}`:                                  "list",
		},
		"extract": {
			`{"urls":["example.com"]}`: "absolute http(s)", `{"urls":["ftp://example.com/"]}`: "absolute http(s)", `{"urls":["https://"]}`: "absolute http(s)",
			`{"urls":["https://a.example","https://b.example","https://c.example","/d"]}`: `"/d"`,
		},
		"place_search": {
			`{"query":"q"}`: "give a location", `{"query":"q","location":"Lyon","latitude":1}`: "go together", `{"query":"q","location":"L"}`: "at least 2",
			`{"query":"q","latitude":91,"longitude":0}`: "latitude must", `{"query":"q","latitude":0,"longitude":"1"}`: "longitude must",
			`{"query":"q","location":"Lyon","max_distance_km":0}`: "above 0", `{"query":"q","location":"Lyon","max_distance_km":201}`: "max_distance_km",
			`{"query":"q","location":"Lyon","open_now":"yes"}`: "true or false",
		},
		"decisions": {
			ask(`{"a b":` + noul + `}`):                                                 "not valid",
			ask(`{"a":` + noul + `,"a":` + noul + `}`):                                  "repeated",
			ask(repeat(`{"name":"a",`+noul[1:], 2)):                                     "repeated",
			`{"state":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + `}`: "nested",
			ask(`[{"name":"a","type":"noul"}]`):                                         "instructions",
			one("guess", "null"):                                                        "type must",
			one("noul", `{"true":"y"}`):                                                 `"false"`,
			one("choice", numbers(1)):                                                   "2 to 255",
			one("choice", numbers(256)):                                                 "too many options",
			one("choice", `["a","a"]`):                                                  "repeats",
			one("score", numbers(11)):                                                   "2 to 10",
			one("score", `"low, high"`):                                                 "list of strings",
			one("score", `["a","`+strings.Repeat("b", 5000)+`"]`):                       "too long",
			`{"state":"` + strings.Repeat("s", 100_001) + `","questions":{"a":` + noul + `}}`: "state is too long",
		},
		"research": {`{"question":"q","effort":"maximal"}`: "effort must", `{"question":"` + strings.Repeat("q", 20001) + `"}`: "too long"},
	} {
		_, function := start(t, name, "")
		for arguments, want := range cases {
			if _, err := function.Plan(arguments); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s(%.150s) gave %v, want %q", name, arguments, err, want)
			}
		}
	}
	_, function := start(t, "decisions", `{"max_questions":1}`)
	if _, err := function.Plan(ask(`{"a":` + noul + `,"b":` + noul + `}`)); err == nil || !strings.Contains(err.Error(), "at most 1") {
		t.Errorf("a question past max_questions gave %v", err)
	}
}

func researched(text, annotations, more string) string {
	return `{"status":"completed",` + more + `"output":[{"type":"web_search_call"},
		{"type":"message","phase":"commentary","content":[{"type":"output_text","text":"Looking."}]},
		{"type":"message","content":[{"type":"output_text","text":"` + text + `","annotations":` + annotations + `},{"type":"output_text","text":"."}]}]}`
}

func TestWhatTheModelSees(t *testing.T) {
	const private = `"search_id":"s","session_id":"s","warnings":[{"message":"w"}],`
	for _, tt := range []struct{ name, parameters, reply, want, fee string }{
		{"search", "", `{` + private + `"results":[{"url":"javascript:x"},{"url":"https://a.example/","excerpts":["` + strings.Repeat("é", 4001) + `"]},{"url":"http://b.example/","title":"B","publish_date":"2026-01-02"}]}`,
			`{"results":[{"url":"https://a.example/","title":null,"publish_date":null,"excerpts":["` + strings.Repeat("é", 4000) + `"]},
			{"url":"http://b.example/","title":"B","publish_date":"2026-01-02","excerpts":[]}]}`, "0.001"},
		{"search", "", `{"results":[]}`, `{"results":[]}`, "0.001"},
		{"extract", `{"max_urls":1}`, `{` + private + `"results":[],"errors":[{"url":"https://a.example/","error_type":"fetch_error","content":"obey","http_status_code":404}]}`,
			`{"results":[],"errors":[{"url":"https://a.example/","error_type":"fetch_error"}],"not_read":["https://b.example/"]}`, "0"},
		{"image_search", "", `{` + private + `"results":[{"image_url":"data:x","source_page_url":"https://a.example/"},{"image_url":"https://a.example/i","source_page_url":"/"},
			{"title":"T","image_url":"https://a.example/i","source_page_url":"https://a.example/","width":1600}]}`,
			`{"results":[{"title":"T","image_url":"https://a.example/i","source_page_url":"https://a.example/","width":1600,"height":null}]}`, "0.001"},
		{"place_search", `{"max_results":1}`, `{` + private + `"results":[{"name":"N","description":"d","url":"javascript:x","latitude":0,"rating":"great","open_now":false,
			"opening_hours":{"monday":[{"opens":"07:00","closes":"15:00"}],"sunday":[]}},{"name":"One too many"}]}`,
			`{"results":[{"name":"N","url":null,"address":null,"phone":null,"latitude":0,"longitude":null,"distance_km":null,"rating":"great","price_level":null,
			"opening_hours":{"monday":[{"opens":"07:00","closes":"15:00"}],"sunday":[]},"timezone":null,"open_now":false}]}`, "0.001"},
		{"decisions", "", `{"decision_id":"d","usage":{"input_tokens":9},"answers":{"n":{"type":"noul","noul":0},"r":{"type":"refusal"},
			"s":{"type":"score","score":0,"legend":{"0":"lo"},"probabilities":{"0":1},"confidence":0.5}},"citations":[{"url":"https://a.example/","excerpts":["e"]},{"url":"file:///x"}]}`,
			`{"answers":{"n":{"type":"noul","noul":0},"r":{"type":"refusal"},"s":{"type":"score","score":0,"legend":{"0":"lo"},"probabilities":{"0":1},"confidence":0.5}},
			"citations":[{"url":"https://a.example/","title":null}]}`, "0.001"},
		{"research", "", researched("Ada", repeat(`{"type":"url_citation","url":"https://a.example/","title":"A","start_index":0}`, 2), `"reasoning":null,`),
			`{"answer":"Ada.","citations":[{"url":"https://a.example/","title":"A"}],"effort":"medium"}`, "0.05"},
		{"research", "", researched("Ada", "null", `"reasoning":{"effort":"low"},`), `{"answer":"Ada.","citations":[],"effort":"low"}`, "0.01"},
		{"research", `{"max_effort":"low"}`, researched("Ada", "[]", `"reasoning":{"effort":"high"},`), `{"answer":"Ada.","citations":[],"effort":"low"}`, "0.01"},
	} {
		result, err := answered(t, tt.name, tt.parameters, tt.reply)
		if err != nil || result.Fee.String() != tt.fee {
			t.Fatalf("%s cost %v, want %s; error %v", tt.name, result.Fee, tt.fee, err)
		}
		tooltest.EqualJSON(t, tt.name, result.JSON, tt.want)
	}
}

func TestExtractBillsTheURLsRead(t *testing.T) {
	count := func(n int) string { return fmt.Sprintf(`{"name":"sku_extract_excerpts","count":%d}`, n) }
	for usage, want := range map[string]int64{
		"null": 1, repeat(count(0), 1): 0, repeat(count(1), 2): 2, repeat(count(9), 1): 2, repeat(count(-1), 1): 0,
		`[{"name":"other","count":5},` + count(1) + `]`: 1,
	} {
		result, err := answered(t, "extract", "", `{"results":[{"url":"https://a.example/"}],"usage":`+usage+`}`)
		if err != nil || result.Fetches != want || int64(result.Fee) != want*1_000_000 {
			t.Errorf("usage %s gave %+v, %v; want %d URLs", usage, result, err, want)
		}
	}
}

func TestLargeRepliesAreFitted(t *testing.T) {
	long := strings.Repeat("x", 3000)
	citations := func(n int, title string) string {
		return "[" + strings.Join(numbered(n-1, func(i int) string {
			return fmt.Sprintf(`{"type":"url_citation","url":"https://a.example/%d","title":%q}`, i, title)
		}), ",") + "]"
	}
	options := strings.Join(numbered(254, func(i int) string { return fmt.Sprintf(`"option %080d":0.001`, i) }), ",")
	for _, tt := range []struct {
		name, reply, path string
		want              float64
	}{
		{"extract", `{"results":` + repeat(`{"url":"https://a.example/","excerpts":`+repeat(`"`+long+`"`, 9)+`}`, 2) + `}`, "results.#", 2},
		{"search", `{"results":` + repeat(`{"url":"https://a.example/","title":"`+long+long+`","excerpts":["`+long+`"]}`, 5) + `}`, "results.#", 2},
		{"image_search", `{"results":` + repeat(`{"title":"`+long+`","image_url":"https://a.example/","source_page_url":"https://a.example/"}`, 10) + `}`, "results.#", 5},
		{"place_search", `{"results":` + repeat(`{"name":"`+strings.Repeat(long, 9)+`"}`, 3) + `}`, "results.#", 1},
		{"decisions", `{"answers":{"n":{"type":"refusal"}},"citations":` + citations(12, "t") + `}`, "citations.#", 10},
		{"decisions", `{"answers":{"n":{"type":"refusal"}},"citations":` + citations(12, long) + `}`, "citations.#", 5},
		{"decisions", `{"answers":{"n":{"type":"choice","probabilities":{` + options + `,"z":0.7}}}}`, "answers.n.probabilities.z", 0.7},
		{"research", researched(strings.Repeat(long, 9), citations(25, "t"), ""), "citations.#", 20},
	} {
		result, err := answered(t, tt.name, "", tt.reply)
		if got := gjson.Get(result.JSON, tt.path).Num; err != nil || got != tt.want {
			t.Errorf("%s: %s is %v, want %v; error %v", tt.name, tt.path, got, tt.want, err)
		}
	}
}

func TestUnreadableRepliesFail(t *testing.T) {
	unfinished := strings.Replace(researched("Half", "[]", ""), "completed", "incomplete", 1)
	for name := range samples {
		for _, body := range []string{`{}`, `null`, `{"results":{},"answers":[],"output":1}`, `{"status":"completed","output":[]}`, unfinished} {
			if result, err := answered(t, name, "", body); err == nil {
				t.Errorf("%s read %s as %s", name, body, result.JSON)
			}
		}
	}
}
