package servertools

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

const followUp = "And in 2025?"

var (
	withSearch    = []string{"user: " + gt.Question, `call: tako_search {"query":"US CPI"}`, "result", "assistant: Prices rose.", "user: " + followUp}
	withoutSearch = []string{"user: " + gt.Question, "assistant: Prices rose.", "user: " + followUp}

	// likeCodex asks for the sealed item.
	likeCodex = gt.Request{Header: []string{"x-tm-tools: tako:search"}, Fields: `{"include":["reasoning.encrypted_content"],"store":false}`}
)

// outline is the latest turn's transcript, without the text of its results.
func (s scene) outline() []string {
	lines := s.last().Transcript()
	for i, line := range lines {
		if strings.HasPrefix(line, "result: ") {
			lines[i] = "result"
		}
	}
	return lines
}

// goOn sends an answer back with a further question.
func (s scene) goOn(r gt.Request, a *gt.Answer) *gt.Answer {
	s.t.Helper()
	s.Script(says("Less so."))
	return s.Ask(s.Request(r).Then(a, followUp))
}

func TestCallsSentBackAreTheModelsOwnOnlyWhileTheToolIsOn(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		a := s.searchOnce(tako)
		s.counted(s.goOn(tako, a).Response, "tako_search=0")
		s.same("the conversation with the tool on", s.outline(), pick(s, withoutSearch, withSearch, withSearch))
		if s.Surface == gt.Messages {
			s.sameJSON("the earlier result", s.results(1)[0], takoResult)
		}
		for _, off := range []gt.Request{{}, with("parallel:search")} {
			s.goOn(off, a)
			s.same("the conversation with the tool off", s.outline(), withoutSearch)
			s.lacks("the turn", string(s.last().Body), "tako", "Examplia", "server_tool")
		}
	}, allModes...)
}

func TestAFailedCallAndAClientsCallSurviveBeingSentBack(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		r := s.Request(gt.Request{Functions: []string{"read"}, ServerTools: tako.ServerTools})
		s.Tako.Script(vendorsim.Reply{Status: 500})
		s.Script(turn(modelsim.Reasoning("Search."), search("US CPI")), turn(modelsim.Reasoning("Read."), readFile), says("Done."))
		s.Ask(r.Then(s.Ask(r), "the file"))
		want := []string{`call: tako_search {"query":"US CPI"}`, `result: {"error":"tako_search failed"}`, `call: read {"path":"a.txt"}`, "result: the file"}
		s.same("the conversation", s.last().Transcript()[1:], pick(s, want[2:], want, want))
	}, allModes...)
}

func TestTheNewestMessageOfEachTurnGetsACacheMarker(t *testing.T) {
	const viaChat = `{providers: {openrouter: {}}, models: {claude-via-chat: {routes: [openrouter/anthropic/claude-sonnet-4.6], price: {input: 1, output: 5}}}}`
	onSurfaces(t, configured(viaChat), func(s scene) {
		for _, tt := range []struct {
			model, header string
			tools         []string
			want          int
		}{
			{"messages-model", "", tako.ServerTools, 1},
			{"messages-model", "false", tako.ServerTools, 0},
			{"messages-model", "", nil, 0},
			{"messages-model", "true", nil, 1},
			{"claude-via-chat", "", tako.ServerTools, 1},
			{"chat-model", "true", tako.ServerTools, 0},
		} {
			before := len(s.Model.Requests())
			s.ask(gt.Request{Model: tt.model, ServerTools: tt.tools, Header: []string{"x-tm-auto-cache:" + tt.header}})
			for _, turn := range s.Model.Requests()[before:] {
				newest := strings.Count(turn.Get("messages|@reverse|0").Raw, "cache_control")
				if turn.CacheMarkers != tt.want || newest != tt.want {
					s.t.Errorf("%+v: %d markers, %d on the newest message", tt, turn.CacheMarkers, newest)
				}
			}
		}
	}, gt.Whole)
}

