package servertools

import (
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

func TestGenerationShowsARequestsCallsAndTurns(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		a := s.searchOnce(tako)
		generation, id := s.Generation(a.ID), a.Header.Get("x-request-id")
		s.sameJSON("the request", generation.Get("[id,parent_id,model,total_cost,turn_ids.#,attempts.#.model]"),
			`["`+id+`",null,"`+gt.ModelOn(s.Provider)+`",0.010075,2,["tako:search"]]`)
		if _, err := time.Parse(time.RFC3339, generation.Get("created_at").Str); err != nil {
			s.t.Error(err)
		}
		for i, want := range []string{`0.00225,"ok",1700,30]`, `0.000825,"ok",1900,60]`} {
			turn := s.Generation(generation.Get("turn_ids").Array()[i].Str)
			s.sameJSON("a turn", turn.Get("[parent_id,attempts.#.provider,total_cost,attempts.0.status,attempts.0.prompt_tokens,attempts.0.completion_tokens]"),
				`["`+id+`",["`+string(s.Provider)+`"],`+want)
		}
		other := s.NewOrg(gt.Org{Name: "other"})
		for _, id := range []string{a.ID, generation.Get("turn_ids.0").Str, "nonsense"} {
			s.same("another account's status", other.Get("/v1/generation?id="+id).Status, http.StatusNotFound)
		}
		s.same("another account's rows", other.Usage().Get("data").Raw, "[]")
	})
}

func TestAPlainAnswersIDFindsItsRequest(t *testing.T) {
	onPairings(t, defaults, func(s scene) {
		s.Script(says("Hello."))
		a := s.ask(gt.Request{})
		s.sameJSON("the request", s.Generation(a.ID).Get("[id,total_cost,turn_ids,attempts.#]"), `["`+a.Header.Get("x-request-id")+`",0.002,[],1]`)
	})
}

func TestUsagePagesThroughAttemptsNewestFirst(t *testing.T) {
	once(t, gt.Options{InMemory: true, Org: gt.Org{MonthlyCap: "5"}}, func(s scene) {
		first := s.searchOnce(tako)
		time.Sleep(time.Hour)
		between := url.QueryEscape(time.Now().Format(time.RFC3339))
		time.Sleep(time.Hour)
		s.Script(says("Hello."))
		s.ask(gt.Request{})

		usage := s.Usage()
		s.sameJSON("the standing", usage.Get("[balance_usd,held_usd,month_spend_usd,monthly_cap_usd,next]"), `[9.987925,0,0.012075,5,null]`)
		s.sameJSON("the search", usage.Get("data.2.[request_id,provider,model,status,duration_ms,prompt_tokens,completion_tokens,cost,server_tool_use,server_tool_fee_usd]"),
			`["`+first.ID+`","tako","tako:search","ok",0,0,0,0.007,{"web_search_requests":1},0.007]`)
		page := s.Get("/v1/usage?limit=3").OK()
		for query, want := range map[string]string{
			"":             `[0.002,0.000825,0.007,0.00225]`,
			"limit=3":      `[0.002,0.000825,0.007]`,
			"limit=100000": `[0.002,0.000825,0.007,0.00225]`,
			"limit=3&after=" + url.QueryEscape(page.Get("next").String()): `[0.00225]`,
			"from=" + between: `[0.002]`,
			"to=" + between:   `[0.000825,0.007,0.00225]`,
		} {
			s.sameJSON("the costs for ?"+query, s.Get("/v1/usage?"+query).OK().Get("data.#.cost"), want)
		}
		for _, param := range []string{"from", "to", "limit", "after"} {
			resp := s.Get("/v1/usage?" + param + "=soon")
			s.same("the status and param", []any{resp.Status, resp.Failure().Param}, []any{400, param})
		}
	})
}

func TestKeyDescribesTheCallerWithoutTheSecret(t *testing.T) {
	once(t, defaults, func(s scene) {
		const fields = "data.[account,personal,balance_usd]"
		resp := s.Get("/v1/key").OK()
		s.sameJSON("an organization's key", resp.Get(fields), `["acme",false,10]`)
		s.lacks("the description", resp.Body, s.Key)
		s.sameJSON("a personal key", s.NewUser("ann").Get("/v1/key").OK().Get(fields), `["ann",true,null]`)
	})
}

func TestEveryEndpointTakesEitherKeyHeaderAndNamesItsRequest(t *testing.T) {
	once(t, defaults, func(s scene) {
		id := s.ask(gt.Request{}).ID
		bodies := map[string]string{
			"/v1/models": "", "/v1/usage": "", "/v1/key": "", "/v1/generation?id=" + id: "",
			"/v1/messages/count_tokens": gt.Request{Surface: gt.Messages, Fields: `{"max_tokens":null}`}.Body(),
		}
		for _, surface := range gt.Protocols {
			bodies[gt.Path(surface)] = gt.Request{Surface: surface}.Body()
		}
		for path, body := range bodies {
			method := http.MethodPost
			if body == "" {
				method = http.MethodGet
			}
			for header, status := range map[string]int{
				"Authorization: Bearer " + s.Key: 200, "x-api-key: " + s.Key: 200, "Authorization:": 401, "x-api-key: tm_vk_wrong": 401,
			} {
				resp := s.WithKey("").Do(method, path, body, header)
				s.same(path+": the status, and an id", []any{resp.Status, resp.Header.Get("x-request-id") != ""}, []any{status, true})
				if status == http.StatusUnauthorized {
					s.same(path+": the error's type", resp.Failure().Type, "authentication_error")
				}
			}
		}
		for path, status := range map[string]int{"/healthz": 200, "/v1/nothing": 404} {
			resp := s.Get(path)
			s.same(path+": the status, and an id", []any{resp.Status, resp.Header.Get("x-request-id") != ""}, []any{status, true})
		}
	})
}

