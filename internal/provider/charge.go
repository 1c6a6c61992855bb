package provider

import (
	"cmp"
	"context"
	"time"

	"github.com/toolgate/toolgate/internal/catalog"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
)

// imageTokens is what an image is taken to have cost when its count never came: a square one of high quality.
const imageTokens = 4160

// charge prices a turn, from an estimate where the provider gave no count.
func charge(attempt *meter.Attempt, turn *llm.Turn, route *catalog.Route, prompt int64, finished bool) {
	if !turn.Counted || !finished && turn.Stop == 0 && turn.Usage.Output == 0 {
		attempt.Estimated = true
		turn.Usage.Output = max(turn.Usage.Output, llm.Tokens(turn.Written))
		if turn.Usage.Prompt() == 0 {
			turn.Usage.Input = prompt
		}
	}
	if route.SearchesAlways {
		turn.Usage.WebSearches = max(turn.Usage.WebSearches, 1)
	}
	attempt.Usage, attempt.Unpriced = turn.Usage, route.Price == nil
	attempt.Usage.Add(turn.Aside)
	attempt.Searches = turn.Usage.WebSearches
	if route.Price != nil {
		attempt.Cost = route.Price.Cost(attempt.Usage)
		attempt.ToolFee = route.Price.Cost(llm.Usage{WebSearches: turn.Usage.WebSearches})
	}
}

// chargeHosted adds the fees of the provider's other tools.
func (s *Session) chargeHosted(ctx context.Context, attempt *meter.Attempt, used llm.HostedUse, price *catalog.Price, terms llm.ContainerTerms) {
	if images := used.Images + used.Sketches; images > 0 && used.ImageOutput == 0 {
		used.ImageOutput, attempt.Estimated = images*imageTokens, true
	}
	var minutes int64
	for i := 0; terms.GB > 0 && i < len(used.Containers); i++ {
		attempt.Estimated = true // no provider reports a container's time
		minutes += s.extendContainer(ctx, attempt, cmp.Or(used.Containers[i], terms.Named), terms)
	}
	fees := price.Fees.Of(&used, minutes)
	attempt.Cost, attempt.ToolFee = attempt.Cost+fees, attempt.ToolFee+fees
}

// extendContainer covers the turn with as many more periods of a container's time
// as it needs, and gives their minutes times the container's GB.
func (s *Session) extendContainer(ctx context.Context, attempt *meter.Attempt, id string, terms llm.ContainerTerms) int64 {
	var c ledger.Container
	if id != "" {
		// One that cannot be looked up is charged as new.
		c, _ = s.Tab.Ledger.Container(context.WithoutCancel(ctx), attempt.AccountID, id)
	}
	if c.PaidUntil.Before(attempt.At) {
		c.PaidUntil = attempt.At
	}
	unpaid := time.Since(c.PaidUntil)
	if unpaid < 0 {
		return 0
	}
	more := unpaid.Truncate(terms.Period) + terms.Period
	if c.GB, c.PaidUntil = max(c.GB, terms.GB), c.PaidUntil.Add(more); id != "" {
		attempt.Containers = append(attempt.Containers, c)
	}
	return int64(more/time.Minute) * c.GB
}