func TestTheClientsCacheMarkersAreKeptWithinTheProvidersFour(t *testing.T) {
	const marked = `{"type":"text","text":"Cached.","cache_control":{"type":"ephemeral"}}`
	marking := func(inSystem int) gt.Request {
		system := strings.Join(slices.Repeat([]string{marked}, inSystem), ",")
		return gt.Request{ServerTools: tako.ServerTools, Fields: `{"system":[` + system + `],"messages":[{"role":"user","content":[` + marked + `]}]}`}
	}
	on(t, gt.Messages, defaults, func(s scene) {
		for _, inSystem := range []int{2, 3} {
			s.Script(turn(search("a")), turn(search("b")), says("Done."))
			s.ask(marking(inSystem))
			last := s.last()
			s.same("the markers in all, in the system prompt and on the question",
				[]int{last.CacheMarkers, len(last.Get("system.#.cache_control").Array()), len(last.Get("messages.0.content.#.cache_control").Array())}, []int{4, inSystem, 1})
		}
		r := marking(1)
		r.Model = "chat-model"
		s.has("the dropped names", s.ask(r).Meta("x-tm-dropped-params"), "messages[0].content[0].cache_control")
	})
}

func TestNativeResponsesTurnsKeepTheClientsToolsAndStoreNothing(t *testing.T) {
	const (
		custom    = `{"type":"custom","name":"exec","format":{"type":"grammar","syntax":"lark","definition":"start: /.+/"}}`
		namespace = `{"type":"namespace","name":"mcp__demo","description":"Demo.","tools":[{"type":"function","name":"tako_search","parameters":{"type":"object","properties":{}}}]}`
	)
	on(t, gt.Responses, defaults, func(s scene) {
		r := with(custom, namespace, `{"type":"web_search"}`, "tako:search")
		r.Fields = `{"store":true}`
		s.Script(turn(search("US CPI")), turn(search("the client's").In("mcp__demo")))
		a := s.ask(r)
		for _, turn := range s.Turns(2) {
			s.sameJSON("the tools and store", turn.Get("[tools.0,tools.1,tools.#,store]"), "["+custom+","+namespace+",3,false]")
		}
		s.has("the dropped names", a.Meta("x-tm-dropped-params"), "tools[2].web_search")
		s.same("the searches and the client's call", []any{s.Tako.Count(), len(a.Calls), a.Get(`output.#(type=="function_call").namespace`).Str}, []any{1, 1, "mcp__demo"})
	})
}

// asCodexKeeps gives a request whose history has no call items, which Codex discards.
func asCodexKeeps(r gt.Request, a *gt.Answer, edit func(item gjson.Result) string) gt.Request {
	items := []string{`{"role":"user","content":"` + gt.Question + `"}`}
	for _, item := range a.Get("output").Array() {
		if item.Get("type").Str != "tako_search_call" {
			items = append(items, edit(item))
		}
	}
	r.Fields = `{"include":["reasoning.encrypted_content"],"input":[` + strings.Join(items, ",") + `,{"role":"user","content":"` + followUp + `"}]}`
	return r
}

func unedited(item gjson.Result) string { return item.Raw }

func sealedContent(a *gt.Answer) string {
	return a.Get(`output.#(encrypted_content%"tm1.*").encrypted_content`).Str
}

func TestASealedItemCarriesCallsAndResultsThroughCodexsHistory(t *testing.T) {
	t.Parallel()
	for _, provider := range gt.Protocols {
		t.Run(string(provider), func(t *testing.T) {
			on(t, gt.Responses, defaults, func(s scene) {
				s.Provider = provider
				a := s.searchOnce(likeCodex)
				kept := asCodexKeeps(likeCodex, a, unedited)
				off := kept
				off.Header = nil
				for name, tt := range map[string]struct {
					r    gt.Request
					want []string
				}{"as Codex keeps it": {kept, withSearch}, "with the call item too": {s.Request(likeCodex).Then(a, followUp), withSearch}, "with the tool off": {off, withoutSearch}} {
					s.Script(says("Less so."))
					s.ask(tt.r)
					s.same("the conversation "+name, s.outline(), tt.want)
					s.lacks("the turn", string(s.last().Body), "tm1.")
					if tt.r.Header != nil {
						s.sameJSON("the earlier result", s.results(1)[0], takoResult)
					}
				}
			}, allModes...)
		})
	}
}

