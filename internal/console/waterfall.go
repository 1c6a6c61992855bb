package console

import (
	"slices"

	"github.com/toolgate/toolgate/internal/ledger"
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
