package wire_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var words = rapid.Custom(func(t *rapid.T) rawjson.Text {
	return rawjson.Escape("w" + rapid.StringOfN(rapid.RuneFrom([]rune("ab \"\\/{}<é語😀\t\x01")), 0, 12, -1).Draw(t, "text"))
})

func drawCall(t *rapid.T, id string) llm.Part {
	args := `{"z":12345678901234567890,"a":` + words.Draw(t, "argument").Quoted() + `}`
	return llm.Part{Kind: llm.Call, ID: id, Name: rapid.SampledFrom([]string{"read", "run"}).Draw(t, "tool"), Args: args}
}

func drawContent(t *rapid.T) []llm.Part {
	parts := []llm.Part{llm.NewText(words.Draw(t, "words"))}
	switch rapid.IntRange(0, 5).Draw(t, "media") {
	case 0:
		parts = append(parts, llm.Part{Kind: llm.Image, Detail: &llm.Detail{Media: llm.Media{Type: "image/png", Base64: "aGk="}}})
	case 1:
		parts = append(parts, llm.Part{Kind: llm.Image, Detail: &llm.Detail{Media: llm.Media{URL: "https://example.com/a.png"}}})
	case 2:
		parts = append(parts, llm.Part{Kind: llm.Document, Name: "a.pdf", Detail: &llm.Detail{Media: llm.Media{Type: "application/pdf", Base64: "JVBE"}}})
	}
	return parts
}

// drawRequest makes a conversation in no protocol. Its reasoning is signed by Claude.
func drawRequest(t *rapid.T) *llm.Request {
	req := &llm.Request{Model: "m", Settings: llm.Settings{MaxTokens: 100, Paths: &llm.Paths{}}}
	for _, name := range []string{"run", "read"} {
		req.Tools = append(req.Tools, llm.Tool{Name: name, Description: words.Draw(t, "description"), Schema: `{"type":"object","properties":{"z":{},"a":{}}}`})
	}
	say := func(role llm.Role, parts ...llm.Part) {
		req.Messages = append(req.Messages, llm.Message{Role: role, Parts: parts})
	}
	if rapid.Bool().Draw(t, "system") {
		say(llm.System, llm.NewText(words.Draw(t, "prompt")))
	}
	say(llm.User, drawContent(t)...)
	for turn := range rapid.IntRange(0, 4).Draw(t, "turns") {
		var said, results []llm.Part
		if rapid.Bool().Draw(t, "thinks") {
			text := words.Draw(t, "thought")
			said = append(said, llm.Part{Kind: llm.Reasoning, Text: text, From: llm.Messages, Signed: true,
				Raw: `{"type":"thinking","thinking":` + text.Quoted() + `,"signature":"sig"}`})
		}
		calls := rapid.IntRange(0, 3).Draw(t, "calls")
		if calls == 0 || rapid.Bool().Draw(t, "speaks") {
			said = append(said, llm.NewText(words.Draw(t, "reply")))
		}
		for i := range calls {
			id := fmt.Sprintf("call_%d_%d", turn, i)
			said, results = append(said, drawCall(t, id)), append(results, llm.NewResult(id, llm.NewText(words.Draw(t, "result"))))
		}
		if calls == 0 || rapid.Bool().Draw(t, "adds") {
			results = append(results, drawContent(t)...)
		}
		say(llm.Assistant, said...)
		say(llm.User, results...)
	}
	return req
}

func describePart(p *llm.Part) string {
	switch p.Kind {
	case llm.Call:
		return fmt.Sprintf("call %s %s %s", p.ID, p.Name, p.ArgsObject())
	case llm.Result:
		return fmt.Sprintf("result %s %q", p.ID, p.Content[0].Text.Decode())
	case llm.Reasoning:
		return "reasoning " + string(p.Raw)
	default:
		return fmt.Sprintf("%d %q %v", p.Kind, p.Text.Decode(), []rawjson.Text{p.More().Media.Type, p.More().Media.Base64, p.More().Media.URL})
	}
}

