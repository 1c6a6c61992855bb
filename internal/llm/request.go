package llm

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/toolgate/toolgate/internal/rawjson"
)

// Request is a client's request. It points into the bytes that the client
// sent, so that its own protocol can write them again unchanged.
type Request struct {
	Protocol Protocol
	Body     string
	Fields   rawjson.Object // the top level, as sent

	Model             string
	Stream            bool
	RequireParameters bool // refuse the request sooner than leave anything out

	// Messages is nil until the conversation is decoded, which a relay can often skip.
	Messages []Message
	Rewrote  bool // earlier turns differ from what the model saw when it wrote them

	// Later holds the turns and results that the gateway has added. Once there
	// are any, LaterChoice replaces Choice.
	Later       []Message
	LaterChoice Mode
	Looping     bool // server tools are on

	Tools       []Tool
	ItemTools   []Tool // declared inside the conversation, where their own protocol leaves them
	ServerTools []ServerToolEntry
	Retooled    bool // Tools differ from the list that the client sent
	Choice      Choice

	Settings

	// Local names what only the request's own protocol can say.
	Local []string
	// Lost names what can reach no model at all.
	Lost Drops
	// Refusal is why server tools cannot run beside this request, if they cannot.
	Refusal string
	// Yields says that it has server tools of its own vendor, which win over x-tm-tools.
	Yields bool
	// Stored lists the things kept by the provider that the request refers to.
	Stored []Reference

	Containers ContainerTerms

	Answers     int64 // how many alternative answers it asks for
	WantsUsage  bool  // chat: a stream must end with its usage
	RefuseUsage bool  // chat: a stream must not
	Stores      bool  // Responses: the provider is to keep the answer
	Background  bool  // Responses: the answer is to be fetched later
	WantsSealed bool  // Responses: it sends reasoning items back
}

// ContainerTerms say how a provider bills the containers in which it runs a request's code.
type ContainerTerms struct {
	Period time.Duration // each that has begun is paid in full
	Named  string        // the container that the request asks for, if any
	GB     int64         // the price's multiplier; 0 if they are free
}

// Settings are the controls that more than one protocol has. Values are JSON.
type Settings struct {
	MaxTokens   int64
	Temperature rawjson.Value
	TopP        rawjson.Value
	TopK        rawjson.Value
	Stop        []rawjson.Value
	Parallel    rawjson.Value // whether one turn may make several calls
	Format      Format

	Effort string // "none" turns thinking off
	Budget int64  // of thinking tokens
	Thinks bool   // thinking was asked for, with or without an effort

	User        rawjson.Value
	ServiceTier rawjson.Value
	CacheKey    rawjson.Value
	Verbosity   rawjson.Value

	// Paths says where the client wrote the settings that protocols name differently.
	Paths *Paths
}

// Paths are one protocol's names for settings and for its conversation.
type Paths struct {
	Conversation, Stop, Effort, Format, User, Verbosity, ImageQuality, FormatDescription string
}

// Format asks for a JSON answer.
type Format struct {
	JSON        bool
	Name        rawjson.Value
	Description rawjson.Value
	Schema      rawjson.Value
	Strict      rawjson.Value
}

// Reference names something that a provider has stored.
type Reference struct {
	Param, ID string
	At        string        // the provider that stores it for this account, if any
	Item      rawjson.Value // the item of the conversation that names it, if the request can do without
}

// Mode is what a tool_choice asks of the model.
type Mode string

// The zero Mode means that the request has no tool_choice.
const (
	Auto     Mode = "auto"
	None     Mode = "none"
	Required Mode = "required"
	Named    Mode = "named"
)

// Choice is a tool_choice.
type Choice struct {
	Mode      Mode
	Name      string // of a function, or the type of a server or hosted tool
	Namespace string
	ByType    bool          // Name is a type
	Raw       rawjson.Value // as sent, while it still holds
}

// Forces reports whether the model must call a tool.
func (c Choice) Forces() bool { return c.Mode == Required || c.Mode == Named }

