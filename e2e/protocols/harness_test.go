// Package protocols tests the three surfaces against the three provider
// protocols, through the HTTP server and against simulated providers.
package protocols

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	diff "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

// Models whose rules differ from their protocol's. All are served by the one simulator.
const (
	haiku45  = "anthropic/claude-haiku-4-5"
	haiku55  = "anthropic/claude-haiku-5-5"
	opus47   = "anthropic/claude-opus-4-7"
	sonnet55 = "anthropic/claude-sonnet-5-5"
	fable51  = "anthropic/claude-fable-5-1"
	gpt4o    = "chat/gpt-4o"
	gpt6     = "openai/gpt-6-luna"
	gpt6Chat = "chat/gpt-6-luna"
	gemini   = "gemini/gemini-3-pro"
	deepSeek = "deepseek/deepseek-v4-pro"
	kimiK2   = "moonshot/kimi-k2.6"
	kimiK3   = "moonshot/kimi-k3"
	glm      = "zai/glm-5.3"
	ollama   = "ollama/qwen3"
	vllm     = "vllm/qwen3"
	routed   = "openrouter/anthropic/claude-sonnet-4.6"
)

var everyModel = map[string]string{
	"an open model": "chat-model", "Haiku 4.5": haiku45, "Sonnet 4.6": "messages-model", "Opus 4.7": opus47, "Haiku 5.5": haiku55,
	"Sonnet 5.5": sonnet55, "Fable 5.1": fable51, "GPT-4o": gpt4o, "GPT-6": gpt6, "GPT-6 on chat": gpt6Chat, "Gemini": gemini,
	"DeepSeek": deepSeek, "Kimi K2": kimiK2, "Kimi K3": kimiK3, "GLM": glm, "Ollama": ollama, "OpenRouter": routed,
}

const config = `
providers:
  gemini: {}
  deepseek: {protocols: [chat]}
  moonshot: {protocols: [chat]}
  zai: {protocols: [chat]}
  ollama: {protocols: [chat]}
  vllm: {protocols: [chat]}
  openrouter: {protocols: [chat]}
models:
  two-routes: {routes: [chat/open-model, messages/claude-sonnet-4-6]}
  two-stores: {routes: [openai/gpt-6-luna, responses/gpt-6-luna]}
  own-fees: {routes: [responses/gpt-6-luna], price: {input: 0, output: 0, file_search: 1, container_hour: 0.003, image_text: 1, image_input: 2, image_output: 3}}
  free: {routes: [responses/gpt-oss-120b], price: {input: 0, output: 0}}
  searcher: {routes: [chat/gpt-5-search-api], price: {input: 0, output: 0}}
vendors:
  tako: {calls_per_minute: 100000}
`

const (
	takoOn = "x-tm-tools: tako:search"
	query  = `{"query":"US CPI"}`
	png    = "iVBORw0KGgoAAAANSUhEUg=="
	pngURL = "data:image/png;base64," + png
)

var (
	searches = sim.Calls("tako_search", query)
	done     = sim.Says("Done.")
)

// scope picks pairings. A list that is left out means all three, and the modes are by default whole and streamed.
type scope struct {
	from, to   []gt.Protocol
	modes      []gt.Mode
	translated bool // leave out the pairings of a protocol with itself
	native     bool // keep only those
}

var (
	chat      = []gt.Protocol{gt.Chat}
	messages  = []gt.Protocol{gt.Messages}
	responses = []gt.Protocol{gt.Responses}

	whole    = []gt.Mode{gt.Whole}
	streams  = []gt.Mode{gt.Streamed, gt.Live}
	allModes = []gt.Mode{gt.Whole, gt.Streamed, gt.Live}
)

func orElse[T any](list []T, otherwise ...T) []T {
	if list == nil {
		return otherwise
	}
	return list
}

// each runs test for the pairings of a scope, one after another on one gateway.
func each(t *testing.T, s scope, test func(*caller)) {
	t.Helper()
	t.Parallel()
	s.run(t, start(t), test)
}

