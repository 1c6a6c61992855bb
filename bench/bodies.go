package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

type protocol = modelsim.Protocol

const (
	chat      = modelsim.Chat
	messages  = modelsim.Messages
	responses = modelsim.Responses
)

var (
	protocols = []protocol{chat, messages, responses}
	paths     = map[protocol]string{chat: "/v1/chat/completions", messages: "/v1/messages", responses: "/v1/responses"}
)

// shape describes a conversation: a system prompt, rounds of a call and its
// result, plain messages, and a last question with any images.
type shape struct {
	system, tools       int // bytes of prompt; how many tools
	rounds, resultBytes int
	messages, images    int
	nonASCII            bool
}

var (
	smallShape = shape{system: 100}
	agentShape = shape{system: 8000, tools: 25, rounds: 29, resultBytes: 1250}
)

const imageBytes = 300 << 10

// templates spell a protocol's pieces. Their verbs take JSON strings.
type templates struct{ body, tool, round, image, question string }

var spellings = map[protocol]templates{
	chat: {
		body: `{"model":"","max_tokens":4096,"messages":[{"role":"system","content":%s},%s]%s}`,
		tool: `{"type":"function","function":{"name":%s,"description":%s,"parameters":%s}}`,
		round: `{"role":"assistant","content":%[1]s,"tool_calls":[{"id":%[2]s,"type":"function","function":{"name":"tool_0","arguments":%[3]q}}]},` +
			`{"role":"tool","tool_call_id":%[2]s,"content":%[4]s}`,
		image:    `{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}},`,
		question: `{"role":"user","content":[%s{"type":"text","text":%s}]}`,
	},
	messages: {
		body: `{"model":"","max_tokens":4096,"system":%s,"messages":[%s]%s}`,
		tool: `{"name":%s,"description":%s,"input_schema":%s}`,
		round: `{"role":"assistant","content":[{"type":"text","text":%[1]s},{"type":"tool_use","id":%[2]s,"name":"tool_0","input":%[3]s}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":%[2]s,"content":%[4]s}]}`,
		image:    `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%s"}},`,
		question: `{"role":"user","content":[%s{"type":"text","text":%s}]}`,
	},
	responses: {
		body: `{"model":"","max_output_tokens":4096,"store":false,"instructions":%s,"input":[%s]%s}`,
		tool: `{"type":"function","name":%s,"description":%s,"strict":false,"parameters":%s}`,
		round: `{"type":"message","role":"assistant","content":[{"type":"output_text","text":%[1]s}]},` +
			`{"type":"function_call","call_id":%[2]s,"name":"tool_0","arguments":%[3]q},{"type":"function_call_output","call_id":%[2]s,"output":%[4]s}`,
		image:    `{"type":"input_image","image_url":"data:image/png;base64,%s"},`,
		question: `{"role":"user","content":[%s{"type":"input_text","text":%s}]}`,
	},
}

// body writes a request of the given shape, with its model left blank.
func (c *corpus) body(p protocol, s shape) string {
	spell := spellings[p]
	code, prose := &text{all: c.code}, &text{all: c.prose}
	take := func(t *text, bytes int) string {
		if s.nonASCII {
			return quote(nonASCII(t.next(bytes * 2 / 5)))
		}
		return quote(t.next(bytes))
	}
	say := func(role string, bytes int) string {
		return fmt.Sprintf(`{"role":%q,"content":%s}`, role, take(prose, bytes))
	}

	list := []string{say("user", 90)}
	for i := range s.rounds {
		arguments := fmt.Sprintf(`{"path":"src/file_%d.go","limit":%d}`, i, s.resultBytes)
		list = append(list, fmt.Sprintf(spell.round, take(prose, 200), quote(fmt.Sprint("call_", i)), arguments, take(code, s.resultBytes)))
	}
	for range s.messages / 2 {
		list = append(list, say("assistant", 60), say("user", 40))
	}
	if s.images > 0 {
		var images strings.Builder
		noise, pixels := rand.NewChaCha8([32]byte{}), make([]byte, imageBytes)
		for range s.images {
			_, _ = noise.Read(pixels)
			fmt.Fprintf(&images, spell.image, base64.StdEncoding.EncodeToString(pixels))
		}
		list = append(list, say("assistant", 60), fmt.Sprintf(spell.question, &images, take(prose, 90)))
	}

	var tools []string
	for i := range s.tools {
		schema := fmt.Sprintf(`{"type":"object","properties":{"path":{"type":"string","description":%s},`+
			`"limit":{"type":"integer","minimum":1,"description":%s},"mode":{"type":"string","enum":["read","write","list"]}},`+
			`"required":["path"],"additionalProperties":false}`, take(prose, 120), take(prose, 120))
		tools = append(tools, fmt.Sprintf(spell.tool, quote(fmt.Sprint("tool_", i)), take(prose, 1050), schema))
	}
	toolField := ""
	if tools != nil {
		toolField = `,"tools":[` + strings.Join(tools, ",") + `]`
	}
	return fmt.Sprintf(spell.body, take(prose, s.system), strings.Join(list, ","), toolField)
}

// aimed returns body with its model and stream fields replaced.
func aimed(body, model string, stream bool) string {
	fields := []string{`"model":` + quote(model)}
	for key, value := range gjson.Parse(body).ForEach {
		if key.Str != "model" && key.Str != "stream" && key.Str != "stream_options" {
			fields = append(fields, key.Raw+":"+value.Raw)
		}
	}
	if stream {
		fields = append(fields, `"stream":true`)
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// quote escapes as JavaScript and Rust clients do, leaving <, > and & alone.
func quote(s string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
