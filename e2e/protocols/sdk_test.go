package protocols

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	claude "github.com/anthropics/anthropic-sdk-go/v2"
	claudeoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	openairesponses "github.com/openai/openai-go/v3/responses"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	sim "github.com/toolgate/toolgate/internal/sim/modelsim"
)

// sdkAnswer is what an SDK made of an answer.
type sdkAnswer struct {
	Text   string
	Calls  []string
	Output int64
}

// sdkSession sends its conversation through an official SDK, with its default retries,
// and adds the answer to it in that SDK's own way, with a result for each call.
type sdkSession func() (sdkAnswer, error)

func (c *caller) sdk() sdkSession {
	stream := map[bool]string{true: "live", false: "whole"}[c.Mode == gt.Live]
	if c.Surface == gt.Messages {
		return c.anthropicSession(claude.NewClient(claudeoption.WithBaseURL(c.client.URL), claudeoption.WithAPIKey(c.client.Key),
			claudeoption.WithHeader("x-tm-tools", "tako:search"), claudeoption.WithHeader("x-tm-stream", stream)))
	}
	client := openai.NewClient(option.WithBaseURL(c.client.URL+"/v1"), option.WithAPIKey(c.client.Key),
		option.WithHeader("x-tm-tools", "tako:search"), option.WithHeader("x-tm-stream", stream))
	if c.Surface == gt.Chat {
		return c.chatSession(client)
	}
	return c.responsesSession(client)
}

func (c *caller) chatSession(client openai.Client) sdkSession {
	params := openai.ChatCompletionNewParams{
		Model: gt.ModelOn(c.Provider), Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(gt.Question)},
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "read"})},
	}
	complete := func() (*openai.ChatCompletion, error) {
		if c.Mode == gt.Whole {
			return client.Chat.Completions.New(c.Context(), params)
		}
		stream := client.Chat.Completions.NewStreaming(c.Context(), params)
		defer stream.Close()
		var folded openai.ChatCompletionAccumulator
		for stream.Next() {
			if !folded.AddChunk(stream.Current()) {
				c.Errorf("the accumulator refused %s", stream.Current().RawJSON())
			}
		}
		return &folded.ChatCompletion, stream.Err()
	}
	return func() (sdkAnswer, error) {
		completion, err := complete()
		if err != nil {
			return sdkAnswer{}, err
		}
		message := completion.Choices[0].Message
		answer := sdkAnswer{Text: message.Content, Output: completion.Usage.CompletionTokens}
		params.Messages = append(params.Messages, message.ToParam())
		for _, call := range message.ToolCalls {
			answer.Calls = append(answer.Calls, call.Function.Name+" "+call.Function.Arguments)
			params.Messages = append(params.Messages, openai.ToolMessage("A", call.ID))
		}
		return answer, nil
	}
}

func (c *caller) responsesSession(client openai.Client) sdkSession {
	params := openairesponses.ResponseNewParams{
		Model: gt.ModelOn(c.Provider), Tools: []openairesponses.ToolUnionParam{openairesponses.ToolParamOfFunction("read", map[string]any{"type": "object"}, false)},
	}
	input := []any{map[string]string{"role": "user", "content": gt.Question}}
	respond := func() (*openairesponses.Response, error) {
		if c.Mode == gt.Whole {
			return client.Responses.New(c.Context(), params, option.WithJSONSet("input", input))
		}
		stream := client.Responses.NewStreaming(c.Context(), params, option.WithJSONSet("input", input))
		defer stream.Close()
		var last openairesponses.Response
		for stream.Next() {
			last = stream.Current().Response
		}
		if last.Status == "failed" {
			return nil, errors.New(last.Error.Message)
		}
		return &last, stream.Err()
	}
	return func() (sdkAnswer, error) {
		response, err := respond()
		if err != nil {
			return sdkAnswer{}, err
		}
		answer := sdkAnswer{Text: response.OutputText(), Output: response.Usage.OutputTokens}
		for _, item := range response.Output {
			input = append(input, json.RawMessage(item.RawJSON()))
			if call := item.AsFunctionCall(); item.Type == "function_call" {
				answer.Calls = append(answer.Calls, call.Name+" "+call.Arguments)
				input = append(input, map[string]string{"type": "function_call_output", "call_id": call.CallID, "output": "A"})
			}
		}
		return answer, nil
	}
}

