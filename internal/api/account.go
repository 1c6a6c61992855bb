package api

import (
	"errors"
	"net/http"
	"strings"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
)

type envelope[T any] struct {
	Data T `json:"data"`
}

func (x *exchange) serveGeneration() *llm.Error {
	text := strings.TrimSpace(x.r.URL.Query().Get("id"))
	if text == "" {
		return llm.Invalid("id", "id is required: an answer's id, or a response's x-request-id.")
	}
	generation, err := x.findGeneration(text)
	if errors.Is(err, ledger.ErrNotFound) {
		return &llm.Error{Status: http.StatusNotFound, Code: llm.CodeNotFound, Param: "id", Message: "This account has no request with that id."}
	} else if err != nil {
		return meter.Explain(x.ctx, err)
	}
	return x.sendValue(envelope[*ledger.Generation]{generation})
}

// findGeneration takes a request's id, bare or with a surface's prefix, or the id of a relayed response.
func (x *exchange) findGeneration(text string) (*ledger.Generation, error) {
	account := x.tab.Caller.Account.ID
	if id, err := ledger.ParseID(text[strings.IndexByte(text, '_')+1:]); err == nil {
		if generation, err := x.Ledger.Generation(x.ctx, account, id); !errors.Is(err, ledger.ErrNotFound) {
			return generation, err
		}
	}
	owners, err := x.Ledger.Owners(x.ctx, account, text)
	if err != nil {
		return nil, err
	}
	return x.Ledger.Generation(x.ctx, account, owners[text].Request) // no request has the zero id
}

func (x *exchange) serveUsage() *llm.Error {
	query, invalid := ledger.ParseQuery(x.r.URL.Query())
	if invalid != nil {
		return invalid
	}
	page, err := x.Ledger.Usage(x.ctx, x.tab.Caller.Account, query)
	if err != nil {
		return meter.Explain(x.ctx, err)
	}
	return x.sendValue(page)
}

func (x *exchange) serveKey() *llm.Error {
	info, err := x.Ledger.Key(x.ctx, x.tab.Caller)
	if err != nil {
		return meter.Explain(x.ctx, err)
	}
	return x.sendValue(envelope[*ledger.KeyInfo]{info})
}