// eachCase is [each] for every row of a table.
func eachCase[T any](t *testing.T, s scope, cases map[string]T, test func(*caller, T)) {
	t.Helper()
	t.Parallel()
	gw := start(t)
	for name, row := range cases {
		t.Run(name, func(t *testing.T) { s.run(t, gw, func(c *caller) { test(c, row) }) })
	}
}

// start leaves refusals to [caller.play], which blames the subtest that caused one.
func start(t *testing.T) *gt.Gateway {
	t.Helper()
	return gt.Start(t, gt.Options{Config: config, Org: gt.Org{Credit: gt.NotPrepaid, NoRequestLog: true}, ExpectRefusals: true})
}

func (s scope) run(t *testing.T, gw *gt.Gateway, test func(*caller)) {
	t.Helper()
	for _, from := range orElse(s.from, gt.Protocols...) {
		for _, to := range orElse(s.to, gt.Protocols...) {
			if s.translated && from == to || s.native && from != to {
				continue
			}
			for _, mode := range orElse(s.modes, gt.Whole, gt.Streamed) {
				t.Run(fmt.Sprintf("%s_to_%s_%s", from, to, mode), func(t *testing.T) {
					test(&caller{T: t, Pairing: gt.Pairing{Surface: from, Provider: to, Mode: mode}, gw: gw, client: gw.In(t)})
				})
			}
		}
	}
}

// caller is a client in one pairing.
type caller struct {
	*testing.T
	gt.Pairing
	gw     *gt.Gateway
	client gt.Client

	mayBeRefused bool // the provider's refusal of a request does not fail the test
}

// exchange is an answer or an error, with the requests that the model received for it.
type exchange struct {
	*gt.Answer
	turns []*sim.Request
}

func (x exchange) first() *sim.Request { return x.turns[0] }
func (x exchange) last() *sim.Request  { return x.turns[len(x.turns)-1] }

// play has the model answer with steps, the last of them repeated, while request runs.
func (c *caller) play(steps []sim.Step, request func()) []*sim.Request {
	c.Helper()
	steps = orElse(steps, done)
	var next atomic.Int64
	c.gw.Model.Handle(func(*sim.Request) sim.Step { return steps[min(int(next.Add(1)), len(steps))-1] })
	before := len(c.gw.Model.Requests())
	request()
	turns := c.gw.Model.Requests()[before:]
	for _, turn := range turns {
		if turn.Refusal != "" && !c.mayBeRefused {
			c.Fatalf("the provider refused a request: %s\n%.3000s", turn.Refusal, turn.Body)
		}
	}
	return turns
}

// send makes a request that may fail.
func (c *caller) send(r gt.Request, steps ...sim.Step) exchange {
	c.Helper()
	var resp *gt.Response
	turns := c.play(steps, func() { resp = c.client.Send(c.Request(r)) })
	return exchange{resp.Fold(), turns}
}

// ask makes a request that must succeed.
func (c *caller) ask(r gt.Request, steps ...sim.Step) exchange {
	c.Helper()
	x := c.send(r, steps...)
	if x.Error != nil {
		c.Fatalf("got status %d and %+v, want an answer", x.Status, *x.Error)
	}
	return x
}

// fail makes a request that must fail.
func (c *caller) fail(r gt.Request, steps ...sim.Step) exchange {
	c.Helper()
	x := c.send(r, steps...)
	if x.Error == nil {
		c.Fatalf("got an answer, want an error: %s", x.Body)
	}
	return x
}

// post sends a body byte for byte, and does not fold the response.
func (c *caller) post(body string, header []string, steps ...sim.Step) (resp *gt.Response, turns []*sim.Request) {
	c.Helper()
	turns = c.play(steps, func() { resp = c.client.Post(gt.Path(c.Surface), body, header...) })
	return resp, turns
}

// then continues a conversation with an answer and the replies to it.
func (c *caller) then(r gt.Request, x exchange, replies ...string) gt.Request {
	return c.Request(r).Then(x.Answer, replies...)
}

