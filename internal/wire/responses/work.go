package responses

import (
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

const (
	// sealedPrefix starts the encrypted_content of an item that holds a call and its result.
	sealedPrefix = "tm1."
	// progressContent marks a reasoning item that only showed the user a call.
	progressContent = wire.Carried + "progress"
	// webPrefix tells the gateway's web_search_call items from OpenAI's.
	webPrefix = "ws_tg_"

	resultNotKept = `{"note":"The result of this earlier call was not kept."}`
)

// workID gives a call's item an id, such as ts_1f0c9a2b77e4_0.
func workID(view *wire.View, w *llm.Work) string {
	prefix := webPrefix
	if !w.IsWeb() {
		vendor, name, _ := strings.Cut(w.Tool, "_")
		prefix = vendor[:1] + name[:min(len(name), 1)] + "_"
	}
	return prefix + view.ID[len(view.ID)-12:] + "_" + strconv.Itoa(w.Ordinal)
}

func workItem(view *wire.View, w *llm.Work, status string) rawjson.Value {
	kind, action := w.Tool+"_call", w.Action
	if w.IsWeb() {
		kind, action = "web_search_call", webAction(w)
	}
	b := rawjson.NewBuffer(len(action) + 128).Raw(`{"id":`).String(workID(view, w)).Key("type").String(kind)
	return b.Key("status").String(status).Key("action").JSON(action).Raw("}").Value()
}

func webAction(w *llm.Work) rawjson.Value {
	if w.Tool == llm.WebFetch {
		return w.Action
	}
	b := rawjson.NewBuffer(256).Raw("{").Members(w.Action.Object()).Key("sources").Raw("[")
	for _, source := range w.Sources {
		b.Next().Raw(`{"type":"url","url":`).String(source.URL).Raw("}")
	}
	return b.Raw("]}").Value()
}

// sealed gives the encrypted_content that carries a call through a client's history.
func sealed(view *wire.View, w *llm.Work) string {
	kept := *w
	kept.ID = workID(view, w)
	return sealedPrefix + view.Seal(&kept)
}

// ownItems finds the items that the gateway wrote, among those that a client sends back.
type ownItems struct {
	req     *llm.Request
	history wire.History
	calls   map[string]*llm.Work // by item id, since a call and its sealed twin are one
}

// take reports whether the item is the gateway's, and adds what it stands for.
func (o *ownItems) take(it *item, index int32) bool {
	at := llm.Place{Message: index, Block: -1}
	tool, isCall := strings.CutSuffix(it.kind, "_call")
	content, isSealed := strings.CutPrefix(it.encrypted.Str(), sealedPrefix)
	switch {
	case it.kind == "reasoning" && content == progressContent:
	case it.kind == "reasoning" && isSealed:
		if work, ok := o.history.Unseal(content); ok {
			o.add(work, at, true)
		} else {
			o.req.Lost.Add(o.req.Path(at, it.kind))
		}
	case isCall && tool == llm.WebSearch && strings.HasPrefix(it.id, webPrefix):
		work := &llm.Work{ID: it.id, Function: llm.WebSearch, Arguments: arguments(it.args.With("sources", ""))}
		if it.args.Get("url").Given() {
			work.Function = llm.WebFetch
		}
		o.add(work, at, false)
	case isCall && tool != llm.WebSearch && it.kind != "mcp_call" && o.history.IsServerFunction(tool):
		work := &llm.Work{ID: it.id, Function: tool, Arguments: arguments(it.args)}
		if it.raw.Get("status").Str() == "failed" {
			work.Result, work.Failed = llm.Failure(tool+" failed"), true
		}
		o.add(work, at, false)
	default:
		return false
	}
	o.req.Rewrote = true
	return true
}

// arguments rebuilds a call's arguments, as far as its action shows them.
func arguments(action rawjson.Value) rawjson.Value {
	fields := action.Object()
	fields.Delete("type")
	if queries := fields.Get("queries"); fields.Delete("queries") && !fields.Get("query").Given() {
		fields.Set("search_queries", queries)
	}
	return rawjson.Quote(string(fields.Value()))
}

func (o *ownItems) add(work *llm.Work, at llm.Place, whole bool) {
	work.Result = work.Result.Or(resultNotKept)
	if twin := o.calls[work.ID]; twin != nil && work.ID != "" {
		if whole {
			*twin = *work
		}
		return
	}
	if o.calls == nil {
		o.calls = map[string]*llm.Work{}
	}
	o.calls[work.ID] = work
	o.req.Messages = append(o.req.Messages, llm.Message{Role: llm.Assistant, Parts: []llm.Part{work.Part(at)}})
}
