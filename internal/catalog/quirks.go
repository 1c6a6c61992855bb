package catalog

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
)

// rule gives quirks to the models whose [familyName] matches.
type rule struct {
	models *regexp.Regexp
	quirks llm.Quirks
}

func match(pattern string, quirks llm.Quirks) rule { return rule{regexp.MustCompile(pattern), quirks} }

const (
	claudeModels = `claude-`
	openAIModels = `^(ft:)?(gpt-(\d|audio|chat)|chatgpt-|o\d($|-)|codex-)`
	kimiK2       = `^kimi-k2`
)

var (
	isClaude = regexp.MustCompile(claudeModels).MatchString
	isOpenAI = regexp.MustCompile(openAIModels).MatchString
	isKimiK2 = regexp.MustCompile(kimiK2).MatchString
	isOther  = regexp.MustCompile(`glm|kimi|moonshot|deepseek|gemini|gemma|qwen|qwq|llama|stral|mixtral|grok|minimax|gpt-oss|nemotron|^phi-?\d|^command-|^nova-|^mimo`).MatchString

	noEfforts = []string{}
	lowToHigh = []string{"low", "medium", "high"}
	noneToMax = []string{"none", "low", "medium", "high", "xhigh", "max"}
	lowToMax  = []string{"low", "medium", "high", "xhigh", "max"}
)

// rules describe models as their makers serve them. Every rule that matches
// applies, and a later one replaces the fields that it sets. A version newer
// than any described here follows the newest of its line.
var rules = []rule{
	match(claudeModels, llm.Quirks{Claude: true}),
	match(`claude-(3-|(haiku|sonnet|opus)-4($|-20|-[015]($|\D)))`, llm.Quirks{
		Thinking: llm.ThinkBudget, Forcing: llm.ForceWithoutBudget, Efforts: noEfforts, MaxOutput: 64_000}),
	match(`claude-3-(haiku|sonnet|opus)`, llm.Quirks{MaxOutput: 4096}),
	match(`claude-3-5`, llm.Quirks{MaxOutput: 8192}),
	match(`claude-opus-4($|-20|-[01]($|\D))`, llm.Quirks{MaxOutput: 32_000}),
	match(`claude-opus-4-5`, llm.Quirks{Efforts: lowToHigh}),
	match(`claude-[a-z]+-4-6`, llm.Quirks{
		Forcing: llm.ForceWithoutBudget, Efforts: []string{"low", "medium", "high", "max"}, MaxOutput: 128_000, NoPrefill: true}),
	match(`claude-[a-z]+-(4-[7-9]|[5-9])($|\D)`, llm.Quirks{
		Thinking: llm.ThinkAdaptive, Efforts: lowToMax, MaxOutput: 128_000, NoPrefill: true, NoSampling: true}),
	match(`claude-[a-z]+-[5-9]($|\D)`, llm.Quirks{SystemMessages: true}),
	match(`claude-[a-z]+-(5-[1-9]|[6-9])($|\D)`, llm.Quirks{BoundThinking: true}),
	match(`claude-(fable|mythos)-`, llm.Quirks{Thinking: llm.ThinkAlways}),
	match(`claude-(sonnet|opus|fable|mythos)-(5-[1-9]|[6-9])($|\D)`, llm.Quirks{Thinking: llm.ThinkAlways, Forcing: llm.ForceNever}),

	match(openAIModels, llm.Quirks{SystemMessages: true, PlainMessages: true, MaxCompletionTokens: true}),
	match(`^(gpt-[34]|chatgpt-)`, llm.Quirks{Efforts: noEfforts}),
	match(`^gpt-(3-5|4)-turbo`, llm.Quirks{MaxOutput: 4096}),
	match(`^(chat)?gpt-4o`, llm.Quirks{MaxOutput: 16_384}),
	match(`^gpt-4-1($|-)`, llm.Quirks{MaxOutput: 32_768}),
	match(`^o\d($|-)`, llm.Quirks{NoSampling: true, Efforts: lowToHigh, MaxOutput: 100_000}),
	match(`^gpt-[5-9]`, llm.Quirks{NoSampling: true, MaxOutput: 128_000}),
	match(`^gpt-5(-mini|-nano)?$`, llm.Quirks{Efforts: []string{"minimal", "low", "medium", "high"}}),
	match(`^gpt-5-1$`, llm.Quirks{Efforts: []string{"none", "low", "medium", "high"}}),
	match(`^gpt-5-[2-5](-mini|-nano)?$`, llm.Quirks{Efforts: []string{"none", "low", "medium", "high", "xhigh"}}),
	match(`^gpt-(5-[6-9]|[6-9])`, llm.Quirks{Efforts: noneToMax}),
	match(`^gpt-(5-[4-9]|[6-9])`, llm.Quirks{ToolsNeedResponses: true}),

	match(`^gemini-(2-5|[3-9])`, llm.Quirks{MaxOutput: 65_536}),
	match(`^gemini-([3-9]|flash$|pro$)`, llm.Quirks{ThoughtSignatures: true}),

	match(`^deepseek-`, llm.Quirks{MaxTokensOnly: true, ReasoningField: "reasoning_content"}),
	match(`^deepseek-(reasoner|r1|flash|pro|v[4-9])`, llm.Quirks{
		ReasoningRequired: true, Forcing: llm.ForceWithoutThinking, Efforts: []string{"low", "high", "max"}}),
	match(`^deepseek-(flash|v4)`, llm.Quirks{MaxOutput: 384_000}),

	match(`^kimi-`, llm.Quirks{ReasoningField: "reasoning_content", MaxCompletionTokens: true}),
	match(kimiK2, llm.Quirks{KimiCallIDs: true, Efforts: noEfforts}),
	match(`^kimi-k(2-[5-9]($|\D)|2-thinking|[3-9])`, llm.Quirks{ReasoningRequired: true, NoSampling: true, Forcing: llm.ForceWithoutThinking}),
	match(`^kimi-k2-(7|thinking)`, llm.Quirks{Forcing: llm.ForceNever}),
	match(`^kimi-k[3-9]`, llm.Quirks{Forcing: llm.ForceRequiredOnly}),

	match(`^glm-`, llm.Quirks{MaxTokensOnly: true, ReasoningField: "reasoning_content", Forcing: llm.ForceNever, IgnoresChoiceNone: true}),
	match(`^glm-5-[23]`, llm.Quirks{MaxOutput: 131_072}),
}

