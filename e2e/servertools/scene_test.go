package servertools

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// scene is a gateway seen from one surface, in one mode.
type scene struct {
	*gt.Gateway
	gt.Pairing
	t *testing.T
}

var (
	defaults = gt.Options{}
	allModes = []gt.Mode{gt.Whole, gt.Streamed, gt.Live}
)

func configured(yaml string) gt.Options { return gt.Options{Config: yaml} }

func starting(options gt.Options, test func(scene)) func(*testing.T, gt.Pairing) {
	return func(t *testing.T, p gt.Pairing) {
		if !options.InMemory {
			test(scene{gt.Start(t, options), p, t})
			return
		}
		synctest.Test(t, func(t *testing.T) { test(scene{gt.Start(t, options), p, t}) })
	}
}

// onSurfaces runs test on a new gateway for each surface and mode. With
// options.InMemory it runs on the fake clock.
func onSurfaces(t *testing.T, options gt.Options, test func(scene), modes ...gt.Mode) {
	t.Parallel()
	gt.EachSurface(t, starting(options, test), modes...)
}

// onPairings is onSurfaces for every provider protocol as well.
func onPairings(t *testing.T, options gt.Options, test func(scene), modes ...gt.Mode) {
	t.Parallel()
	gt.EachPairing(t, starting(options, test), modes...)
}

// on is onSurfaces for one surface, by default whole and streamed.
func on(t *testing.T, surface gt.Protocol, options gt.Options, test func(scene), modes ...gt.Mode) {
	t.Parallel()
	if modes == nil {
		modes = []gt.Mode{gt.Whole, gt.Streamed}
	}
	for _, mode := range modes {
		t.Run(string(mode), func(t *testing.T) {
			starting(options, test)(t, gt.Pairing{Surface: surface, Provider: surface, Mode: mode})
		})
	}
}

// once is on for what no surface or mode changes.
func once(t *testing.T, options gt.Options, test func(scene)) {
	on(t, gt.Chat, options, test, gt.Whole)
}

func (s scene) ask(r gt.Request) *gt.Answer {
	s.t.Helper()
	return s.Ask(s.Request(r))
}

func (s scene) send(r gt.Request) *gt.Response {
	s.t.Helper()
	return s.Send(s.Request(r))
}

// as is the same scene with another key.
func (s scene) as(client gt.Client) scene {
	gateway := gt.Gateway{Client: client, Simulators: s.Simulators}
	s.Gateway = &gateway
	return s
}

// pick gives the value for the scene's surface.
func pick[T any](s scene, chat, messages, responses T) T {
	return map[gt.Protocol]T{gt.Chat: chat, gt.Messages: messages, gt.Responses: responses}[s.Surface]
}

// last is the latest request that the model received.
func (s scene) last() *modelsim.Request {
	s.t.Helper()
	turns := s.Model.Requests()
	if len(turns) == 0 {
		s.t.Fatal("the model received nothing")
	}
	return turns[len(turns)-1]
}

// results are the tool results in the latest turn, of which there must be n.
func (s scene) results(n int) []gjson.Result {
	s.t.Helper()
	var results []gjson.Result
	for _, result := range s.last().Results() {
		results = append(results, gjson.Parse(result.Text))
	}
	if len(results) != n {
		s.t.Fatalf("the model got %d results, want %d: %q", len(results), n, s.last().Transcript())
	}
	return results
}

func (s scene) same(what string, got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		s.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s scene) sameJSON(what string, got gjson.Result, want string) {
	s.t.Helper()
	if !json.Valid([]byte(want)) {
		s.t.Fatalf("%s: the expected value is not JSON: %s", what, want)
	}
	s.same(what, got.Value(), gjson.Parse(want).Value())
}

func (s scene) has(what, text string, pieces ...string) {
	s.t.Helper()
	for _, piece := range pieces {
		if !strings.Contains(text, piece) {
			s.t.Errorf("%s lacks %q: %.2000s", what, piece, text)
		}
	}
}

func (s scene) lacks(what, text string, pieces ...string) {
	s.t.Helper()
	for _, piece := range pieces {
		if strings.Contains(text, piece) {
			s.t.Errorf("%s holds %q: %.2000s", what, piece, text)
		}
	}
}

func (s scene) counted(r *gt.Response, want string) {
	s.t.Helper()
	s.same("x-tm-server-tools", r.Meta("x-tm-server-tools"), want)
}

func (s scene) spent(want float64) {
	s.t.Helper()
	s.same("the month's spend", s.Usage().Get("month_spend_usd").Num, want)
}

// toolAttempts lists a request's calls as "provider model status cost", sorted.
func (s scene) toolAttempts(r *gt.Response) []string {
	s.t.Helper()
	var attempts []string
	for _, a := range s.Generation(r.Header.Get("x-request-id")).Get("attempts").Array() {
		attempts = append(attempts, fmt.Sprint(a.Get("provider"), " ", a.Get("model"), " ", a.Get("status"), " ", a.Get("cost").Num))
	}
	slices.Sort(attempts)
	return attempts
}

// untouched checks that nothing has run or been billed.
func (s scene) untouched() {
	s.t.Helper()
	s.same("turns, Tako calls, Parallel calls and ledger rows",
		[]int{len(s.Model.Requests()), s.Tako.Count(), s.Parallel.Count(), len(s.Usage().Get("data").Array())}, []int{0, 0, 0, 0})
}

