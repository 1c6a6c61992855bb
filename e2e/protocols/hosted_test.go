package protocols

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

// Every reply here has 10 tokens in and 10 out.
const tokenMicros = 60

const (
	fileSearch  = `{"type":"file_search_call","id":"fs_1","status":"completed","queries":["a"]}`
	drawing     = `{"type":"image_generation_call","id":"ig_1","status":"completed","result":"aGk="}`
	imageTokens = `"tool_usage":{"image_gen":{"input_tokens":300,"input_tokens_details":{"image_tokens":200,"text_tokens":100},"output_tokens":1000}},`
	codeRan     = `{"type":"content_block_start","index":0,"content_block":{"type":"server_tool_use","id":"srvtoolu_1","name":"bash_code_execution","input":{}}}`
	runsCode    = `{"type":"code_execution_20250825","name":"code_execution"}`
)

func interprets(container string) string {
	return `{"type":"code_interpreter_call","id":"ci_1","status":"completed","code":"1","container_id":"` + container + `"}`
}

func itemsDone(items ...string) (events []string) {
	for _, item := range items {
		events = append(events, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	return events
}

// hostedReply is a Responses provider's reply with these members and items, in the caller's mode.
func (c *caller) hostedReply(members string, items ...string) sim.Step {
	response := `{"id":"resp_1","status":"completed",` + members + `"output":[` + strings.Join(items, ",") + `],"usage":{"input_tokens":10,"output_tokens":10}}`
	if c.Mode == gt.Whole {
		return jsonReply(200, response)
	}
	return sse(append(itemsDone(items...), `{"type":"response.completed","response":`+response+`}`)...)
}

// fee sends a request, and gives its fees in millionths of a dollar and whether they are an estimate.
func (c *caller) fee(r gt.Request, reply sim.Step) (micros float64, estimated bool) {
	c.Helper()
	resp, _ := c.post(c.Request(r).Body(), nil, reply)
	attempt := c.client.Generation(resp.Header.Get("X-Request-Id")).Get("attempts.0")
	micros = float64(int64(attempt.Get("server_tool_fee_usd").Num*1e6 + 0.5))
	if tokens := int64(c.charged(resp) - micros + 0.5); attempt.Get("status").Str == "ok" && r.Model == "" && tokens != tokenMicros {
		c.Errorf("the charge less its fees is %d, want %d", tokens, tokenMicros)
	}
	return micros, attempt.Get("estimated").Bool()
}

func TestOpenAIsOwnToolsAreCharged(t *testing.T) {
	type row struct {
		model, tool, members string
		items                []string
		micros               float64
		estimated            bool
	}
	const large = `{"type":"code_interpreter","container":{"type":"auto","memory_limit":"16g"}}`
	eachCase(t, scope{from: responses, to: responses}, map[string]row{
		"two file searches":        {items: []string{fileSearch, fileSearch}, micros: 5000},
		"a failed one":             {items: []string{strings.Replace(fileSearch, "completed", "failed", 1)}},
		"an image":                 {members: imageTokens, items: []string{drawing}, micros: 500 + 1600 + 30000},
		"an image with no count":   {items: []string{drawing}, micros: 4160 * 30, estimated: true},
		"one container, run twice": {items: []string{interprets("NEW"), interprets("NEW")}, micros: 30000, estimated: true},
		"a large container":        {tool: large, items: []string{interprets("NEW")}, micros: 480000, estimated: true},
		"a size given twice": {tool: strings.Replace(large, `"memory`, `"memory_limit":"1g","memory`, 1), items: []string{interprets("NEW")},
			micros: 480000, estimated: true},
		"a free model": {model: "free", items: []string{fileSearch}},
		"a hosted shell": {items: []string{`{"type":"shell_call","id":"sh_1","environment":{"type":"container_reference","container_id":"NEW"}}`},
			micros: 30000, estimated: true},
		"the client's shell": {items: []string{`{"type":"shell_call","id":"sh_1","environment":{"type":"local"}}`}},
		"an unused tool":     {tool: large},
		"the operator's fees": {model: "own-fees", members: imageTokens, items: []string{fileSearch, drawing, interprets("NEW")},
			micros: 1000 + 100 + 400 + 3000 + 1000, estimated: true},
	}, func(c *caller, tt row) {
		var items []string
		container := "cntr_" + rand.Text()
		for _, item := range tt.items {
			items = append(items, strings.Replace(item, "NEW", container, 1))
		}
		micros, estimated := c.fee(gt.Request{Model: tt.model, Fields: `{"tools":[` + tt.tool + `]}`}, c.hostedReply(tt.members, items...))
		same(c, "the fees", micros, tt.micros)
		same(c, "estimated", estimated, tt.estimated)
	})
}

func TestAStreamThatBreaksStillPaysForItsProvidersTools(t *testing.T) {
	const sketch = `{"type":"response.image_generation_call.partial_image","partial_image_b64":"aGk="}`
	const failure = `{"type":"response.failed","response":{"id":"resp_1","status":"failed","output":[],"error":{"code":"server_error","message":"Lost."}}}`
	type row struct {
		to     []gt.Protocol
		events []string
		micros float64
	}
	for name, tt := range map[string]row{
		"a file search and code":           {responses, itemsDone(fileSearch, interprets("cntr_1")), 32500},
		"part of an image":                 {responses, []string{sketch}, 4160 * 30},
		"part of an image, then a failure": {responses, []string{sketch, failure}, 4160 * 30},
		"an image, then a failure":         {responses, []string{sketch, strings.Replace(failure, "[]", "["+drawing+"]", 1)}, 4160 * 30},
		"an image and part of another":     {responses, append(append([]string{sketch}, itemsDone(drawing)...), sketch), 2 * 4160 * 30},
		"a container in which nothing ran": {messages, []string{`{"type":"message_start","message":{"container":{"id":"container_1"},"content":[]}}`}, 0},
		"Anthropic's code":                 {messages, []string{codeRan}, 4167},
	} {
		t.Run(name, func(t *testing.T) {
			each(t, scope{from: tt.to, to: tt.to, modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
				micros, _ := c.fee(gt.Request{}, sse(tt.events...))
				same(c, "the fees", micros, tt.micros)
			})
		})
	}
}

func TestAnthropicsContainerIsChargedUnlessAWebToolMakesItFree(t *testing.T) {
	const usage = `"usage":{"input_tokens":10,"output_tokens":10}`
	type row struct {
		tools  string
		micros float64
	}
	eachCase(t, scope{from: messages, to: messages}, map[string]row{
		"alone":                   {runsCode, 4167},
		"beside an old web tool":  {runsCode + `,{"type":"web_search_20250305","name":"web_search"}`, 4167},
		"beside one that filters": {`{"type":"web_search_20260209","name":"web_search"}`, 0},
	}, func(c *caller, tt row) {
		end := `"stop_reason":"end_turn","container":{"id":"container_` + rand.Text() + `"}`
		reply := jsonReply(200, `{"type":"message","content":[],`+end+`,`+usage+`}`)
		if c.Mode != gt.Whole {
			reply = sse(`{"type":"message_start","message":{"content":[]}}`, `{"type":"message_delta","delta":{`+end+`},`+usage+`}`, `{"type":"message_stop"}`)
		}
		micros, _ := c.fee(gt.Request{Fields: `{"tools":[` + tt.tools + `]}`}, reply)
		same(c, "the fees", micros, tt.micros)
	})
}

func TestEachPeriodOfAContainerIsPaidOnceAtItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gw := gt.Start(t, gt.Options{InMemory: true})
		c := &caller{T: t, Pairing: gt.Pairing{Surface: gt.Responses, Provider: gt.Responses, Mode: gt.Whole}, gw: gw, client: gw.In(t)}
		const period = 4 * 30000
		container, start := `{"type":"auto","memory_limit":"4g"}`, time.Now()
		for _, turn := range []struct {
			from, to int // minutes
			micros   float64
		}{{0, 1, period}, {2, 3, 0}, {19, 25, period}, {39, 39, 0}, {40, 41, period}, {100, 101, period}} {
			time.Sleep(time.Until(start.Add(time.Duration(turn.from) * time.Minute)))
			reply := c.hostedReply("", interprets("cntr_1")).After(time.Duration(turn.to-turn.from) * time.Minute)
			micros, _ := c.fee(gt.Request{Fields: `{"tools":[{"type":"code_interpreter","container":` + container + `}]}`}, reply)
			same(t, fmt.Sprint("the fee at minute ", turn.from), micros, turn.micros)
			container = `"cntr_1"`
		}
	})
}

func TestABrokenStreamDoesNotPayAgainForTheContainerThatItNamed(t *testing.T) {
	each(t, scope{from: messages, to: messages, modes: []gt.Mode{gt.Streamed}}, func(c *caller) {
		for _, want := range []float64{4167, 0} {
			micros, _ := c.fee(gt.Request{Fields: `{"container":"container_1","tools":[` + runsCode + `]}`}, sse(codeRan))
			same(c, "the fee", micros, want)
		}
	})
}

func TestAModelThatAlwaysSearchesIsChargedASearch(t *testing.T) {
	each(t, scope{to: chat}, func(c *caller) {
		micros, _ := c.fee(gt.Request{Model: "searcher"}, done)
		same(c, "the fee", micros, 10000)
	})
}
