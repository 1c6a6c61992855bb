package wire

import (
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// maxTokens bounds a reported count, so that a broken provider cannot overflow a price.
const maxTokens = 1 << 31

// Tokens reads a count that a provider reported.
func Tokens(v rawjson.Value) int64 { return min(max(v.Int(), 0), maxTokens) }

// UsageNames are the names that one of OpenAI's protocols gives its two counts.
type UsageNames struct{ Input, Output string }

// Read takes usage in OpenAI's form, where the input count includes the cached
// tokens. A count that is zero leaves the one known before.
func (n UsageNames) Read(usage rawjson.Value, turn *llm.Turn) {
	var got llm.Usage
	var prompt, total int64
	for name, v := range usage.Members() {
		switch base, details := strings.CutSuffix(name, "_details"); {
		case name == n.Input:
			prompt = Tokens(v)
		case name == n.Output:
			got.Output = Tokens(v)
		case name == "total_tokens":
			total = Tokens(v)
		case name == "prompt_cache_hit_tokens", name == "cached_tokens":
			got.CacheRead = max(got.CacheRead, Tokens(v))
		case details && base == n.Input:
			readInputDetails(v, &got)
		case details && base == n.Output:
			got.Reasoning, got.AudioOutput = Tokens(v.Get("reasoning_tokens")), Tokens(v.Get("audio_tokens"))
		}
	}
	u := &turn.Usage
	if prompt > 0 {
		// Gemini may count its thoughts in the total alone.
		got.Output = max(got.Output, total-prompt)
		if got.CacheRead+got.CacheWrites() > 0 || prompt != u.Prompt() {
			u.CacheRead, u.CacheWrite, u.CacheWrite1h = got.CacheRead, got.CacheWrite, got.CacheWrite1h
		}
		u.Input = max(prompt-u.CacheRead-u.CacheWrites(), 0)
		u.AudioInput = min(got.AudioInput, u.Input)
	}
	if got.Output > 0 {
		u.Output, u.Reasoning, u.AudioOutput = got.Output, min(got.Reasoning, got.Output), min(got.AudioOutput, got.Output)
	}
	turn.Counted = u.Prompt()+u.Output > 0
}

func readInputDetails(details rawjson.Value, u *llm.Usage) {
	var writes int64
	for name, v := range details.Members() {
		switch name {
		case "cached_tokens":
			u.CacheRead = max(u.CacheRead, Tokens(v))
		case "cache_write_tokens":
			writes = Tokens(v)
		case "cache_write_tokens_details":
			u.CacheWrite1h = Tokens(v.Get("ttl_12h_tokens"))
		case "audio_tokens":
			u.AudioInput = Tokens(v)
		}
	}
	u.CacheWrite = max(writes-u.CacheWrite1h, 0)
}

func (n UsageNames) appendCounts(b *rawjson.Buffer, u llm.Usage) {
	b.Key(n.Input).Int(u.Prompt()).Key(n.Output).Int(u.Output)
	b.Raw(`,"`).Raw(n.Input).Raw(`_details":{"cached_tokens":`).Int(u.CacheRead).Key("cache_write_tokens").Int(u.CacheWrites())
	b.Raw(`},"`).Raw(n.Output).Raw(`_details":{"reasoning_tokens":`).Int(u.Reasoning).Raw("}")
}

// Append writes an answer's usage: the last prompt, all output, and each turn's own.
func (n UsageNames) Append(b *rawjson.Buffer, answer *llm.Answer) {
	usage := answer.Context()
	n.appendCounts(b.Raw("{"), usage)
	AppendBill(b.Key("total_tokens").Int(usage.Prompt()+usage.Output), answer.Bill)
	if len(answer.Counts) > 0 {
		AppendToolUse(b, answer.Counts).Key("server_tool_turns").Raw("[")
		for _, turn := range answer.Turns {
			n.appendCounts(b.Next().Raw(`{"model":`).String(answer.Model), turn.Usage)
			b.Raw("}")
		}
		b.Raw("]")
	}
	b.Raw("}")
}

// Priced gives a relayed usage its cost. One with no counts gets those that were billed.
func (n UsageNames) Priced(usage rawjson.Value, turn *llm.Turn, bill llm.Bill) rawjson.Value {
	if turn.Counted && usage.Get(n.Input).Int() > 0 {
		return Priced(usage, bill)
	}
	b := rawjson.NewBuffer(256)
	n.Append(b, &llm.Answer{Turns: []*llm.Turn{turn}, Bill: bill})
	return b.Value()
}

// Priced gives a usage object with the gateway's cost in place of any other.
func Priced(usage rawjson.Value, bill llm.Bill) rawjson.Value {
	b := rawjson.NewBuffer(len(usage) + 48)
	if rawjson.Mentions(usage, `"cost"`) {
		usage = usage.With("cost", "")
	}
	b.Raw(strings.TrimRight(string(usage[:len(usage)-1]), " \t\r\n"))
	return AppendBill(b, bill).Raw("}").Value()
}

// AppendBill writes the members of a usage that give its cost.
func AppendBill(b *rawjson.Buffer, bill llm.Bill) *rawjson.Buffer {
	b.Key("cost").JSON(bill.JSON())
	if bill.Unpriced {
		b.Raw(`,"unpriced":true`)
	}
	return b
}

// AppendToolUse writes the server_tool_use member of a usage.
func AppendToolUse(b *rawjson.Buffer, counts []llm.Count) *rawjson.Buffer {
	b.Key("server_tool_use").Raw("{")
	for _, count := range counts {
		b.Key(count.Name + "_requests").Int(count.Calls)
	}
	return b.Raw("}")
}

// AppendCards writes the tako member, if a search for cards has succeeded.
func AppendCards(b *rawjson.Buffer, answer *llm.Answer) {
	if answer.Cards != nil {
		cards, _ := rawjson.Marshal(answer.Cards) // strings alone cannot fail
		b.Key("tako").Raw(`{"cards":`).Raw(rawjson.View(cards)).Raw("}")
	}
}

// Tier reads a service tier, as a copy that does not keep its reply in memory.
func Tier(v rawjson.Value) string { return strings.Clone(Clip(v.Str())) }
