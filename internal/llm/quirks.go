// Package llm is the neutral form of requests, answers and failures. The wire
// packages translate to and from it, so nothing else needs to know a protocol.
package llm

// Protocol is an API that clients or providers speak.
type Protocol string

// The three protocols.
const (
	Chat      Protocol = "chat"
	Messages  Protocol = "messages"
	Responses Protocol = "responses"
)

// Forcing says how far a model can be made to call a tool.
type Forcing string

// The zero Forcing accepts every tool_choice.
const (
	ForceRequiredOnly    Forcing = "required_only"    // "required", but no named tool
	ForceWithoutBudget   Forcing = "without_budget"   // not while thinking has a token budget
	ForceWithoutThinking Forcing = "without_thinking" // only when the request turns thinking off
	ForceNever           Forcing = "never"
)

// Thinking is the form of the thinking setting that a Messages model takes.
type Thinking string

// The zero Thinking takes whatever the client sent, and a budget in translation.
const (
	ThinkBudget   Thinking = "budget"   // enabled with budget_tokens, or disabled
	ThinkAdaptive Thinking = "adaptive" // adaptive with an effort, or disabled
	ThinkAlways   Thinking = "always"   // adaptive, and disabled is refused
)

// Quirks are the rules of one model at one provider that its protocol does not
// show. The zero value is a model that follows its protocol to the letter.
type Quirks struct {
	MaxOutput int64    // the cap on output tokens; 0 when unknown
	Efforts   []string // the reasoning efforts it takes, lowest first; nil for any, empty for none
	Forcing   Forcing
	Thinking  Thinking

	// Claude marks a route that reads cache_control markers and checks the
	// signatures of thinking, whichever protocol carries them.
	Claude bool

	BoundThinking      bool // a signature is bound to the tools and messages before it
	NoSampling         bool // refuses temperature, top_p and top_k
	NoPrefill          bool // refuses a conversation that ends with the assistant
	SystemMessages     bool // takes system messages after the conversation has begun
	IgnoresChoiceNone  bool // calls tools even under tool_choice "none"
	ToolsNeedResponses bool // function tools need Responses, unless the effort is "none"
	NoHostedSearch     bool // speaks Messages or Responses, but cannot run that API's own web tools

	// On chat routes only.
	MaxCompletionTokens bool   // the output limit is max_completion_tokens, not max_tokens
	MaxTokensOnly       bool   // it reads max_tokens, and ignores max_completion_tokens
	ReasoningField      string // where earlier reasoning goes back: "reasoning_content", "reasoning" or nowhere
	ReasoningRequired   bool   // an assistant message with calls must have that field, if only empty
	ReasoningDetails    bool   // takes OpenRouter's reasoning_details back
	ThoughtSignatures   bool   // calls must carry Gemini's extra_content
	PlainMessages       bool   // known to read neither reasoning nor cache markers in messages
	KimiCallIDs         bool   // call ids must read functions.NAME:N
}