// unrelayed makes the gateway read the provider's reply even where it could relay it.
func (c *caller) unrelayed(r gt.Request) gt.Request {
	if c.Surface == c.Provider {
		return withTako(r)
	}
	return r
}

func withTako(r gt.Request) gt.Request {
	r.Header = append(slices.Clip(r.Header), takoOn)
	return r
}

// spelled is one thing in the words of each protocol.
type spelled struct{ chat, messages, responses string }

func (s spelled) in(p gt.Protocol) string {
	return map[gt.Protocol]string{gt.Chat: s.chat, gt.Messages: s.messages, gt.Responses: s.responses}[p]
}

// conversation gives the fields of a request with these messages or items.
func (c *caller) conversation(s spelled) string {
	return fmt.Sprintf(`{%q:[%s]}`, spelled{"messages", "messages", "input"}.in(c.Surface), s.in(c.Surface))
}

func everywhere(s string) spelled { return spelled{s, s, s} }

// thinking gives the fields that turn reasoning on, as the surface's usual clients do.
func (c *caller) thinking() string {
	return spelled{
		`{"reasoning_effort":"high"}`,
		`{"max_tokens":8000,"thinking":{"type":"enabled","budget_tokens":4000}}`,
		`{"reasoning":{"effort":"high"},"store":false,"include":["reasoning.encrypted_content"]}`,
	}.in(c.Surface)
}

// askingForUsage gives the fields without which a chat stream has no usage.
func (c *caller) askingForUsage() string {
	if c.Surface != gt.Chat || c.Mode == gt.Whole {
		return ""
	}
	return `{"stream_options":{"include_usage":true}}`
}

// merged joins JSON objects whose keys differ.
func merged(objects ...string) string {
	var members []string
	for _, object := range objects {
		if inner := cmp.Or(object, "{}"); inner != "{}" {
			members = append(members, inner[1:len(inner)-1])
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// sse is a provider's stream of these events, each named for its type if it has one.
func sse(events ...string) sim.Step {
	var body strings.Builder
	for _, data := range events {
		if kind, typed := strings.CutPrefix(data, `{"type":"`); typed {
			name, _, _ := strings.Cut(kind, `"`)
			fmt.Fprintf(&body, "event: %s\n", name)
		}
		fmt.Fprintf(&body, "data: %s\n\n", data)
	}
	return sim.Raw(http.StatusOK, "text/event-stream", body.String())
}

func jsonReply(status int, body string) sim.Step { return sim.Raw(status, "application/json", body) }

// chunk is a chat chunk with these members, and delta one with this delta.
func chunk(members string) string {
	return `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":"m",` + members + `}`
}

func delta(members string) string {
	return chunk(`"choices":[{"index":0,"delta":{` + members + `},"finish_reason":null}]`)
}

func finish(reason string) string {
	return chunk(`"choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]`)
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !diff.Equal(got, want, cmpopts.EquateEmpty()) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func contains[T string | []byte](t testing.TB, what string, got T, want string) {
	t.Helper()
	if !strings.Contains(string(got), want) {
		t.Errorf("%s lacks %q: %.2000s", what, want, got)
	}
}

func lacks[T string | []byte](t testing.TB, what string, got T, unwanted string) {
	t.Helper()
	if strings.Contains(string(got), unwanted) {
		t.Errorf("%s holds %q: %.2000s", what, unwanted, got)
	}
}

// named checks that x-tm-dropped-params has these paths, among any others.
func (c *caller) named(x exchange, paths ...string) {
	c.Helper()
	for _, path := range paths {
		if !slices.Contains(x.Dropped(), path) {
			c.Errorf("x-tm-dropped-params is %q, which lacks %s", x.Dropped(), path)
		}
	}
}

// calls gives each call as "name arguments".
func calls(list []sim.ToolCall) (lines []string) {
	for _, call := range list {
		lines = append(lines, call.Name+" "+call.Arguments)
	}
	return lines
}
