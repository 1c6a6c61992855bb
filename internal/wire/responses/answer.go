package responses

import (
	"net/http"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

// echoed are the request's fields that a response repeats, with their defaults.
var echoed = []rawjson.Member{
	{Name: "instructions", Value: rawjson.Null}, {Name: "max_output_tokens", Value: rawjson.Null},
	{Name: "metadata", Value: "{}"}, {Name: "parallel_tool_calls", Value: "true"},
	{Name: "temperature", Value: rawjson.Null}, {Name: "top_p", Value: rawjson.Null},
}

// AppendAnswer writes a response: its events folded.
func (Codec) AppendAnswer(b *rawjson.Buffer, view *wire.View, answer *llm.Answer) {
	w := newWriter(nil, view)
	llm.Replay(folder{w}, answer.Parts)
	w.appendResponse(b, answer, nil)
}

// folder collects a writer's items and sends nothing.
type folder struct{ *writer }

func (folder) Flush() {}

// failureCode gives a code that Codex retries only if a retry is worth its price.
func failureCode(err *llm.Error) string {
	switch {
	case err.Code == llm.CodeQuota, err.Code == llm.CodeContextLength:
		return err.Code
	case !err.Retryable:
		return "invalid_prompt"
	case err.Status == http.StatusTooManyRequests:
		return llm.CodeRateLimit
	default:
		return "server_error"
	}
}

// appendResponse writes the response object. With no answer, it is still in progress.
func (w *writer) appendResponse(b *rawjson.Buffer, answer *llm.Answer, err *llm.Error) {
	req := w.view.Request
	b.Raw(`{"id":`).String(w.id).Raw(`,"object":"response","created_at":`).Int(w.view.Created).Key("model").String(req.Model)
	for _, field := range echoed {
		b.Key(field.Name).JSON(req.Fields.Get(field.Name).Or(field.Value))
	}
	// The tools are not repeated: an agent's run to tens of kilobytes, and would go out with every keep-alive.
	b.Raw(`,"store":false,"tool_choice":"auto","tools":[]`)
	switch {
	case answer == nil:
		b.Raw(`,"status":"in_progress","error":null,"incomplete_details":null,"output":[],"usage":null}`)
		return
	case err != nil:
		b.Raw(`,"status":"failed","incomplete_details":null,"error":{"code":`).String(failureCode(err))
		b.Key("message").String(err.Message).Key("type").String(err.Code).Raw("}")
	case answer.Stop == llm.OutOfTokens:
		b.Raw(`,"status":"incomplete","error":null,"incomplete_details":{"reason":"max_output_tokens"}`)
	case answer.Stop == llm.Filtered:
		b.Raw(`,"status":"incomplete","error":null,"incomplete_details":{"reason":"content_filter"}`)
	default:
		b.Raw(`,"status":"completed","error":null,"incomplete_details":null`)
	}
	b.Key("output").Raw("[")
	for _, item := range w.output {
		b.Next().JSON(item)
	}
	wire.AppendCards(b.Raw("]"), answer)
	usageNames.Append(b.Key("usage"), answer)
	b.Raw("}")
}
