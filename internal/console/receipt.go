package console

import (
	"net/http"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
)

type receipt struct {
	*ledger.Request
	Path  string
	Tools []toolBill
	Steps []step
}

// toolBill is what a request paid for one tool.
type toolBill struct {
	Type  string
	Calls int64
	Cost  money.Nanos
}

// receipt is the part of a page that goes under a Playground reply. The query
// names the tools that were on, since the ledger knows nothing of one never called.
func (c *console) receipt(v *visit) error {
	request, err := c.pathRequest(v)
	if err != nil {
		return err
	}
	r := receipt{Request: request, Path: orgPath(v.org.ID) + "/requests/" + request.ID.String(), Steps: waterfall(request)}
	for _, toolType := range v.URL.Query()["tool"] {
		bill := toolBill{Type: toolType}
		for _, entry := range request.Entries {
			if entry.Tool && entry.Model == toolType && entry.Status == ledger.OK {
				bill.Calls++
				bill.Cost += entry.Cost
			}
		}
		r.Tools = append(r.Tools, bill)
	}
	return v.writeHTML(http.StatusOK, playgroundView.template, "receipt", r)
}
