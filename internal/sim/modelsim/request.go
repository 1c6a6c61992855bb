package modelsim

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"
)

// Protocol is one of the APIs that the simulator speaks.
type Protocol string

// The three protocols.
const (
	Chat      Protocol = "chat"
	Messages  Protocol = "messages"
	Responses Protocol = "responses"
)

// Request is what the simulator received: as it came, and in a view that reads
// the same whichever protocol carried it.
type Request struct {
	Protocol Protocol
	Path     string // with its query
	Header   http.Header
	Body     []byte
	Refusal  string // why it was refused; empty if it was served

	Model        string
	Stream       bool
	MaxTokens    int64     // 0 when absent
	System       string    // the instructions before the conversation, joined by line breaks
	Messages     []Message // neighbours with the same role are merged
	Tools        []Tool    // namespaces flattened, wherever they were declared
	Choice       string    // "", "auto", "none", "required", or the name of the forced tool
	Thinking     string    // thinking.type
	Effort       string
	Schema       string // the JSON Schema asked of the answer
	CacheMarkers int

	ended    chan struct{}
	canceled bool
}

// Message is one side's turn. Tool results belong to the user.
type Message struct {
	Role      string // "system", "user" or "assistant"
	Text      string // its text parts, joined by line breaks
	Reasoning []Thought
	Calls     []ToolCall
	Results   []ToolResult
	Images    []string // URLs; inline data as a data: URL
	Documents []string // likewise, or a file id, or plain text
}

// Thought is reasoning that was sent back.
type Thought struct{ Text, Opaque string }

// ToolCall is a call that the model made.
type ToolCall struct {
	ID, Name, Namespace string
	Arguments           string // JSON text, or a custom tool's input
	Custom              bool
}

// ToolResult answers a call.
type ToolResult struct {
	CallID, Text string
	Images       []string
	IsError      bool
}

// Tool is a tool that the request offered.
type Tool struct {
	Type                         string // "function", "custom", or the type of a provider's own tool
	Name, Namespace, Description string
	Schema                       string // as it was sent
	Deferred                     bool
}

// Get reads a gjson path from the body.
func (r *Request) Get(path string) gjson.Result { return gjson.GetBytes(r.Body, path) }

// Canceled waits for the request to end, and reports whether its sender left
// before the answer was complete.
func (r *Request) Canceled() bool {
	<-r.ended
	return r.canceled
}

// ToolNames lists the offered tools in order.
func (r *Request) ToolNames() []string {
	var names []string
	for _, t := range r.Tools {
		names = append(names, t.Name)
	}
	return names
}

// Calls lists every call in the conversation.
func (r *Request) Calls() []ToolCall {
	return gather(r.Messages, func(m Message) []ToolCall { return m.Calls })
}

// Results lists every tool result in the conversation.
func (r *Request) Results() []ToolResult {
	return gather(r.Messages, func(m Message) []ToolResult { return m.Results })
}

// Thoughts lists all the reasoning that was sent back.
func (r *Request) Thoughts() []Thought {
	return gather(r.Messages, func(m Message) []Thought { return m.Reasoning })
}

// Images lists every image, those in tool results too.
func (r *Request) Images() []string {
	return gather(r.Messages, func(m Message) []string {
		return append(gather(m.Results, func(r ToolResult) []string { return r.Images }), m.Images...)
	})
}

// Transcript gives the conversation without ids or reasoning, a line for each
// piece: "system: …", "user: …", "assistant: …", "call: NAME ARGUMENTS", "result: …".
func (r *Request) Transcript() []string {
	var lines []string
	if r.System != "" {
		lines = append(lines, "system: "+r.System)
	}
	for _, m := range r.Messages {
		for _, result := range m.Results {
			lines = append(lines, "result: "+result.Text)
		}
		if m.Text != "" {
			lines = append(lines, m.Role+": "+m.Text)
		}
		for _, call := range m.Calls {
			lines = append(lines, fmt.Sprintf("call: %s %s", call.Name, call.Arguments))
		}
	}
	return lines
}

// add appends m to the view.
func (r *Request) add(m Message) {
	n := len(r.Messages)
	switch {
	case n == 0 && m.Role == "system":
		r.System = joinLines(r.System, m.Text)
	case n == 0 || r.Messages[n-1].Role != m.Role:
		r.Messages = append(r.Messages, m)
	default:
		last := &r.Messages[n-1]
		last.Text = joinLines(last.Text, m.Text)
		last.Reasoning = slices.Concat(last.Reasoning, m.Reasoning)
		last.Calls = slices.Concat(last.Calls, m.Calls)
		last.Results = slices.Concat(last.Results, m.Results)
		last.Images = slices.Concat(last.Images, m.Images)
		last.Documents = slices.Concat(last.Documents, m.Documents)
	}
}

// turnStart is the index of the user message that began the current round of
// calls, or -1.
func (r *Request) turnStart() int {
	for i, m := range slices.Backward(r.Messages) {
		if m.Role == "user" && len(m.Results) == 0 {
			return i
		}
	}
	return -1
}

func (r *Request) offers(name string) bool {
	return slices.ContainsFunc(r.Tools, func(t Tool) bool { return t.Name == name })
}

func (r *Request) forcesName() bool {
	return !slices.Contains([]string{"", "auto", "none", "required"}, r.Choice)
}

func (r *Request) forces() bool { return r.Choice == "required" || r.forcesName() }

func joinLines(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + "\n" + b
}

func gather[T, U any](list []T, pick func(T) []U) []U {
	var all []U
	for _, item := range list {
		all = append(all, pick(item)...)
	}
	return all
}
