package gatewaytest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// Answer is a response in a view that reads the same on every surface.
type Answer struct {
	*Response
	JSON gjson.Result // the surface's whole answer; for a stream, what its events add up to

	ID, Model   string
	Text        string
	Reasoning   string
	Calls       []modelsim.ToolCall // the client's to run
	ServerCalls []ServerCall        // chat shows none
	Stop        modelsim.Stop
	Usage       Usage
	Cards       []string // the titles in tako.cards
	Error       *Failure

	history []json.RawMessage // what a client sends back
}

// ServerCall is a call that the gateway or the provider ran.
type ServerCall struct {
	Name   string       // "tako_search"
	Input  gjson.Result // the block's input, or the item's action
	Result gjson.Result // on Messages, the result block's content
	Failed bool
}

// Usage is an answer's usage as its surface reported it, except that Prompt
// always includes the cache's tokens.
type Usage struct {
	Prompt, CacheRead, CacheWrite, Output, Reasoning int64
	Cost                                             float64
	JSON                                             gjson.Result
}

// Requests returns a tool's count in server_tool_use, given its function's name.
func (u Usage) Requests(name string) int64 {
	return u.JSON.Get("server_tool_use." + name + "_requests").Int()
}

// Failure is an error in any surface's envelope.
type Failure struct{ Type, Code, Param, Message string }

// Get reads a gjson path from the whole answer, even if it was streamed.
func (a *Answer) Get(path string) gjson.Result { return a.JSON.Get(path) }

// folder checks one surface's rules. Each method reports a broken rule through
// require, and stream returns the whole answer that the events add up to.
type folder interface {
	stream(a *Answer, events []Event) object
	read(a *Answer)
}

type brokenRule struct{ error }

// require abandons the fold unless ok. The rules are many and all fatal, so
// they unwind to fold rather than return errors through every step.
func require(ok bool, format string, args ...any) {
	if !ok {
		panic(brokenRule{fmt.Errorf(format, args...)})
	}
}

func fold(r *Response) (a *Answer, err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case brokenRule:
			err = p.error
		default:
			panic(p)
		}
	}()
	if !utf8.ValidString(r.Body) {
		return nil, errors.New("the body is not UTF-8")
	}
	a = &Answer{Response: r}
	f := map[Protocol]folder{Chat: chatFolder{}, Messages: messagesFolder{}, Responses: responsesFolder{}}[r.surface]
	if r.Streamed() {
		var events []Event
		for _, e := range r.Events {
			if e.Data != "" {
				require(e.Data == "[DONE]" && r.surface == Chat || json.Valid([]byte(e.Data)), "an event is not JSON: %s", e.Data)
				events = append(events, e)
			}
		}
		a.JSON = gjson.ParseBytes(encode(f.stream(a, events)))
	} else {
		require(strings.HasPrefix(r.Header.Get("Content-Type"), "application/json"), "Content-Type is %q", r.Header.Get("Content-Type"))
		require(json.Valid([]byte(r.Body)), "the body is not JSON")
		a.JSON = gjson.Parse(r.Body)
	}
	if r.Status != http.StatusOK {
		require(r.surface != Messages || a.Get("type").Str == "error", `an error lacks "type": "error"`)
		a.fail(a.Get("error"))
		require(a.Error.Type != "", "an error has no type")
		return a, nil
	}
	a.ID, a.Model, a.Usage.JSON = a.Get("id").Str, a.Get("model").Str, a.Get("usage")
	a.Usage.Cost = a.Get("usage.cost").Num
	f.read(a)
	require(a.Error != nil || a.ID != "" && a.Model != "" && a.Stop != "", "the answer lacks its id, model or stop reason")
	seen := map[string]bool{"": true}
	for _, call := range a.Calls {
		require(!seen[call.ID] && call.Name != "", "a call has no name, or a blank or repeated id: %+v", call)
		seen[call.ID] = true
	}
	return a, nil
}

func (a *Answer) fail(e gjson.Result) {
	a.Error = &Failure{e.Get("type").Str, e.Get("code").String(), e.Get("param").Str, e.Get("message").Str}
	require(a.Error.Message != "", "an error has no message")
}

func (a *Answer) stopped(reason string, names map[string]modelsim.Stop) {
	a.Stop = cmp.Or(names[reason], modelsim.Stop(reason))
}

func (a *Answer) cards(list gjson.Result) {
	for _, card := range list.Array() {
		a.Cards = append(a.Cards, card.Get("title").Str)
	}
}

// openAIUsage reads usage under chat's names or those of Responses.
func (a *Answer) openAIUsage(input, output string) {
	u := &a.Usage
	count := func(path string) int64 { return u.JSON.Get(path).Int() }
	u.Prompt, u.Output = count(input), count(output)
	u.CacheRead, u.CacheWrite = count(input+"_details.cached_tokens"), count(input+"_details.cache_write_tokens")
	u.Reasoning = count(output + "_details.reasoning_tokens")
	require(count("total_tokens") == u.Prompt+u.Output, "total_tokens is not the sum of %s and %s", input, output)
}

func appendText(o object, field, more string) {
	text, _ := o[field].(string)
	o[field] = text + more
}

func appendValue(o object, field string, v gjson.Result) {
	list, _ := o[field].([]any)
	o[field] = append(list, json.RawMessage(v.Raw))
}

// overlay copies the fields of v that are not null into o.
func overlay(o object, v gjson.Result) {
	for key, value := range v.ForEach {
		if value.Type != gjson.Null {
			o[key.Str] = json.RawMessage(value.Raw)
		}
	}
}
