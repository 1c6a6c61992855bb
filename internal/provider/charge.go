package provider

import (
	"context"
	"time"

	"github.com/toolgate/toolgate/internal/catalog"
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
	if (used.Images > 0 || used.Sketched) && used.ImageOutput == 0 {
		used.ImageOutput, attempt.Estimated = max(used.Images, 1)*imageTokens, true
	}
	var minutes int64
	for i := 0; terms.GB > 0 && i < len(used.Containers); i++ {
		// No provider reports a container's time.
		attempt.Estimated = true
		minutes += s.newPeriods(ctx, attempt, used.Containers[i], terms.Period) * int64(terms.Period/time.Minute) * terms.GB
	}
	fees := price.Fees.Of(&used, minutes)
	attempt.Cost, attempt.ToolFee = attempt.Cost+fees, attempt.ToolFee+fees
}

// newPeriods counts the periods of a container's time that begin in this turn. The
// ledger remembers which request last paid for one, so that a later turn within it pays nothing.
func (s *Session) newPeriods(ctx context.Context, attempt *meter.Attempt, container string, period time.Duration) int64 {
	periods := int64(time.Since(attempt.At) / period)
	if container == "" {
		return periods + 1
	}
	name := "time of container " + container
	paid, err := s.Tab.Ledger.Owners(context.WithoutCancel(ctx), attempt.AccountID, name)
	if err != nil || attempt.At.Sub(paid[name].Request.Time()) >= period {
		periods++
	}
	if periods > 0 {
		attempt.Objects = append(attempt.Objects, name)
	}
	return periods
}