func TestCountingTokensIncludesTheToolsAndIsFree(t *testing.T) {
	on(t, gt.Messages, defaults, func(s scene) {
		for _, provider := range gt.Protocols {
			body := gt.Request{Surface: gt.Messages, Model: gt.ModelOn(provider), Fields: `{"max_tokens":null}`}.Body()
			plain := s.Post("/v1/messages/count_tokens", body).OK().Get("input_tokens").Int()
			tooled := s.Post("/v1/messages/count_tokens?beta=true", body, "x-tm-tools: tako:search").OK().Get("input_tokens").Int()
			if plain <= 0 || tooled <= plain {
				s.t.Errorf("%s counts %d tokens, and %d with a server tool", provider, plain, tooled)
			}
		}
		s.spent(0)
	}, gt.Whole)
}

func TestModelsListsPricesAndOnlyTheCallersEndpoints(t *testing.T) {
	once(t, configured(specialModels), func(s scene) {
		list := s.Get("/v1/models?limit=1000", "x-tm-tools: tako:search").OK()
		s.sameJSON("a price", list.Get(`data.#(id=="chat-model").price.[input,output,cache_read,cache_write,cache_write_1h]`), `[1,5,0.1,1.25,2]`)
		s.has("the list", list.Body, `"tm/cheap"`, `"acme-llama"`, `"claude-haiku-4-5"`)
		for _, stranger := range []gt.Client{s.NewOrg(gt.Org{Name: "other"}), s.NewUser("ann")} {
			s.lacks("a stranger's list", stranger.Get("/v1/models").OK().Body, "acme-llama")
			s.same("a stranger's request", stranger.Send(gt.Request{Model: "acme-llama"}).Status, http.StatusNotFound)
		}
		s.Turns(0)
	})
}

const twoRoutes = `
models:
  both: {routes: [messages/claude-sonnet-4-6, chat/open-model], price: {input: 1, output: 5}}
  tm/first: {composite: [messages-model, chat-model]}
`

func (s scene) protocols() (spoken []gt.Protocol) {
	for _, turn := range s.Model.Requests() {
		spoken = append(spoken, turn.Protocol)
	}
	return spoken
}

func TestTheFirstTurnFallsBackAndLaterOnesStay(t *testing.T) {
	onSurfaces(t, configured(twoRoutes), func(s scene) {
		r := gt.Request{Model: "both", ServerTools: tako.ServerTools}
		s.Script(modelsim.Fails(529, "Overloaded."), turn(search("US CPI")), says("Done."))
		a := s.ask(r)
		fellBack := []gt.Protocol{gt.Messages, gt.Chat, gt.Chat}
		s.same("the routes, provider and cost", []any{s.protocols(), a.Meta("x-tm-provider"), a.Usage.Cost}, []any{fellBack, "chat", 0.011})
		s.sameJSON("the first turn's attempts", s.Generation(s.Generation(a.ID).Get("turn_ids.0").Str).Get("attempts.#.[provider,status,cost]"),
			`[["messages","failed",0],["chat","ok",0.002]]`)

		s.Script(turn(search("US CPI")), modelsim.Fails(529, "Overloaded."))
		s.same("a later turn's failure", s.send(r).Failure().Message, "Overloaded.")
		s.same("the routes", s.protocols()[len(fellBack):], []gt.Protocol{gt.Messages, gt.Messages})
	}, allModes...)
}

func TestACompositeModelIsTheFirstThatAnswers(t *testing.T) {
	onSurfaces(t, configured(twoRoutes), func(s scene) {
		s.Script(says("First."), modelsim.Fails(500, "Down."), says("Second."))
		r := gt.Request{Model: "tm/first"}
		s.same("the answers", []string{s.ask(r).Text, s.ask(r).Text}, []string{"First.", "Second."})
		s.same("the routes", s.protocols(), []gt.Protocol{gt.Messages, gt.Messages, gt.Chat})
		s.spent(0.004)
	})
}

func TestRequireParametersRefusesADrop(t *testing.T) {
	onSurfaces(t, defaults, func(s scene) {
		dropped := pick(s, "seed", "top_k", "top_logprobs")
		r := gt.Request{ServerTools: tako.ServerTools, Model: pick(s, "messages-model", "chat-model", "messages-model")}
		r.Fields = `{"` + dropped + `":3,"provider":{"require_parameters":true}}`
		s.same("the message", s.refused(r, invalid, dropped), "require_parameters is set and "+dropped+" would be dropped")
		r.Model = ""
		s.same("the dropped names on a route that takes it", s.ask(r).Dropped(), []string{})
	})
}

func TestRequireParametersSkipsARouteThatWouldDrop(t *testing.T) {
	on(t, gt.Chat, configured(twoRoutes), func(s scene) {
		s.ask(gt.Request{Model: "both", ServerTools: tako.ServerTools, Fields: `{"seed":3,"provider":{"require_parameters":true}}`})
		s.same("the routes", slices.Compact(s.protocols()), []gt.Protocol{gt.Chat})
	})
}