func TestASealedItemIsSentOnlyWhenAskedForAndCannotBeRead(t *testing.T) {
	on(t, gt.Responses, defaults, func(s scene) {
		s.same("the item when not asked for", sealedContent(s.searchOnce(tako)), "")
		sealed := strings.TrimPrefix(sealedContent(s.searchOnce(likeCodex)), "tm1.")
		decoded, err := base64.RawURLEncoding.DecodeString(sealed)
		if err != nil || len(decoded) == 0 {
			s.t.Fatalf("the sealed content is %q: %v", sealed, err)
		}
		s.lacks("the sealed content", string(decoded), "US CPI", "Examplia")
	})
}

func TestASealedItemOpensOnlyUnchangedAndForItsAccount(t *testing.T) {
	on(t, gt.Responses, defaults, func(s scene) {
		a := s.searchOnce(likeCodex)
		sealed, kept := sealedContent(a), asCodexKeeps(likeCodex, a, unedited)
		replaced := func(by string) gt.Request {
			return asCodexKeeps(likeCodex, a, func(item gjson.Result) string { return strings.Replace(item.Raw, sealed, by, 1) })
		}
		for name, tt := range map[string]struct {
			client gt.Client
			r      gt.Request
			opens  bool
		}{
			"another key":     {s.NewKey(s.Org), kept, true},
			"another node":    {s.Node().Client, kept, true},
			"another account": {s.NewOrg(gt.Org{Name: "other"}), kept, false},
			"changed":         {s.Client, replaced(sealed[:40] + "AAAAAAAA" + sealed[48:]), false},
			"cut short":       {s.Client, replaced(sealed[:12]), false},
			"empty":           {s.Client, replaced("tm1."), false},
		} {
			s.Script(says("Less so."))
			dropped := s.as(tt.client).ask(tt.r).Dropped()
			if tt.opens {
				s.same(name, [][]string{s.outline(), dropped}, [][]string{withSearch, nil})
			} else {
				s.same(name, [][]string{s.outline(), dropped}, [][]string{withoutSearch, {"input[1].reasoning"}})
			}
			s.lacks("the turn", string(s.last().Body), "tm1.")
		}
	}, gt.Streamed)
}

func TestASealedItemOpensAfterARestart(t *testing.T) {
	t.Parallel()
	process := gt.StartProcess(t)
	s := scene{process.Gateway, gt.Pairing{Surface: gt.Responses, Provider: gt.Responses, Mode: gt.Streamed}, t}
	a := s.searchOnce(likeCodex)
	process.Restart()
	s.Script(says("Less so."))
	s.ask(asCodexKeeps(likeCodex, a, unedited))
	s.sameJSON("the earlier result", s.results(1)[0], takoResult)
}

func TestAPaidSearchIsSealedBeforeAStreamFails(t *testing.T) {
	on(t, gt.Responses, defaults, func(s scene) {
		s.Tako.Script(vendorsim.Reply{Body: takoReply})
		s.Script(turn(search("US CPI")), modelsim.Fails(500, "Broken."), says("Prices rose."))
		s.ask(asCodexKeeps(likeCodex, s.send(likeCodex).Fold(), unedited))
		s.sameJSON("the result in the retry", s.results(1)[0], takoResult)
	}, gt.Streamed, gt.Live)
}

func TestReasoningThatARouteCannotTakeBackIsNamed(t *testing.T) {
	on(t, gt.Chat, defaults, func(s scene) {
		a := s.ask(gt.Request{Model: "messages-model", ServerTools: tako.ServerTools, Fields: `{"messages":[{"role":"user","content":"Hi"},
			{"role":"assistant","content":"Hello.","reasoning_content":"A greeting."},{"role":"user","content":"US CPI?"}]}`})
		s.same("the dropped names", a.Dropped(), []string{"messages[*].reasoning_content"})
	})
}