func (c *caller) anthropicSession(client claude.Client) sdkSession {
	params := claude.MessageNewParams{
		Model: gt.ModelOn(c.Provider), MaxTokens: 1000, Messages: []claude.MessageParam{claude.NewUserMessage(claude.NewTextBlock(gt.Question))},
		Tools: []claude.ToolUnionParam{claude.ToolUnionParamOfTool(claude.ToolInputSchemaParam{Properties: map[string]any{}}, "read")},
	}
	create := func() (*claude.Message, error) {
		if c.Mode == gt.Whole {
			return client.Messages.New(c.Context(), params)
		}
		stream := client.Messages.NewStreaming(c.Context(), params)
		defer stream.Close()
		var folded claude.Message
		for stream.Next() {
			if err := folded.Accumulate(stream.Current()); err != nil {
				return nil, err
			}
		}
		return &folded, stream.Err()
	}
	return func() (sdkAnswer, error) {
		message, err := create()
		if err != nil {
			return sdkAnswer{}, err
		}
		answer := sdkAnswer{Output: message.Usage.OutputTokens}
		params.Messages = append(params.Messages, message.ToParam())
		for _, block := range message.Content {
			if answer.Text += block.Text; block.Type == "tool_use" {
				answer.Calls = append(answer.Calls, block.Name+" "+string(block.Input))
				params.Messages = append(params.Messages, claude.NewUserMessage(claude.NewToolResultBlock(block.ID, "A", false)))
			}
		}
		return answer, nil
	}
}

func TestTheGoSDKsReadAnswersAndSendThemBack(t *testing.T) {
	u := sim.Usage{Input: 1000, Output: 200}
	steps := []sim.Step{
		thinksAndCalls("Search.", "tako_search", query).Using(u),
		sim.Answers(sim.Reasoning("Read."), sim.Text("Prices rose."), sim.Call("read", `{"path":"a"}`)).Using(u),
		done.Using(u),
	}
	each(t, scope{modes: allModes}, func(c *caller) {
		session := c.sdk()
		turns := c.play(steps, func() {
			for _, want := range []sdkAnswer{{"Prices rose.", []string{`read {"path":"a"}`}, 400}, {"Done.", nil, 200}} {
				got, err := session()
				if err != nil {
					c.Fatal(err)
				}
				same(c, "answer", got, want)
			}
		})
		lines := turns[2].Transcript()
		if c.Surface != gt.Chat {
			contains(c, "the conversation", strings.Join(lines, "\n"), "call: tako_search "+query)
		}
		same(c, "the conversation's end", lines[len(lines)-3:], []string{"assistant: Prices rose.", `call: read {"path":"a"}`, "result: A"})
	})
}

// explain gives an SDK's error as its user would read it. One from inside a stream has no status.
func explain(err error) (status int, message string) {
	if e, ok := errors.AsType[*openai.Error](err); ok {
		return e.StatusCode, e.Message
	}
	if e, ok := errors.AsType[*claude.Error](err); ok {
		return e.StatusCode, e.RawJSON()
	}
	return 0, err.Error()
}

func TestTheGoSDKsRaiseErrorsAndDoNotPayTwice(t *testing.T) {
	type row struct {
		key, message string
		steps        []sim.Step
		status       int
	}
	eachCase(t, scope{modes: allModes}, map[string]row{
		"an unknown key":               {"tm_vk_unknown", "not known", nil, http.StatusUnauthorized},
		"a bad request":                {"", "The widget broke.", []sim.Step{sim.Fails(400, "The widget broke.")}, http.StatusBadRequest},
		"the operator's key":           {"", "operator", []sim.Step{sim.Fails(401, "Bad key.")}, http.StatusBadGateway},
		"a rate limit after a search":  {"", "Slow down.", []sim.Step{searches, sim.Fails(429, "Slow down.")}, http.StatusTooManyRequests},
		"a provider down after search": {"", "Down.", []sim.Step{searches, sim.Fails(503, "Down.")}, http.StatusServiceUnavailable},
	}, func(c *caller, tt row) {
		c.client.Key = cmp.Or(tt.key, c.client.Key)
		var err error
		turns := c.play(tt.steps, func() { _, err = c.sdk()() })
		if err == nil {
			c.Fatal("the SDK raised no error")
		}
		status, message := explain(err)
		contains(c, "the error", message, tt.message)
		same(c, "turns", len(turns), len(tt.steps))
		if c.Mode == gt.Whole || tt.steps == nil {
			same(c, "status", status, tt.status)
		}
	})
}
