package llm

import (
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/rawjson"
)

// Answer is what a client gets for a request that is not relayed.
type Answer struct {
	ID      string // the request's
	Created int64
	Model   string

	Parts []Part
	Shown int // how many of Parts were streamed as they came
	Stop  Stop
	Turns []*Turn
	Bill  Bill

	Counts []Count // one for each server tool that is on
	Cards  []Card  // nil until a search for cards succeeds
}

// Bill is what a request has cost.
type Bill struct {
	Cost     money.Nanos
	Unpriced bool // the model has no known price, so Cost leaves its turns out
}

// JSON gives usage.cost, which is null sooner than too low.
func (b Bill) JSON() rawjson.Value {
	if b.Unpriced {
		return rawjson.Null
	}
	return rawjson.Value(b.Cost.String())
}

// Count is how many calls of a server tool were billed.
type Count struct {
	Name  string
	Calls int64
}

// ShowRest gives a sink the parts that it has not had.
func (a *Answer) ShowRest(sink Sink) {
	Replay(sink, a.Parts[a.Shown:])
	a.Shown = len(a.Parts)
}

// Paid gives the parts up to the last call that the gateway ran, and any that were already shown.
func (a *Answer) Paid() []Part {
	end := len(a.Parts)
	for end > a.Shown && a.Parts[end-1].Kind != ServerWork {
		end--
	}
	return a.Parts[:end]
}

// Last gives the last turn, or an empty one.
func (a *Answer) Last() *Turn {
	if len(a.Turns) == 0 {
		return &Turn{}
	}
	return a.Turns[len(a.Turns)-1]
}

// Native gives the last turn's own fields if it ran in that protocol.
func (a *Answer) Native(protocol Protocol) rawjson.Object {
	if last := a.Last(); last.Protocol == protocol {
		return last.Native
	}
	return nil
}

// Total adds up the usage of all turns.
func (a *Answer) Total() Usage {
	var total Usage
	for _, turn := range a.Turns {
		total.Add(turn.Usage)
	}
	return total
}

// Context gives the last turn's prompt with the output of all turns.
func (a *Answer) Context() Usage {
	usage, total := a.Last().Usage, a.Total()
	usage.Output, usage.Reasoning = total.Output, total.Reasoning
	return usage
}

// The server tools that share their names with the vendors' own.
const (
	WebSearch = "web_search"
	WebFetch  = "web_fetch"
)

// Work is one call of a server tool, and what came of it.
type Work struct {
	ID        string
	Type      string // "tako:search"
	Tool      string // "tako_search"
	Function  string
	Arguments rawjson.Value // as the model wrote them, in a string
	Action    rawjson.Value
	Subject   string
	Turn      int
	Ordinal   int // its place among the request's calls

	Result   rawjson.Value // what the model saw
	Failed   bool
	Cause    Cause // of a failure that was not the vendor's
	Sources  []Source
	Cost     money.Nanos
	Duration time.Duration
}

// Cause is why a call was not sent.
type Cause uint8

// The zero Cause means that it was sent.
const (
	OverLimit Cause = iota + 1
	OverRate
	BadArguments
)

// IsWeb reports whether the call is shown as the client's own vendor shows its web tools.
func (w *Work) IsWeb() bool { return IsWebTool(w.Tool) }

// IsWebTool reports whether name is [WebSearch] or [WebFetch].
func IsWebTool(name string) bool { return name == WebSearch || name == WebFetch }

// Progress describes the call in one line, such as "Searching Tako: US CPI".
func (w *Work) Progress() string {
	const longest = 200
	subject := []rune(strings.Join(strings.Fields(markup.Replace(w.Subject)), " "))
	vendor, name, _ := strings.Cut(w.Type, ":")
	action := "Using " + w.Function
	if name == "search" && vendor == "web" {
		action = "Searching the web"
	} else if name == "search" && vendor != "mcp" {
		action = "Searching " + strings.ToUpper(vendor[:1]) + vendor[1:]
	}
	return strings.TrimSuffix(action+": "+string(subject[:min(len(subject), longest)]), ": ")
}

// markup removes what would make a model's words into Markdown in a line of progress.
var markup = strings.NewReplacer("*", "", "`", "", "[", "(", "]", ")", "<", "", ">", "")

// Call gives the work as the call that the model made.
func (w *Work) Call() Part { return Part{Kind: Call, ID: w.ID, Name: w.Function, Args: w.Arguments} }

// Reply gives the work as the result that the model saw.
func (w *Work) Reply() Part {
	result := NewResult(w.ID, NewText(rawjson.Escape(string(w.Result))))
	result.Failed = w.Failed
	return result
}

// Part gives the work as a part of an answer or of a conversation.
func (w *Work) Part(at Place) Part { return Part{Kind: ServerWork, At: at, Detail: &Detail{Work: w}} }

// Failure gives the result that tells a model of an error.
func Failure(message string) rawjson.Value { return `{"error":` + rawjson.Quote(message) + `}` }
