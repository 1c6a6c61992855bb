package messages

import (
	"cmp"
	"strings"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/wire"
)

const (
	usePrefix = "srvtoolu_"
	// webPrefix tells the gateway's web searches from Anthropic's, whose blocks they share.
	webPrefix = usePrefix + "tg_"
	// progressMark starts a line of progress, which is shown to the user and kept from the model.
	progressMark = "⌕ "

	resultSuffix = "_tool_result"
)

func useID(w *llm.Work) string {
	if w.IsWeb() {
		return webPrefix + w.ID
	}
	return usePrefix + w.ID
}

// appendWorkResult writes the block that follows a server_tool_use.
func appendWorkResult(b *rawjson.Buffer, w *llm.Work) {
	b.Raw(`{"type":`).String(w.Tool + resultSuffix).Key("tool_use_id").String(useID(w)).Key("content")
	switch {
	case w.Failed:
		b.Raw(`{"type":`).String(w.Tool + resultSuffix + "_error")
		if w.IsWeb() {
			b.Key("error_code").String(webErrorCode(w))
		}
		b.Key("error").JSON(w.Result.Get("error")).Raw("}")
	case w.Tool == llm.WebSearch:
		b.Raw("[")
		for _, source := range w.Sources {
			b.Next().Raw(`{"type":"web_search_result","url":`).String(source.URL).Key("title").String(source.Title)
			b.Key("encrypted_content").String(wire.Pack(source.Text)).Key("page_age").JSON(wire.Word(source.Date)).Raw("}")
		}
		b.Raw("]")
	case w.Tool == llm.WebFetch:
		page := llm.Source{URL: w.Subject}
		if len(w.Sources) > 0 {
			page = w.Sources[0]
		}
		b.Raw(`{"type":"web_fetch_result","url":`).String(page.URL).Raw(`,"retrieved_at":null,"content":{"type":"document","title":`).String(page.Title)
		b.Raw(`,"source":{"type":"text","media_type":"text/plain","data":`).String(page.Text).Raw("}}}")
	default:
		b.JSON(w.Result)
	}
	b.Raw("}")
}

func webErrorCode(w *llm.Work) string {
	switch w.Cause {
	case llm.OverLimit:
		return "max_uses_exceeded"
	case llm.OverRate:
		return "too_many_requests"
	case llm.BadArguments:
		return "invalid_tool_input"
	default:
		return "unavailable"
	}
}

// readWorkResult gives what the model saw, from the block that a client sent back.
func readWorkResult(w *llm.Work, content rawjson.Value) {
	b := rawjson.NewBuffer(len(content))
	switch kind := content.Get("type").Str(); {
	case strings.HasSuffix(kind, resultSuffix+"_error"):
		w.Result, w.Failed = llm.Failure(content.Get("error").Or(content.Get("error_code")).Str()), true
	case w.Function == llm.WebSearch:
		b.Raw(`{"results":[`)
		for _, result := range content.Elements() {
			snippet, _ := wire.Unpack(result.Get("encrypted_content").Str())
			b.Next().Raw(`{"url":`).JSON(result.Get("url")).Key("title").JSON(result.Get("title")).Key("publish_date").JSON(result.Get("page_age"))
			b.Raw(`,"excerpts":[`).String(snippet).Raw("]}")
		}
		w.Result = b.Raw("]}").Value()
	case w.Function == llm.WebFetch:
		page := content.Get("content")
		b.Raw(`{"url":`).JSON(content.Get("url")).Key("title").JSON(page.Get("title"))
		w.Result = b.Key("content").JSON(page.Get("source").Get("data")).Raw("}").Value()
	default:
		w.Result = content.Or("{}")
	}
}

// recogniseOwn finds what the gateway wrote in an assistant message. Each call
// and its result become one part, and a half of such a pair goes, as do lines
// of progress and citations that Anthropic would not know.
func recogniseOwn(m *llm.Message, history wire.History) {
	var waiting map[string]*llm.Work
	for i := range m.Parts {
		p := &m.Parts[i]
		switch {
		case p.Kind == llm.Reasoning && p.From != llm.Messages:
			m.Changed = true
		case p.Kind == llm.Text && rawjson.Mentions(p.Raw, `"`+wire.Carried):
			p.Raw, m.Changed = p.Raw.With("citations", ""), true
		case p.Kind == llm.Opaque && p.Name == "server_tool_use":
			use := splitBlock(p.Raw)
			name := use.name.Str()
			if llm.IsWebTool(name) && !strings.HasPrefix(p.ID, webPrefix) || !history.IsServerFunction(name) {
				continue
			}
			id := strings.TrimPrefix(strings.TrimPrefix(p.ID, webPrefix), usePrefix)
			work := &llm.Work{ID: id, Function: name, Arguments: (&llm.Part{Args: use.input}).ArgsText()}
			if waiting == nil {
				waiting = map[string]*llm.Work{}
			}
			waiting[p.ID], m.Changed = work, true
			*p = work.Part(p.At)
		}
	}
	*m = m.Without(func(p *llm.Part) bool {
		if p.Kind == llm.Text {
			return waiting != nil && strings.HasPrefix(p.Text.Decode(), progressMark)
		}
		tool, isResult := strings.CutSuffix(p.Name, resultSuffix)
		if p.Kind != llm.Opaque || !isResult {
			return false
		}
		if work := waiting[p.ID]; work != nil {
			readWorkResult(work, p.Raw.Get("content"))
			return true
		}
		return !llm.IsWebTool(tool) && history.IsServerFunction(tool) || strings.HasPrefix(p.ID, webPrefix)
	})
	*m = m.Without(func(p *llm.Part) bool { return p.Kind == llm.ServerWork && p.Work.Result == "" })
}

// citations gives a text's citations in Anthropic's form.
func citations(p *llm.Part) (list []rawjson.Value) {
	const longestQuote = 150
	if p.From == llm.Messages {
		list = p.Raw.Get("citations").AppendElements(nil)
	}
	for _, c := range p.More().Citations {
		quote := []rune(cmp.Or(c.Text, c.Title))
		b := rawjson.NewBuffer(256).Raw(`{"type":"web_search_result_location","url":`).String(c.URL).Key("title").String(c.Title)
		b.Key("encrypted_index").String(wire.Carried).Key("cited_text").String(string(quote[:min(len(quote), longestQuote)]))
		list = append(list, b.Raw("}").Value())
	}
	return list
}