// ownServers are programs that run open models. Their rules hold in place of
// those of the maker's API.
var ownServers = map[string]llm.Quirks{
	"ollama":   {MaxTokensOnly: true, ReasoningField: "reasoning", Forcing: llm.ForceNever, IgnoresChoiceNone: true},
	"vllm":     {ReasoningField: "reasoning"},
	"llamacpp": {ReasoningField: "reasoning_content", Forcing: llm.ForceRequiredOnly},
}

// quirksOf gives the built-in rules of a model at a provider.
func quirksOf(p *Provider, model string) llm.Quirks {
	name := familyName(model)
	messages, responses := slices.Contains(p.Protocols, llm.Messages), slices.Contains(p.Protocols, llm.Responses)
	if q, ok := ownServers[p.Kind]; ok {
		q.KimiCallIDs, q.NoHostedSearch = isKimiK2(name), messages || responses
		return q
	}

	var q llm.Quirks
	for _, rule := range rules {
		if rule.models.MatchString(name) {
			overlay(&q, rule.quirks)
		}
	}
	switch {
	case isClaude(name):
		q.NoHostedSearch = responses && !messages
	case isOpenAI(name):
		q.NoHostedSearch = messages && !responses
	case isOther(name):
		q.NoHostedSearch = messages || responses
	case p.Protocols[0] == llm.Messages:
		q.Claude, q.SystemMessages = true, true
	case p.Kind == "openai":
		q.SystemMessages, q.PlainMessages, q.MaxCompletionTokens = true, true, true
	}
	if p.Kind == "openrouter" {
		// It has one dialect for every model, and translates to the maker's.
		q.ReasoningField, q.ReasoningDetails = "reasoning", true
		q.MaxCompletionTokens, q.MaxTokensOnly, q.PlainMessages = false, false, false
		q.ToolsNeedResponses, q.ThoughtSignatures = false, false
	}
	return q
}

// overlay copies the fields of from that are set.
func overlay(to *llm.Quirks, from llm.Quirks) {
	source, target := reflect.ValueOf(from), reflect.ValueOf(to).Elem()
	for i := range source.NumField() {
		if field := source.Field(i); !field.IsZero() {
			target.Field(i).Set(field)
		}
	}
}