// ToolKind says who runs a tool and how it is called.
type ToolKind uint8

// The kinds of tool.
const (
	Function     ToolKind = iota // the client's or ours, with JSON arguments
	Custom                       // the client's, with free text for input
	Namespace                    // a group of the client's tools
	ToolSearch                   // the client's way to load deferred tools
	Predefined                   // the client's, with a schema that only its vendor knows
	HostedSearch                 // the provider's web search
	HostedFetch                  // the provider's page reader
	Hosted                       // any other tool that the provider runs
)

// Tool is a tool that the model is offered.
type Tool struct {
	Kind        ToolKind
	Index       int // its place in the client's list
	Type        string
	Name        string
	Description rawjson.Text
	Schema      rawjson.Value
	Strict      rawjson.Value
	Grammar     rawjson.Text
	Cache       rawjson.Value // its cache marker
	Local       []string      // its fields that only its own protocol has
	Members     []Tool        // of a namespace
	Raw         rawjson.Value // as sent; empty for ours
}

// IsHosted reports whether the provider runs the tool.
func (t *Tool) IsHosted() bool { return t.Kind >= HostedSearch }

// IsHostedWeb reports whether it is the provider's own web search or fetch.
func (t Tool) IsHostedWeb() bool { return t.Kind == HostedSearch || t.Kind == HostedFetch }

// Names reports whether the choice forces that tool.
func (c Choice) Names(t *Tool) bool {
	return c.Mode == Named && (c.ByType && c.Name == t.Type || !c.ByType && c.Name == t.Name)
}

// RemoveTools takes out the tools that remove picks. If tool_choice forced one of them, instead replaces it.
func (r *Request) RemoveTools(remove func(*Tool) bool, instead func() Choice) {
	kept := r.Tools[:0]
	for i := range r.Tools {
		if t := &r.Tools[i]; !remove(t) {
			kept = append(kept, *t)
		} else if r.Retooled = true; r.Choice.Names(t) {
			r.Choice = instead()
		}
	}
	r.Tools = kept
}

// Path names a tool in x-tm-dropped-params.
func (t *Tool) Path() string { return t.PathOf(cmp.Or(t.Type, t.Name)) }

// PathOf names one of a tool's fields.
func (t *Tool) PathOf(field string) string { return "tools[" + strconv.Itoa(t.Index) + "]." + field }

// Path names a part of the conversation in x-tm-dropped-params.
func (r *Request) Path(at Place, field string) string {
	path := "system"
	if at.Message >= 0 {
		path = r.Paths.Conversation + "[" + strconv.Itoa(int(at.Message)) + "]"
	}
	if at.Block >= 0 {
		if at.Message >= 0 {
			path += ".content"
		}
		path += "[" + strconv.Itoa(int(at.Block)) + "]"
	}
	return path + "." + field
}

// HasReasoning reports whether any earlier turn has reasoning in it.
func (r *Request) HasReasoning() bool {
	reasons := func(m Message) bool { return m.Has(Reasoning) }
	return slices.ContainsFunc(r.Messages, reasons) || slices.ContainsFunc(r.Later, reasons)
}

// ThinkingPath names the setting with which the client asked for thinking.
func (r *Request) ThinkingPath() string {
	if r.Protocol == Messages {
		return "thinking"
	}
	return r.Paths.Effort
}

// Unknown records a field of the conversation that has no neutral form.
func (r *Request) Unknown(at Place, field string, value rawjson.Value) {
	if !value.IsEmpty() {
		r.Local = append(r.Local, r.Path(at, field))
	}
}

// ClientTools calls visit for each tool that the client itself runs.
func (r *Request) ClientTools(visit func(namespace string, t *Tool)) {
	for _, list := range [][]Tool{r.Tools, r.ItemTools} {
		for i := range list {
			switch t := &list[i]; {
			case t.Kind == Namespace:
				for j := range t.Members {
					visit(t.Name, &t.Members[j])
				}
			case !t.IsHosted() && t.Raw != "":
				visit("", t)
			}
		}
	}
}