// describe gives what a request means, whatever messages its parts are grouped in.
func describe(req *llm.Request) (lines []string) {
	for _, tool := range req.Tools {
		lines = append(lines, fmt.Sprintf("tool %s %q %s", tool.Name, tool.Description.Decode(), tool.Schema))
	}
	for _, m := range req.Messages {
		for i := range m.Parts {
			lines = append(lines, fmt.Sprintf("%d: %s", m.Role, describePart(&m.Parts[i])))
		}
	}
	return append(lines, fmt.Sprint("limit ", req.MaxTokens))
}

func isReasoning(line string) bool { return strings.HasPrefix(line, "1: reasoning") }

func TestAConversationSurvivesAnyChainOfProtocols(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		req := drawRequest(t)
		want := describe(req)
		for _, protocol := range rapid.SliceOfN(rapid.SampledFrom(protocols), 1, 5).Draw(t, "chain") {
			body, dropped, err := encode(req, adapt.Route{Protocol: protocol, Quirks: &llm.Quirks{}})
			if err != nil {
				t.Fatal(err)
			}
			if req.Protocol == protocol && body != req.Body {
				t.Fatalf("in its own protocol\n%s\nbecame\n%s", req.Body, body)
			}
			loses := protocol != llm.Messages && slices.ContainsFunc(want, isReasoning)
			if loses {
				want = slices.DeleteFunc(want, isReasoning)
			}
			if loses != (len(dropped) > 0) {
				t.Fatalf("on %s, losing reasoning is %v, but the drops are %q", protocol, loses, dropped)
			}
			if req, err = decode(protocol, body); err != nil {
				t.Fatalf("%s: %v", body, err)
			}
			if got := describe(req); !slices.Equal(got, want) {
				t.Fatalf("on %s the conversation is\n%s\nwant\n%s", protocol, strings.Join(got, "\n"), strings.Join(want, "\n"))
			}
		}
	})
}

func TestAnAnswerIsTheSameWholeOrStreamed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		protocol := rapid.SampledFrom(protocols).Draw(t, "protocol")
		count := rapid.Int64Range(1, 1e6)
		usage := llm.Usage{Input: count.Draw(t, "in"), CacheRead: count.Draw(t, "read"), CacheWrite: count.Draw(t, "write"), Output: count.Draw(t, "out")}
		answer := &llm.Answer{Parts: []llm.Part{llm.NewText(words.Draw(t, "text"))}, Turns: []*llm.Turn{{Usage: usage}}}
		for i := range rapid.IntRange(0, 3).Draw(t, "calls") {
			answer.Parts = append(answer.Parts, drawCall(t, fmt.Sprint("call_", i)))
		}
		answer.Stop = llm.StopFor(answer.Parts, rapid.SampledFrom([]llm.Stop{llm.Finished, llm.OutOfTokens, llm.Filtered}).Draw(t, "stop"))

		b, whole := rawjson.NewBuffer(0), &llm.Turn{}
		codec := provider.Codec(protocol)
		codec.AppendAnswer(b, newView(false), answer)
		if err := codec.Meter(b.Value().Object(), whole); err != nil || !json.Valid(b.B) {
			t.Fatalf("%s: %v", b.B, err)
		}
		codec.ReadWhole(b.Value().Object(), whole)
		streamed, err := readStream(protocol, writeStream(protocol, answer, rapid.Bool().Draw(t, "live")))
		if err != nil {
			t.Fatal(err)
		}
		want := describe(&llm.Request{Messages: []llm.Message{{Parts: answer.Parts}}})
		for _, turn := range []*llm.Turn{whole, streamed} {
			got := describe(&llm.Request{Messages: []llm.Message{{Parts: turn.Parts}}})
			if !slices.Equal(got, want) || turn.Usage != usage || llm.StopFor(turn.Parts, turn.Stop) != answer.Stop {
				t.Fatalf("read %q, %+v, stop %d; want %q, %+v, stop %d", got, turn.Usage, turn.Stop, want, usage, answer.Stop)
			}
		}
	})
}
