package messages

import (
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

const idPrefix = "msg_"

var stopReasons = map[llm.Stop]rawjson.Value{
	llm.Finished:    `"end_turn"`,
	llm.Called:      `"tool_use"`,
	llm.OutOfTokens: `"max_tokens"`,
	llm.Filtered:    `"refusal"`,
}

func appendHead(b *rawjson.Buffer, view *wire.View) *rawjson.Buffer {
	return b.Raw(`{"id":`).String(idPrefix + view.ID).Raw(`,"type":"message","role":"assistant","model":`).String(view.Request.Model)
}

// AppendAnswer writes a message.
func (Codec) AppendAnswer(b *rawjson.Buffer, view *wire.View, answer *llm.Answer) {
	appendHead(b, view).Raw(`,"content":[`)
	for parts := answer.Parts; len(parts) > 0; parts = parts[1:] {
		switch p := &parts[0]; {
		case p.Kind == llm.Text:
			// Claude Code prints only the last text block, so plain ones that touch are joined.
			run := 1
			for run < len(parts) && parts[run].Kind == llm.Text && citations(p) == nil && citations(&parts[run]) == nil {
				run++
			}
			if slices.ContainsFunc(parts[:run], func(p llm.Part) bool { return p.Text != "" }) {
				llm.AppendText(b.Next().Raw(`{"type":"text","text":`), parts[:run], llm.Text, "").Optional("citations", wire.List(citations(p))).Raw("}")
			}
			parts = parts[run-1:]
		case p.Kind == llm.ServerWork:
			appendUse(b.Next(), "server_tool_use", useID(p.Work), p.Work.Function, workInput(p.Work))
			appendWorkResult(b.Next(), p.Work)
		case p.Kind == llm.Reasoning && (p.From != llm.Messages || p.Raw == ""):
			b.Next().Raw(`{"type":"thinking","thinking":`).Text(p.Text).Key("signature").JSON(signature(p)).Raw("}")
		case p.Kind == llm.Call || p.From == llm.Messages:
			appendBlock(b, p)
		}
	}
	appendUsage(b.Raw("]").Members(ending(answer)).Key("usage"), answer).Raw("}")
}

func appendUse(b *rawjson.Buffer, kind, id, name string, input rawjson.Value) {
	b.Raw(`{"type":`).String(kind).Key("id").String(id).Key("name").String(name).Key("input").JSON(input).Raw("}")
}

func workInput(w *llm.Work) rawjson.Value {
	call := w.Call()
	return call.ArgsObject()
}

func signature(p *llm.Part) rawjson.Value {
	if p.From == llm.Messages {
		return p.Raw.Get("signature").Or(`""`)
	}
	return rawjson.Quote(wire.Carry(p))
}

// ending gives the stop reason, with all that a Messages provider sent beside
// it, such as the verdicts that Claude Code's auto mode waits for.
func ending(answer *llm.Answer) rawjson.Object {
	fields := slices.Clone(answer.Native(llm.Messages))
	if own := fields.Get("stop_reason"); !own.Given() || own == stopReasons[llm.Called] || answer.Stop == llm.Called {
		fields.Set("stop_reason", stopReasons[answer.Stop])
	}
	fields.Set("stop_sequence", fields.Get("stop_sequence").Or(rawjson.Null))
	return fields
}

func appendCounts(b *rawjson.Buffer, u llm.Usage) {
	b.Key("input_tokens").Int(u.Input).Key("output_tokens").Int(u.Output)
	b.Key("cache_read_input_tokens").Int(u.CacheRead).Key("cache_creation_input_tokens").Int(u.CacheWrites())
	b.Raw(`,"cache_creation":{"ephemeral_5m_input_tokens":`).Int(u.CacheWrite).Key("ephemeral_1h_input_tokens").Int(u.CacheWrite1h).Raw("}")
	if u.Reasoning > 0 {
		b.Raw(`,"output_tokens_details":{"thinking_tokens":`).Int(u.Reasoning).Raw("}")
	}
}

func appendUsage(b *rawjson.Buffer, answer *llm.Answer) *rawjson.Buffer {
	appendCounts(b.Raw("{"), answer.Total())
	wire.AppendBill(b, answer.Bill)
	if len(answer.Counts) > 0 {
		wire.AppendToolUse(b, answer.Counts).Key("iterations").Raw("[")
		for _, turn := range answer.Turns {
			appendCounts(b.Next().Raw(`{"type":"message"`), turn.Usage)
			b.Raw("}")
		}
		b.Raw("]")
	}
	return b.Raw("}")
}
