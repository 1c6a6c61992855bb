// Package provider runs model turns: it picks a route, encodes the request for
// it, holds and settles the money, and reads the reply.
package provider

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
	"github.com/toolgate/toolgate/internal/wire/chat"
	"github.com/toolgate/toolgate/internal/wire/messages"
	"github.com/toolgate/toolgate/internal/wire/responses"
)

// Codec gives the implementation of a protocol.
func Codec(protocol llm.Protocol) wire.Codec {
	switch protocol {
	case llm.Messages:
		return messages.Codec{}
	case llm.Responses:
		return responses.Codec{}
	default:
		return chat.Codec{}
	}
}

// Client is the connection to all providers.
type Client struct {
	Transport http.RoundTripper
	Silence   time.Duration // how long a provider may send nothing

	blanks sync.Map // of each endpoint, a request with only its method and parsed URL
}

// Receiver is the client's end of a turn.
type Receiver interface {
	// Admitted says that money is held, and the turn is about to be sent.
	Admitted()
	// Heard says that the provider has sent something.
	Heard()
	// Sink gives where parts go as they are written, or nil.
	Sink() llm.Sink
	// Relay returns a copier of the provider's events to the client.
	Relay(turn *llm.Turn) wire.Relay
	// Flush sends what has been relayed.
	Flush()
	// Commit starts a stream's 200, so that a failure follows what was written.
	Commit()
	// Committed reports whether a relay has begun to reach the client.
	Committed() bool
	// ReleaseBody says that the request's body is needed no more.
	ReleaseBody()
	// Retract readies the client for another route's reply, and reports false if it is too late.
	Retract() bool
}

// Session is one client request's dealings with its model.
type Session struct {
	*Client
	Tab      *meter.Tab
	Header   http.Header // the client's
	Routes   []*catalog.Route
	Receiver Receiver

	Provider string    // of the latest attempt
	Dropped  llm.Drops // by the route that was used, over all turns

	// StillSending says that a transport may yet read the client's bytes, as one does after a reply that came early.
	StillSending bool

	pinned bool
	spoken llm.Protocol // by the first turn
	forget bool
}

// Reply is a turn. If it was relayed, it has no parts, and one of Whole and Relay is set.
type Reply struct {
	llm.Turn
	Whole rawjson.Object
	Relay wire.Relay
}

// Turn runs one turn. The first of a session tries each route until one begins
// to answer, and the rest stay on that route.
func (s *Session) Turn(ctx context.Context, req *llm.Request) (*Reply, *llm.Error) {
	ids := ledger.Entry{RequestID: s.Tab.ID}
	if req.Looping {
		ids = ledger.Entry{RequestID: ledger.NewID(), ParentID: s.Tab.ID}
	}
	var unsuited, failure *llm.Error
	for i := 0; i < len(s.Routes); i++ {
		call, err := s.prepare(req, s.Routes[i])
		if err != nil {
			if unsuited == nil {
				unsuited = err
			}
			continue
		}
		reply, outcome := s.attempt(ctx, req, call, ids)
		switch failure = outcome.err; {
		case failure == nil:
			s.Routes, s.pinned, s.spoken = s.Routes[i:i+1], true, call.protocol
			return reply, nil
		case outcome.next == withoutReasoning && !s.forget && req.HasReasoning():
			s.forget = true
			i--
		case outcome.next != anotherRoute:
			return nil, failure
		}
	}
	if failure == nil {
		return nil, unsuited
	}
	return nil, failure
}

// ProtocolFor gives the protocol in which a route gets a request: the client's
// own if the provider lists it, and otherwise its first.
func ProtocolFor(req *llm.Request, route *catalog.Route) llm.Protocol {
	spoken := route.Provider.Protocols
	protocol := spoken[0]
	if slices.Contains(spoken, req.Protocol) {
		protocol = req.Protocol
	}
	if protocol == llm.Chat && route.Quirks.ToolsNeedResponses && req.Effort != "none" &&
		len(req.Tools)+len(req.ItemTools) > 0 && slices.Contains(spoken, llm.Responses) {
		return llm.Responses
	}
	return protocol
}

// call is a request encoded for one route.
type call struct {
	route    *catalog.Route
	protocol llm.Protocol
	codec    wire.Codec
	body     body
	beta     string
	dropped  llm.Drops
}

func newCall(route *catalog.Route, protocol llm.Protocol) *call {
	return &call{route: route, protocol: protocol, codec: Codec(protocol), body: body{buffer: bodyBuffers.Get().(*rawjson.Buffer)}}
}

// prepare encodes the request for a route, or says why that route cannot have it.
func (s *Session) prepare(req *llm.Request, route *catalog.Route) (*call, *llm.Error) {
	if route.Price == nil && s.Tab.Caller.Account.Metered() {
		return nil, llm.Invalid("model", "The model %s has no known price, so it cannot be billed to an account with a balance or a cap. "+
			"Ask the operator to add it under models in the configuration, with price: {input: …, output: …}.", req.Model)
	}
	c, err := s.encode(req, route)
	if err == nil && req.RequireParameters && !s.pinned && len(c.dropped) > 0 {
		name := wire.Clip(c.dropped[0])
		return nil, llm.Invalid(name, "require_parameters is set and %s would be dropped", name)
	}
	return c, err
}

func (s *Session) encode(req *llm.Request, route *catalog.Route) (*call, *llm.Error) {
	protocol := s.spoken
	if !s.pinned {
		protocol = ProtocolFor(req, route)
	}
	c := newCall(route, protocol)
	autoCache := strings.TrimSpace(s.Header.Get("X-Tm-Auto-Cache"))
	mark := strings.EqualFold(autoCache, "true") || req.Looping && !strings.EqualFold(autoCache, "false")
	if req.Messages == nil && (c.protocol != req.Protocol || mark || req.Choice.Forces() || !c.codec.CanSkipConversation(req, &route.Quirks)) {
		if err := Codec(req.Protocol).DecodeConversation(req); err != nil {
			return nil, err
		}
	}
	fitted, dropped, err := adapt.Fit(req, adapt.Route{Provider: route.Provider.Name, Protocol: c.protocol, Quirks: &route.Quirks, Mark: mark, Forget: s.forget})
	if err != nil {
		return nil, err
	}
	target := wire.Target{Provider: route.Provider.Name, Model: route.Model, Quirks: &route.Quirks, Buffer: c.body.buffer, Dropped: dropped}
	c.body.pieces = c.codec.Encode(fitted, &target)
	c.dropped, c.beta = target.Dropped, target.Beta
	return c, nil
}