// refused checks a 400 that comes before anything runs, and returns its message.
func (s scene) refused(r gt.Request, code, param string) string {
	s.t.Helper()
	resp := s.send(r)
	if resp.Status != http.StatusBadRequest {
		s.t.Fatalf("status %d, want 400, for %s %q: %.500s", resp.Status, s.Request(r).Body(), r.Header, resp.Body)
	}
	failure := resp.Failure()
	s.same("the type, code, param, x-tm-error-code and x-should-retry of "+failure.Message,
		[]string{failure.Type, failure.Code, failure.Param, resp.Header.Get("x-tm-error-code"), resp.Header.Get("x-should-retry")},
		[]string{"invalid_request_error", code, param, code, "false"})
	s.untouched()
	return failure.Message
}

// failedForGood checks an error that no client may retry: by its status, or
// inside a stream in the form that the surface's agent accepts as final.
func (s scene) failedForGood(r *gt.Response, status int, code, message string) {
	s.t.Helper()
	failure := r.Failure()
	s.has("the error's message", failure.Message, message)
	if !r.Streamed() {
		s.same("the status, code, x-tm-error-code and x-should-retry",
			[]any{r.Status, failure.Code, r.Header.Get("x-tm-error-code"), r.Header.Get("x-should-retry")}, []any{status, code, code, "false"})
		return
	}
	last := r.Events[len(r.Events)-1]
	switch s.Surface {
	case gt.Chat:
		s.same("the code, last finish_reason and last event",
			[]string{failure.Code, r.Events[len(r.Events)-2].Get("choices.0.finish_reason").Str, last.Data}, []string{code, "error", "[DONE]"})
	case gt.Messages:
		final := []string{"rate_limit_error", "billing_error", "invalid_request_error", "gateway_error", "insufficient_quota"}
		if failure.Code != code || !slices.Contains(final, failure.Type) || !strings.Contains(r.Body, "content_block_stop") {
			s.t.Errorf("want the code %s, one of the types %q, and a finished block first, or Claude Code retries:\n%s", code, final, r.Body)
		}
	case gt.Responses:
		final := "invalid_prompt"
		if code == "insufficient_quota" {
			final = code
		}
		s.same("the last event and its code", []string{last.Name, failure.Code}, []string{"response.failed", final})
	}
}

// turnUsage costs $0.002 at the default prices.
var turnUsage = modelsim.Usage{Input: 1000, Output: 200}

func turn(parts ...modelsim.Part) modelsim.Step { return modelsim.Answers(parts...).Using(turnUsage) }
func says(text string) modelsim.Step            { return turn(modelsim.Text(text)) }

func search(query string) modelsim.Part {
	return modelsim.Call("tako_search", fmt.Sprintf(`{"query":%q}`, query))
}

func entry(typ, parameters string) string {
	return fmt.Sprintf(`{"type":%q,"parameters":%s}`, typ, parameters)
}

func with(tools ...string) gt.Request { return gt.Request{ServerTools: tools} }
func byHeader(tools string) gt.Request {
	return gt.Request{Header: []string{"x-tm-tools: " + tools}}
}

func takoUpTo(uses int) gt.Request {
	return with(entry("tako:search", fmt.Sprintf(`{"max_uses":%d}`, uses)))
}

var tako = with("tako:search")

// cards is Tako's reply with one card for each title.
func cards(titles ...string) vendorsim.Reply {
	var list []string
	for _, title := range titles {
		list = append(list, fmt.Sprintf(`{"title":%q}`, title))
	}
	return vendorsim.Reply{Body: `{"request_id":"r","cards":[` + strings.Join(list, ",") + `]}`}
}

func sentTo(vendor *vendorsim.Server) gjson.Result {
	calls := vendor.Calls()
	if len(calls) == 0 {
		return gjson.Result{}
	}
	return gjson.Parse(calls[len(calls)-1].Body)
}

// serverTool is one of the seven vendor tools, with a valid call of it.
type serverTool struct {
	typ, arguments, action string
	price                  float64
	maxUses                int
}

func (t serverTool) function() string    { return strings.Replace(t.typ, ":", "_", 1) }
func (t serverTool) call() modelsim.Part { return modelsim.Call(t.function(), t.arguments) }

func (s scene) vendorOf(t serverTool) *vendorsim.Server {
	if t.typ == "tako:search" {
		return s.Tako
	}
	return s.Parallel
}

var (
	takoSearch     = serverTool{"tako:search", `{"query":"US CPI"}`, `{"type":"search","query":"US CPI"}`, 0.007, 5}
	parallelSearch = serverTool{"parallel:search", `{"objective":"Find the date","search_queries":["widget date"]}`, `{"type":"search","queries":["widget date"]}`, 0.001, 5}
	extract        = serverTool{"parallel:extract", `{"urls":["https://example.com/a","https://example.com/b"]}`, `{"type":"extract","urls":["https://example.com/a","https://example.com/b"]}`, 0.002, 3}
	imageSearch    = serverTool{"parallel:image_search", `{"objective":"A lighthouse","search_queries":["red lighthouse"]}`, `{"type":"image_search","queries":["red lighthouse"]}`, 0.001, 3}
	placeSearch    = serverTool{"parallel:place_search", `{"query":"bakery","location":"Exampleton"}`, `{"type":"place_search","query":"bakery","location":"Exampleton"}`, 0.001, 3}
	decisions      = serverTool{"parallel:decisions", `{"state":"Example Co","questions":[{"name":"hiring","type":"noul","instructions":"Is it hiring?"}]}`, `{"type":"decisions","questions":["hiring"]}`, 0.001, 3}
	research       = serverTool{"parallel:research", `{"question":"Who founded Example Co?"}`, "", 0.01, 1}

	sevenTools = []serverTool{takoSearch, parallelSearch, extract, imageSearch, placeSearch, decisions, research}
)
