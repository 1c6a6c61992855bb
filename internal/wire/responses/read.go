package responses

import (
	"net/http"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/sse"
	"github.com/toolgate/toolgate/internal/wire"
)

// Meter reads a finished response's usage, status and ids.
func (Codec) Meter(reply rawjson.Object, turn *llm.Turn) *llm.Error {
	if err := meter(reply, turn); err != nil {
		return err
	}
	if !reply.Get("output").IsArray() {
		return wire.Unreadable()
	}
	return nil
}

func meter(response rawjson.Object, turn *llm.Turn) *llm.Error {
	usageNames.Read(response.Get("usage"), turn)
	turn.Usage.ServiceTier = wire.Tier(response.Get("service_tier"))
	recountHosted(response, turn)
	status := response.Get("status").Str()
	switch {
	case response.Get("error").Given():
		return wire.ReadError(0, response.Get("error"))
	case status == "incomplete" && response.Get("incomplete_details").Get("reason").Str() == "content_filter":
		turn.Stop = llm.Filtered
	case status == "incomplete":
		turn.Stop = llm.OutOfTokens
	case status == "completed", status == "":
		turn.Stop = llm.Finished
	default:
		return &llm.Error{Status: http.StatusBadGateway, Message: "The provider's response ended with the status " + wire.Clip(status) + "."}
	}
	noteObject(turn, response.Get("id"))
	if response.Get("store") != "false" {
		for _, item := range response.Get("output").Elements() {
			noteObject(turn, item.Get("id"))
		}
	}
	return nil
}

func noteObject(turn *llm.Turn, id rawjson.Value) {
	const longestID, mostIDs = 256, 256
	if id.IsString() && !id.IsEmpty() && len(id) < longestID && len(turn.Objects) < mostIDs && !slices.Contains(turn.Objects, id.Str()) {
		turn.Objects = append(turn.Objects, strings.Clone(id.Str()))
	}
}

// ReadWhole reads a whole response's items.
func (Codec) ReadWhole(reply rawjson.Object, turn *llm.Turn) {
	for _, raw := range reply.Get("output").Elements() {
		addItem(splitItem(raw), turn)
	}
}

func addItem(it *item, turn *llm.Turn) {
	if !it.raw.IsObject() {
		return
	}
	for _, p := range it.message(0).Parts {
		turn.Add(p)
	}
}

// meterEvent reads the events that end a response. It gives the response if this is one.
func meterEvent(kind string, data rawjson.Value, turn *llm.Turn) (rawjson.Object, *llm.Error) {
	switch kind {
	case "response.completed", "response.incomplete", "response.failed":
		response := data.Get("response").Object()
		if response == nil {
			return nil, wire.Unreadable()
		}
		return response, meter(response, turn)
	case "response.output_item.done":
		countHosted(data.Get("item"), turn)
	case "response.image_generation_call.partial_image":
		turn.Hosted.Sketches = 1 // they are drawn one at a time
	case "error":
		return nil, wire.ReadError(0, data)
	}
	return nil, nil
}

// NewReader returns a reader of Responses events.
func (Codec) NewReader(turn *llm.Turn) wire.Reader {
	return &reader{turn: turn, calls: map[int64]*streamedCall{}}
}

// reader passes on text as it comes, and takes everything else from finished items.
type reader struct {
	turn     *llm.Turn
	finished int64  // how many items are done
	streamed bool   // the open item's text came in deltas
	id       string // of the open item
	phase    rawjson.Value
	calls    map[int64]*streamedCall // by output index, until they are done
}

type streamedCall struct {
	item rawjson.Value
	args []byte
}

func (r *reader) Skim(event sse.Event) bool {
	switch data := rawjson.Value(event.Data); wire.EventType(event) {
	case "response.output_text.delta", "response.refusal.delta":
		r.write(llm.Text, data.Get("delta").Text())
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		r.write(llm.Reasoning, data.Get("delta").Text())
	case "response.function_call_arguments.delta", "response.custom_tool_call_input.delta":
		delta := data.Get("delta").Text()
		r.turn.Written += int64(len(delta))
		if call := r.calls[data.Get("output_index").Int()]; call != nil {
			call.args = append(call.args, delta...)
		}
	default:
		return false
	}
	return true
}

func (r *reader) Read(event sse.Event) (bool, *llm.Error) {
	kind, data := wire.EventType(event), rawjson.Value(event.Data)
	switch kind {
	case "response.reasoning_summary_part.added":
		if r.streamed {
			r.write(llm.Reasoning, `\n\n`)
		}
	case "response.output_item.added":
		r.begin(data.Get("item"), data.Get("output_index").Int())
	case "response.function_call_arguments.done":
		if call, args := r.calls[data.Get("output_index").Int()], data.Get("arguments"); call != nil && !args.IsEmpty() {
			call.args = append(call.args[:0], args.Text()...)
		}
	case "response.output_item.done":
		r.finish(data.Get("item"), data.Get("output_index").Int())
	}
	response, err := meterEvent(kind, data, r.turn)
	if response != nil && err == nil {
		r.catchUp(response.Get("output"))
	}
	return response != nil, err
}

func (r *reader) begin(item rawjson.Value, index int64) {
	r.id, r.phase = item.Get("id").Str(), item.Get("phase")
	if _, isCall := callStyles[item.Get("type").Str()]; isCall {
		r.calls[index] = &streamedCall{item: item}
	}
}

func (r *reader) write(kind llm.Kind, text rawjson.Text) {
	if open := r.turn.Open(); text != "" && (open == nil || open.Kind != kind) {
		p := llm.Part{Kind: kind, From: llm.Responses, ID: r.id, Apart: true}
		if r.phase.Given() {
			p.Edit().Phase = r.phase
		}
		r.turn.Begin(p)
	}
	r.turn.Write(kind, text)
	r.streamed = r.streamed || text != ""
}

func (r *reader) finish(raw rawjson.Value, index int64) {
	it := splitItem(raw)
	if call := r.calls[index]; call != nil && it.args.IsEmpty() {
		field := "arguments"
		if it.kind == "custom_tool_call" {
			field = "input"
		}
		args := call.item.Get(field)
		if len(call.args) > 0 {
			args = rawjson.Text(call.args).Quoted()
		}
		it = splitItem(raw.With(field, args))
	}
	delete(r.calls, index)
	r.finished++

	open := r.turn.Open()
	if !r.streamed || open == nil || it.kind != "message" && it.kind != "reasoning" {
		addItem(it, r.turn)
	} else if parts := it.message(0).Parts; len(parts) > 0 {
		open.Raw, open.Signed, open.Detail = parts[0].Raw, parts[0].Signed, parts[0].Detail
	}
	r.turn.Close()
	r.streamed, r.id, r.phase = false, "", ""
}

// catchUp finishes the items that a provider gave no done event for.
func (r *reader) catchUp(output rawjson.Value) {
	for i, raw := range output.Elements() {
		if int64(i) >= r.finished {
			r.finish(raw, int64(i))
		}
	}
	for index := r.finished; r.calls[index] != nil; index++ {
		r.finish(r.calls[index].item, index)
	}
}

func (r *reader) Close() { r.turn.Close() }
