package modelsim

import (
	"net/http"
	"time"
)

// Step is the model's answer to one request, in no particular protocol.
type Step struct {
	Parts  []Part
	Stop   Stop          // by default, what the parts imply
	Usage  *Usage        // by default, estimated from the request and the parts
	Delay  time.Duration // before the status line
	Header http.Header   // added to the response

	failure *failure
	raw     *rawReply
	silent  bool
}

// Stop says why a turn ended. Any other value goes on the wire as it is.
type Stop string

// The reasons that every protocol can express.
const (
	StopEnd    Stop = "end"
	StopCalls  Stop = "calls"
	StopLength Stop = "length"
	StopFilter Stop = "filter"
)

// Usage counts a turn's tokens. The four input classes do not overlap; each
// protocol adds them up in its own way.
type Usage struct {
	Input        int64 // neither read from the cache nor written to it
	CacheRead    int64
	CacheWrite   int64
	CacheWrite1h int64 // the long lifetime; chat reports it as CacheWrite
	Output       int64 // includes Reasoning
	Reasoning    int64
	Tier         string // the service tier that served the turn, if any
}

func (u Usage) prompt() int64 { return u.Input + u.CacheRead + u.CacheWrite + u.CacheWrite1h }

type rawReply struct {
	status            int
	contentType, body string
}

// Answers is a turn made of parts, in order.
func Answers(parts ...Part) Step { return Step{Parts: parts} }

// Says is a turn of text alone.
func Says(text string) Step { return Answers(Text(text)) }

// Calls is a turn with one call.
func Calls(name, arguments string) Step { return Answers(Call(name, arguments)) }

// Fails is an HTTP error in the protocol's own envelope.
func Fails(status int, message string) Step {
	return Step{failure: &failure{status: status, message: message}}
}

// Overflows is the protocol's refusal of a prompt longer than the context.
func Overflows(tokens, limit int) Step {
	return Step{failure: &failure{status: http.StatusBadRequest, tokens: tokens, limit: limit}}
}

// Hangs sends nothing, not even a status, until the request is canceled.
func Hangs() Step { return Step{silent: true} }

// Raw sends body as it is, to stand for a provider with odd habits.
func Raw(status int, contentType, body string) Step {
	return Step{raw: &rawReply{status, contentType, body}}
}

// Using sets the usage that the turn reports.
func (s Step) Using(u Usage) Step { s.Usage = &u; return s }

// Stopping sets why the turn ends.
func (s Step) Stopping(reason Stop) Step { s.Stop = reason; return s }

// After delays the response.
func (s Step) After(d time.Duration) Step { s.Delay = d; return s }

// WithHeader adds a response header, such as Retry-After.
func (s Step) WithHeader(name, value string) Step {
	h := http.Header{name: {value}}
	for k, v := range s.Header {
		h[k] = v
	}
	s.Header = h
	return s
}

// Part is a piece of a turn: content, or something that happens to the
// response at that point. A block stays open across such an event, so
// Text, Gate, Text is one block, and Call, Cut is a call that never finishes.
type Part struct {
	kind    partKind
	text    string // the text, the thought or the query
	call    ToolCall
	sources []Source
	pause   time.Duration
	gate    <-chan struct{}
	failure *failure
}

type partKind int

const (
	partText partKind = iota
	partReasoning
	partRedacted
	partCall
	partSearch
	partPause // from here on, events rather than content
	partGate
	partCut
	partClose
	partError
)

func (p Part) isEvent() bool { return p.kind >= partPause }

// Source is a page that the provider's own web search found.
type Source struct{ Title, URL string }

// Text is visible text, streamed word by word.
func Text(text string) Part { return Part{kind: partText, text: text} }

// Reasoning is a thought, signed or encrypted as the protocol does it. On chat
// it takes the form of the model's vendor; OpenAI's models and Gemini show none.
func Reasoning(text string) Part { return Part{kind: partReasoning, text: text} }

// Redacted is reasoning that has only its opaque form.
func Redacted() Part { return Part{kind: partRedacted} }

// Call calls a function. The arguments need not be JSON.
func Call(name, arguments string) Part {
	return Part{kind: partCall, call: ToolCall{Name: name, Arguments: arguments}}
}

// CustomCall calls a tool that takes free text. Messages has no such call, so
// there it is a function whose one argument is named input.
func CustomCall(name, input string) Part {
	return Part{kind: partCall, call: ToolCall{Name: name, Arguments: input, Custom: true}}
}

// ID chooses a call's id.
func (p Part) ID(id string) Part { p.call.ID = id; return p }

// In puts a call in a namespace, which only Responses can show.
func (p Part) In(namespace string) Part { p.call.Namespace = namespace; return p }

// WebSearch is a search that the provider ran itself, and counts in its usage.
// The text after it cites the sources. Chat shows nothing of it.
func WebSearch(query string, sources ...Source) Part {
	return Part{kind: partSearch, text: query, sources: sources}
}

// Pause waits for d.
func Pause(d time.Duration) Part { return Part{kind: partPause, pause: d} }

// Gate waits until it can receive from open.
func Gate(open <-chan struct{}) Part { return Part{kind: partGate, gate: open} }

// Hang waits until the request is canceled.
func Hang() Part { return Gate(nil) }

// Cut breaks the connection. Of a whole answer, half the bytes arrive.
func Cut() Part { return Part{kind: partCut} }

// Close ends the body as HTTP expects, but with the answer unfinished.
func Close() Part { return Part{kind: partClose} }

// Error reports a failure inside a 200. The status only chooses its type.
func Error(status int, message string) Part {
	return Part{kind: partError, failure: &failure{status: status, message: message}}
}
