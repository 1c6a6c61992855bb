package wire_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// Most chunks of a chat stream are matched against the one before, and not parsed.
func TestChunksThatLookAlikeAreStillToldApart(t *testing.T) {
	for name, frame := range map[string]string{
		"plain":         `{"id":"theirs","model":"x","choices":[{"index":0,"delta":%s,"finish_reason":%s}]}`,
		"padded":        `{"id":"theirs","model":"x","choices":[{"index":0,"delta":%s,"finish_reason":%s}],"obfuscation":"PAD"}`,
		"choices first": `{"choices": [{"delta": %s, "finish_reason": %s, "index": 0}], "id": "theirs", "model": "x"}`,
	} {
		t.Run(name, func(t *testing.T) {
			var stream, want strings.Builder
			for i, delta := range []string{
				`{"reasoning_content":"a"}`, `{"reasoning_content":"b"}`, `{"content":"index"}`, `{"content":"1"}`,
				`{"content":"\"}]}"}`, `{"content":"2","reasoning_content":"c"}`, `{"content":"theirs"}`, `{"content":"3"}`, `{"content":"4"}`,
			} {
				reason := "null"
				if i == 8 {
					reason = `"length"`
				}
				chunk := strings.Replace(fmt.Sprintf(frame, delta, reason), "PAD", strings.Repeat("p", i), 1)
				fmt.Fprintf(&stream, "data: %s\n\n", chunk)
				fmt.Fprintf(&want, "data: %s\n\n", rawjson.Value(chunk).With("id", rawjson.Quote(requestID)).With("model", `"m"`))
			}
			if got := relayStream(llm.Chat, stream.String()); !strings.HasPrefix(got, want.String()) {
				t.Errorf("relayed\n%s\nwant\n%s", got, &want)
			}

			turn, err := readStream(llm.Chat, stream.String())
			if err != nil {
				t.Fatal(err)
			}
			joined := func(kind llm.Kind) string {
				return llm.AppendText(rawjson.NewBuffer(0), turn.Parts, kind, "").Value().Str()
			}
			if joined(llm.Text) != `index1"}]}2theirs34` || joined(llm.Reasoning) != "abc" || turn.Stop != llm.OutOfTokens {
				t.Errorf("read %q, thinking %q, stop %d", joined(llm.Text), joined(llm.Reasoning), turn.Stop)
			}
		})
	}
}
