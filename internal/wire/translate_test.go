package wire_test

import (
	"bytes"
	"strings"

	"github.com/toolgate/toolgate/internal/adapt"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/loop"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/wire"
)

var protocols = []llm.Protocol{llm.Chat, llm.Messages, llm.Responses}

const requestID = "01900000-0000-7000-8000-000000000001"

func decode(protocol llm.Protocol, body string) (*llm.Request, *llm.Error) {
	req, err := wire.Parse(protocol, body)
	if err != nil {
		return nil, err
	}
	history := wire.History{IsServerFunction: tool.IsFunction, Unseal: func(string) (*llm.Work, bool) { return nil, false }}
	if err := provider.Codec(protocol).Decode(req, history); err != nil {
		return nil, err
	}
	if err := provider.Codec(protocol).DecodeConversation(req); err != nil {
		return nil, err
	}
	_, err = loop.Offer(req, nil)
	return req, err
}

func encode(req *llm.Request, route adapt.Route) (string, llm.Drops, *llm.Error) {
	fitted, dropped, err := adapt.Fit(req, route)
	if err != nil {
		return "", nil, err
	}
	target := wire.Target{Provider: "test", Model: req.Model, Quirks: route.Quirks, Buffer: new(rawjson.Buffer).Gather(), Dropped: dropped}
	body := string(bytes.Join(provider.Codec(route.Protocol).Encode(fitted, &target), nil))
	return body, target.Dropped, nil
}

func newView(live bool) *wire.View {
	return &wire.View{Request: &llm.Request{Model: "m", WantsUsage: true}, ID: requestID, Live: live}
}

type sink struct{ wire.Writer }

func (sink) Flush() {}

func writeStream(protocol llm.Protocol, answer *llm.Answer, live bool) string {
	b := rawjson.NewBuffer(0)
	w := provider.Codec(protocol).NewWriter(b, newView(live))
	w.Start()
	llm.Replay(sink{w}, answer.Parts)
	w.Finish(answer)
	return string(b.B)
}

func events(stream string) (list []sse.Event) {
	for event, err := range sse.Read(strings.NewReader(stream), 1<<24, func(sse.Event) bool { return false }, func() {}) {
		if err == nil {
			list = append(list, event)
		}
	}
	return list
}

// feed spoils an event once it has been skimmed, as the next read of a connection would.
func feed(stream wire.Stream, event sse.Event) (bool, *llm.Error) {
	name, data, raw := []byte(event.Name), []byte(event.Data), []byte(event.Raw)
	taken := stream.Skim(sse.Event{Name: rawjson.View(name), Data: rawjson.View(data), Raw: rawjson.View(raw)})
	clear(name)
	clear(data)
	if clear(raw); taken {
		return false, nil
	}
	return stream.Read(event)
}

func readStream(protocol llm.Protocol, stream string) (*llm.Turn, *llm.Error) {
	turn := &llm.Turn{Protocol: protocol}
	reader := provider.Codec(protocol).NewReader(turn)
	for _, event := range events(stream) {
		if done, err := feed(reader, event); err != nil {
			return nil, err
		} else if done {
			break
		}
	}
	reader.Close()
	return turn, nil
}
