package toolset

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/tool"
)

// Probe is the outcome of trying one tool at one vendor.
type Probe struct {
	Tool, Vendor string
	Took         time.Duration
	Fee          money.Nanos // what the vendor charges for it; it is not in the ledger
	Err          error
}

// Probe makes the cheapest call of each tool that is on, at each of its backends.
// An MCP server is only asked for its tools, since calling one could have effects.
func (s *Set) Probe(ctx context.Context) []Probe {
	byTool := make([][]Probe, len(s.tools))
	var running sync.WaitGroup
	for i, t := range s.tools {
		if t.State == tool.On {
			running.Go(func() { byTool[i] = s.probe(ctx, t) })
		}
	}
	running.Wait()
	return slices.Concat(byTool...)
}

// ProbeCost is the most that the vendors will charge for [Set.Probe]. It sends nothing.
func (s *Set) ProbeCost(ctx context.Context) (total money.Nanos) {
	for _, t := range s.tools {
		if t.State == tool.On && t.Sample != "" {
			plan, _ := s.samplePlan(ctx, t) // with no plan there is no call
			for _, attempt := range plan.Attempts {
				total += attempt.Hold
			}
		}
	}
	return total
}

func (s *Set) probe(ctx context.Context, t *tool.Tool) []Probe {
	start := time.Now()
	plan, err := s.samplePlan(ctx, t)
	if err != nil || t.Sample == "" {
		return []Probe{{Tool: t.Type, Vendor: "mcp", Took: time.Since(start), Err: err}}
	}
	probes := make([]Probe, len(plan.Attempts))
	for i, attempt := range plan.Attempts {
		start := time.Now()
		limited, cancel := context.WithTimeout(ctx, attempt.Timeout)
		result, err := attempt.Run(limited)
		cancel()
		if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
			err = errors.New(refusal.Text) // the sample is no secret
		}
		probes[i] = Probe{t.Type, attempt.Vendor, time.Since(start), result.Fee, err}
	}
	return probes
}

func (s *Set) samplePlan(ctx context.Context, t *tool.Tool) (tool.Plan, error) {
	org := ""
	if len(t.Organizations) > 0 {
		org = t.Organizations[0]
	}
	asked, refusal := s.Ask([]string{t.Type}, nil)
	if refusal != nil {
		return tool.Plan{}, refusal
	}
	uses, refusal := s.Configure(ctx, asked, org)
	switch {
	case refusal != nil && refusal.Cause != nil:
		return tool.Plan{}, refusal.Cause
	case refusal != nil:
		return tool.Plan{}, refusal
	case t.Sample == "":
		return tool.Plan{}, nil
	}
	return uses[0].Functions[0].Plan(t.Sample)
}
