package console

import (
	"net/http"
	"slices"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/money"
)

// minStepWidth keeps the briefest step visible.
const minStepWidth percent = 0.8

// step is a row of a request's waterfall: a model turn or a tool call.
type step struct {
	ledger.Entry
	Turn     int // from 1; for a call, the turn that asked for it
	X, Width percent
}

// turnNumbers counts turns by id, so that the routes tried for one share a number.
type turnNumbers []ledger.ID

func (t *turnNumbers) of(id ledger.ID) int {
	if !slices.Contains(*t, id) {
		*t = append(*t, id)
	}
	return slices.Index(*t, id) + 1
}

func waterfall(request *ledger.Request) []step {
	steps := make([]step, len(request.Entries))
	var turns turnNumbers
	for i, entry := range request.Entries {
		s := step{Entry: entry, Turn: len(turns)}
		if !entry.Tool {
			s.Turn = turns.of(entry.RequestID)
		}
		s.Width = max(share(entry.Duration, request.Duration), minStepWidth)
		s.X = min(share(entry.At.Sub(request.At), request.Duration), 100-s.Width)
		steps[i] = s
	}
	return steps
}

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
