package provider

import (
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

// The limits on what a provider may send.
const (
	maxWhole  = 32 << 20 // a whole reply, or one event
	maxStream = 256 << 20
	maxError  = 64 << 10
)

var errTooLarge = errors.New("the reply is too large")

// run sends the request, and reads its reply into reply.
func (x *exchange) run(req *llm.Request, reply *Reply) outcome {
	native := x.protocol == req.Protocol
	resp, err := x.send(x.codec.Path(), native) //nolint:bodyclose // closed with the exchange
	if err != nil {
		return outcome{err, anotherRoute}
	}
	if resp.StatusCode != http.StatusOK {
		return x.refused(resp)
	}
	contentType := resp.Header.Get("Content-Type")
	streamed := strings.Contains(contentType, "event-stream") || req.Stream && !strings.Contains(contentType, "json")
	relayed := native && !req.Looping && streamed == req.Stream

	switch {
	case streamed && relayed:
		reply.Relay = x.Receiver.Relay(&reply.Turn)
		err = x.readEvents(reply.Relay, &reply.Turn, func() {
			if x.Receiver.Flush(); x.body.buffer != nil && x.Receiver.Committed() {
				// No other route will be tried, and a long stream should not keep a large request alive.
				x.releaseBody()
				*req = llm.Request{Protocol: req.Protocol, Model: req.Model, Stream: true, WantsUsage: req.WantsUsage}
				x.Receiver.ReleaseBody()
			}
		})
	case streamed:
		reply.Sink = x.Receiver.Sink()
		reader := x.codec.NewReader(&reply.Turn)
		if err = x.readEvents(reader, &reply.Turn, x.Receiver.Flush); err == nil {
			reader.Close()
		}
	default:
		err = x.readWhole(resp.ContentLength, reply, relayed)
	}
	if err == nil {
		err = checkCalls(reply.Parts)
	}
	if err == nil && streamed {
		x.Receiver.Flush() // so that tokens which came with the stream's end do not wait for the disk
	}
	return x.judge(err, nil)
}

func checkCalls(parts []llm.Part) *llm.Error {
	calls := 0
	for i := range parts {
		if parts[i].Kind == llm.Call {
			calls++
		}
	}
	if calls > llm.MaxCalls {
		return gatewayError("The model made more than %d tool calls in one turn. None was run.", llm.MaxCalls)
	}
	return nil
}

func (x *exchange) readEvents(stream wire.Stream, turn *llm.Turn, idle func()) *llm.Error {
	for event, readErr := range sse.Read(x, maxWhole, stream.Skim, idle) {
		if readErr != nil && turn.Stop == 0 {
			return x.broken(readErr)
		} else if readErr != nil {
			break
		}
		done, err := stream.Read(event)
		if err != nil {
			return err
		}
		if done {
			x.drain()
			break
		}
	}
	if turn.Stop == 0 {
		return x.broken(io.ErrUnexpectedEOF)
	}
	return nil
}

// readAll reads a reply of at most limit bytes. size is its length, or -1.
func (x *exchange) readAll(size, limit int64) (rawjson.Value, error) {
	if size > limit {
		return "", errTooLarge
	}
	if size >= 0 {
		body := make([]byte, size)
		_, err := io.ReadFull(x, body)
		return rawjson.Value(strings.TrimSpace(rawjson.View(body))), err
	}
	body, err := io.ReadAll(io.LimitReader(x, limit+1))
	if int64(len(body)) > limit {
		err = errTooLarge
	}
	return rawjson.Value(strings.TrimSpace(rawjson.View(body))), err
}

func (x *exchange) readWhole(size int64, reply *Reply, relayed bool) *llm.Error {
	body, err := x.readAll(size, maxWhole)
	if err != nil {
		return x.broken(err)
	}
	fields := body.Object()
	if body.First().Get("error").Given() {
		return wire.ReadError(0, body)
	} else if fields == nil {
		return wire.Unreadable()
	}
	if err := x.codec.Meter(fields, &reply.Turn); err != nil {
		return err
	}
	if relayed {
		reply.Whole = fields
	}
	// With no count from the provider, even a relayed reply must be measured.
	if !relayed || !reply.Counted {
		x.codec.ReadWhole(fields, &reply.Turn)
	}
	return nil
}
