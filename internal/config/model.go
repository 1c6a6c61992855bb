package config

import (
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// Model is a name that clients can ask for. It has Routes or Composite.
type Model struct {
	Routes      []string `yaml:"routes"`    // each provider/name; later ones are fallbacks
	Composite   []string `yaml:"composite"` // other models, tried in order
	DedicatedTo string   `yaml:"dedicated_to"`
	Price       *Price   `yaml:"price"`
	MaxOutput   int64    `yaml:"max_output"`
	Quirks      Quirks   `yaml:"quirks"`
}

// Rates are prices for a million tokens of each class. Nil is not set.
type Rates struct {
	Input        *money.Nanos `yaml:"input" json:"input,omitempty"`
	Output       *money.Nanos `yaml:"output" json:"output,omitempty"`
	CacheRead    *money.Nanos `yaml:"cache_read" json:"cache_read,omitempty"`
	CacheWrite   *money.Nanos `yaml:"cache_write" json:"cache_write,omitempty"`
	CacheWrite1h *money.Nanos `yaml:"cache_write_1h" json:"cache_write_1h,omitempty"`
	AudioInput   *money.Nanos `yaml:"audio_input" json:"audio_input,omitempty"`
	AudioOutput  *money.Nanos `yaml:"audio_output" json:"audio_output,omitempty"`
}

// Fees are the prices of a provider's own tools, other than web search. Nil is not set.
type Fees struct {
	FileSearch    *money.Nanos `yaml:"file_search" json:"file_search,omitempty"` // for 1,000
	ContainerHour *money.Nanos `yaml:"container_hour" json:"container_hour,omitempty"`
	ImageText     *money.Nanos `yaml:"image_text" json:"image_text,omitempty"` // these three for a million tokens
	ImageInput    *money.Nanos `yaml:"image_input" json:"image_input,omitempty"`
	ImageOutput   *money.Nanos `yaml:"image_output" json:"image_output,omitempty"`
}

// Price is what a model costs. Input and Output are always set.
type Price struct {
	Rates
	Fees
	WebSearch    *money.Nanos      `yaml:"web_search" json:"web_search,omitempty"` // for 1,000 of the provider's own searches
	Tiers        []Tier            `yaml:"tiers" json:"tiers,omitempty"`           // by rising Above
	ServiceTiers map[string]Factor `yaml:"service_tiers" json:"service_tiers,omitempty"`
}

// Tier prices a whole turn whose prompt has more than Above tokens.
type Tier struct {
	Above int64 `yaml:"above" json:"above"`
	Rates
}

// Factor is an exact multiplier, in billionths.
type Factor int64

// One is the factor that changes nothing.
const One = Factor(money.Dollar)

// UnmarshalJSON reads a decimal number.
func (f *Factor) UnmarshalJSON(data []byte) error { return (*money.Nanos)(f).UnmarshalJSON(data) }

// Quirks changes some of a model's rules, and leaves alone those that are nil.
// [llm.Quirks] says what each one means.
type Quirks struct {
	Efforts  []string `yaml:"efforts"`
	Forcing  *string  `yaml:"forcing"`
	Thinking *string  `yaml:"thinking"`

	Claude             *bool `yaml:"claude"`
	BoundThinking      *bool `yaml:"bound_thinking"`
	NoSampling         *bool `yaml:"no_sampling"`
	NoPrefill          *bool `yaml:"no_prefill"`
	SystemMessages     *bool `yaml:"system_messages"`
	IgnoresChoiceNone  *bool `yaml:"ignores_choice_none"`
	ToolsNeedResponses *bool `yaml:"tools_need_responses"`
	NoHostedSearch     *bool `yaml:"no_hosted_search"`

	MaxCompletionTokens *bool   `yaml:"max_completion_tokens"`
	MaxTokensOnly       *bool   `yaml:"max_tokens_only"`
	PlainMessages       *bool   `yaml:"plain_messages"`
	ReasoningField      *string `yaml:"reasoning_field"`
	ReasoningRequired   *bool   `yaml:"reasoning_required"`
	ReasoningDetails    *bool   `yaml:"reasoning_details"`
	ThoughtSignatures   *bool   `yaml:"thought_signatures"`
	KimiCallIDs         *bool   `yaml:"kimi_call_ids"`
}

// The values that the quirks with a choice can take. The first of each stands
// for the zero value in [llm.Quirks].
var (
	forcings = []string{"any", string(llm.ForceRequiredOnly), string(llm.ForceWithoutBudget),
		string(llm.ForceWithoutThinking), string(llm.ForceNever)}
	thinkings       = []string{"any", string(llm.ThinkBudget), string(llm.ThinkAdaptive), string(llm.ThinkAlways)}
	reasoningFields = []string{"none", "reasoning_content", "reasoning"}
)

// efforts are the reasoning efforts, lowest first.
var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// Apply writes the quirks that are set over those in to.
func (q Quirks) Apply(to *llm.Quirks) {
	if q.Efforts != nil {
		to.Efforts = q.Efforts
	}
	choose(&to.Forcing, q.Forcing, forcings)
	choose(&to.Thinking, q.Thinking, thinkings)
	choose(&to.ReasoningField, q.ReasoningField, reasoningFields)
	for flag, value := range map[*bool]*bool{
		&to.Claude:              q.Claude,
		&to.BoundThinking:       q.BoundThinking,
		&to.NoSampling:          q.NoSampling,
		&to.NoPrefill:           q.NoPrefill,
		&to.SystemMessages:      q.SystemMessages,
		&to.IgnoresChoiceNone:   q.IgnoresChoiceNone,
		&to.ToolsNeedResponses:  q.ToolsNeedResponses,
		&to.NoHostedSearch:      q.NoHostedSearch,
		&to.MaxCompletionTokens: q.MaxCompletionTokens,
		&to.MaxTokensOnly:       q.MaxTokensOnly,
		&to.PlainMessages:       q.PlainMessages,
		&to.ReasoningRequired:   q.ReasoningRequired,
		&to.ReasoningDetails:    q.ReasoningDetails,
		&to.ThoughtSignatures:   q.ThoughtSignatures,
		&to.KimiCallIDs:         q.KimiCallIDs,
	} {
		if value != nil {
			*flag = *value
		}
	}
}

func choose[T ~string](to *T, value *string, choices []string) {
	switch {
	case value == nil:
	case *value == choices[0]:
		*to = ""
	default:
		*to = T(*value)
	}
}
