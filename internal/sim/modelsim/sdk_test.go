package modelsim

import (
	"errors"
	"net/http"
	"testing"

	claude "github.com/anthropics/anthropic-sdk-go/v2"
	claudeoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
)

const arguments = `{"city":"Zürich","unit":"celsius"}`

var fullTurn = Answers(Reasoning("Look it up."), WebSearch("weather", Source{"Forecast", "https://example.com/"}), Text("One moment."), Call("weather", arguments)).
	Using(Usage{Input: 1, CacheRead: 20, CacheWrite: 300, Output: 9})

func openAIClient(f fixture) openai.Client {
	return openai.NewClient(option.WithBaseURL(f.url+"/v1"), option.WithAPIKey("key"), option.WithMaxRetries(0))
}

func TestOpenAISDKReadsChat(t *testing.T) {
	client := openAIClient(start(t, fullTurn, fullTurn, Fails(429, "Slow down.").WithHeader("retry-after", "7")))
	params := openai.ChatCompletionNewParams{Model: "gpt-4o", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("Hi")}}
	whole, err := client.Chat.Completions.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	streamed := params
	streamed.StreamOptions.IncludeUsage = openai.Bool(true)
	stream := client.Chat.Completions.NewStreaming(t.Context(), streamed)
	var folded openai.ChatCompletionAccumulator
	for stream.Next() {
		folded.AddChunk(stream.Current())
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	for _, c := range []*openai.ChatCompletion{whole, &folded.ChatCompletion} {
		m := c.Choices[0].Message
		if m.Content != "One moment." || m.ToolCalls[0].Function.Arguments != arguments || c.Choices[0].FinishReason != "tool_calls" || c.Usage.PromptTokens != 321 {
			t.Errorf("got %+v", c)
		}
	}

	_, err = client.Chat.Completions.New(t.Context(), params)
	if e, ok := errors.AsType[*openai.Error](err); !ok || e.StatusCode != http.StatusTooManyRequests || e.Message != "Slow down." || e.Response.Header.Get("Retry-After") != "7" {
		t.Errorf("got %v, want the scripted 429", err)
	}
}

func TestOpenAISDKReadsResponses(t *testing.T) {
	client := openAIClient(start(t, fullTurn, fullTurn))
	params := responses.ResponseNewParams{Model: "gpt-6-luna", Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Hi")}}
	whole, err := client.Responses.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	stream := client.Responses.NewStreaming(t.Context(), params)
	var last responses.Response
	for stream.Next() {
		last = stream.Current().Response
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	for _, r := range []*responses.Response{whole, &last} {
		if r.OutputText() != "One moment." || r.Output[3].AsFunctionCall().Arguments != arguments || r.Status != "completed" || r.Usage.InputTokens != 321 {
			t.Errorf("got %s", r.RawJSON())
		}
	}
}

func TestAnthropicSDKReadsAndReplaysMessages(t *testing.T) {
	sim := start(t, fullTurn, fullTurn)
	client := claude.NewClient(claudeoption.WithBaseURL(sim.url), claudeoption.WithAPIKey("key"), claudeoption.WithMaxRetries(0))
	params := claude.MessageNewParams{Model: fable, MaxTokens: 100, Messages: []claude.MessageParam{claude.NewUserMessage(claude.NewTextBlock("Hi"))}}
	whole, err := client.Messages.New(t.Context(), params)
	if err != nil {
		t.Fatal(err)
	}
	stream := client.Messages.NewStreaming(t.Context(), params)
	var folded claude.Message
	for stream.Next() {
		if err := folded.Accumulate(stream.Current()); err != nil {
			t.Fatal(err)
		}
	}
	if err := stream.Err(); err != nil {
		t.Fatal(err)
	}
	for _, m := range []*claude.Message{whole, &folded} {
		if m.Content[3].Text != "One moment." || string(m.Content[4].Input) != arguments || m.StopReason != "tool_use" || m.Usage.CacheReadInputTokens != 20 || m.Usage.OutputTokens != 9 {
			t.Errorf("got %s", m.RawJSON())
		}
		next := []claude.MessageParam{params.Messages[0], m.ToParam(), claude.NewUserMessage(claude.NewToolResultBlock(m.Content[4].ID, "Sunny.", false))}
		count, err := client.Messages.CountTokens(t.Context(), claude.MessageCountTokensParams{Model: fable, Messages: next})
		if err != nil || count.InputTokens == 0 {
			t.Errorf("counting the replayed turn: %v, %v", count, err)
		}
	}
}
