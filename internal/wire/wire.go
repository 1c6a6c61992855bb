// Package wire says what a protocol must do in both directions, and holds the
// pieces that protocols share. Each protocol is a subpackage that translates to
// and from the neutral form, and knows nothing of the others.
package wire

import (
	"net/http"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
)

// Codec is one protocol.
type Codec interface {
	Surface
	Upstream
}

// Surface is a protocol as clients speak it to the gateway.
type Surface interface {
	// Decode fills in a request that [Parse] has begun.
	Decode(req *llm.Request, history History) *llm.Error
	// DecodeConversation reads the messages, if Decode left them for later.
	DecodeConversation(req *llm.Request) *llm.Error
	// AppendAnswer writes a whole answer.
	AppendAnswer(b *rawjson.Buffer, view *View, answer *llm.Answer)
	// AppendError writes an error's body.
	AppendError(b *rawjson.Buffer, err *llm.Error, requestID string)
	// NewWriter returns a writer of a streamed answer into b.
	NewWriter(b *rawjson.Buffer, view *View) Writer
}

// Upstream is a protocol as the gateway speaks it to providers.
type Upstream interface {
	// Path is the endpoint, below a provider's base URL.
	Path() string
	// Headers adds the key, and what the protocol carries over from the client.
	Headers(out, client http.Header, key string, native bool)
	// CanSkipConversation reports whether an undecoded conversation can go to the route as it is.
	CanSkipConversation(req *llm.Request, quirks *llm.Quirks) bool
	// Encode writes a request that has been fitted to the target.
	Encode(req *llm.Request, target *Target) rawjson.Pieces
	// Meter reads the usage, the stored objects and any failure of a whole reply.
	Meter(reply rawjson.Object, turn *llm.Turn) *llm.Error
	// ReadWhole reads the content of a whole reply that Meter has passed.
	ReadWhole(reply rawjson.Object, turn *llm.Turn)
	// Stamp gives a relayed whole reply the gateway's id, model name and cost.
	Stamp(reply *rawjson.Object, view *View, turn *llm.Turn, bill llm.Bill)
	// NewReader returns a reader of a streamed reply into turn.
	NewReader(turn *llm.Turn) Reader
	// NewRelay returns a copier of a streamed reply into b.
	NewRelay(b *rawjson.Buffer, view *View, turn *llm.Turn) Relay
}

// Target is the route that a request is encoded for, and what came of encoding.
type Target struct {
	Provider string
	Model    string
	Quirks   *llm.Quirks
	Buffer   *rawjson.Buffer // empty and gathering, for the body to be written in

	Dropped llm.Drops
	Beta    string // an anthropic-beta that the body needs
}

// History recognises what the gateway itself put in earlier answers.
type History struct {
	IsServerFunction func(name string) bool
	Unseal           func(sealed string) (*llm.Work, bool)
}

// View is how one request's answer is shown.
type View struct {
	Request *llm.Request
	ID      string
	Created int64
	Live    bool                   // parts are written as they come
	Narrate bool                   // the client shows progress only if it comes as text
	Seal    func(*llm.Work) string // nil if the client does not send reasoning back
}

// Writer turns an answer's pieces into one protocol's events. Apart from Flush,
// it has the methods of [llm.Sink].
type Writer interface {
	Start()
	KeepAlive()
	Begin(p *llm.Part)
	Delta(text rawjson.Text)
	End(p *llm.Part)
	Started(w *llm.Work)
	Finish(answer *llm.Answer)
	// Fail ends the stream with an error. The answer holds what was billed.
	Fail(err *llm.Error, answer *llm.Answer)
}

// Stream takes a provider's events. The turn has ended well if its Stop is set.
type Stream interface {
	// Skim takes an event if it is no more than a delta, and keeps no reference to it.
	Skim(event sse.Event) bool
	// Read takes the events that Skim declines.
	Read(event sse.Event) (done bool, err *llm.Error)
}

// Reader builds a turn from a provider's events.
type Reader interface {
	Stream
	// Close adds what was held back for the end of the turn.
	Close()
}

// Relay copies a provider's events to a client of the same protocol. It holds
// back the last ones, so that the charge is stored before the client sees the end.
type Relay interface {
	Stream
	Finish(bill llm.Bill)
	Fail(err *llm.Error)
}

// Event starts a named event whose data is an object of that type. [EndEvent] closes it.
func Event(b *rawjson.Buffer, name string) *rawjson.Buffer {
	return b.Raw("event: ").Raw(name).Raw("\ndata: ").StartLine().Raw(`{"type":"`).Raw(name).Raw(`"`)
}

// EndEvent closes an event's object, and the event.
func EndEvent(b *rawjson.Buffer) { b.EndLine().Raw("}\n\n") }

// Rewrite writes an event again with other data.
func Rewrite(b *rawjson.Buffer, name string, data rawjson.Object) {
	if name != "" {
		b.Raw("event: ").Raw(name).Raw("\n")
	}
	b.Raw("data: ").StartLine().Object(data).EndLine().Raw("\n\n")
}

// KeepAliveComment is what a waiting stream sends where its protocol has no ping.
const KeepAliveComment = ": keep-alive\n\n"

// EventType gives an event's type, which some providers put only in its data.
func EventType(event sse.Event) string {
	if event.Name != "" && event.Name != "message" {
		return event.Name
	}
	data := rawjson.Value(event.Data)
	if kind := data.Get("type"); kind.Given() || !data.Get("error").Given() {
		return kind.Str()
	}
	return "error"
}
