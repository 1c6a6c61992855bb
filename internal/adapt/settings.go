package adapt

import (
	"cmp"
	"slices"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/rawjson"
)

const (
	// Messages requires a limit. These serve a client of a protocol that does not.
	defaultLimit      = 32_000
	unknownModelLimit = 8192

	smallestBudget = 1024
)

// efforts lists the reasoning efforts from the lowest, and budgets the thinking tokens that each stands for.
var (
	efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
	budgets = []int64{0, smallestBudget, 2048, 8192, 16_384, 24_576, 32_000}
)

func (f *fitter) fitLimit() {
	most := f.quirks.MaxOutput
	if f.MaxTokens == 0 && f.foreign && f.to(llm.Messages) {
		f.MaxTokens = min(cmp.Or(most, unknownModelLimit), defaultLimit)
	}
	if most > 0 && f.MaxTokens > most {
		f.MaxTokens, f.Budget = most, min(f.Budget, most-1)
	}
}

func (f *fitter) fitThinking() {
	switch {
	case f.to(llm.Messages):
		f.fitMessagesThinking()
	case f.to(llm.Chat) && f.quirks.ToolsNeedResponses && len(f.Tools) > 0 && f.Effort != "none":
		// The provider lists no Responses endpoint, and chat takes tools only without reasoning.
		if f.Thinks {
			f.dropped.Add(f.ThinkingPath())
		}
		f.Effort, f.Thinks = "none", false
	case f.foreign:
		if f.Thinks && f.Effort == "" && f.Budget > 0 {
			f.Effort = effortFor(f.Budget)
		}
		taken := f.quirks.Efforts
		if taken == nil {
			taken = efforts[2:5]
		}
		if f.Effort == "none" && !slices.Contains(taken, "none") {
			f.leaveThinkingOn()
		}
		if f.Thinks && (len(taken) == 0 || f.Effort == "") && f.Protocol == llm.Messages {
			f.dropped.Add("thinking")
		}
		f.fitEffort(taken)
	}
}

// leaveThinkingOn is for a route that cannot be told not to think. One that is known to think does so as little as it can.
func (f *fitter) leaveThinkingOn() {
	f.Effort = ""
	if len(f.quirks.Efforts) > 0 {
		f.Effort = f.quirks.Efforts[0]
	}
	if f.Effort != "" || f.quirks.ReasoningField != "" || f.quirks.Efforts == nil {
		f.dropped.Add(f.ThinkingPath())
	}
}

func (f *fitter) fitMessagesThinking() {
	style := f.quirks.Thinking
	switch {
	case f.Effort == "none" && style == llm.ThinkAlways:
		f.Effort = "low"
		f.dropped.Add(f.ThinkingPath())
	case !f.Thinks:
	case f.Budget > 0 && (style == llm.ThinkAdaptive || style == llm.ThinkAlways):
		f.Effort, f.Budget = cmp.Or(f.Effort, effortFor(f.Budget)), 0
	case f.Budget == 0 && (style == llm.ThinkBudget || style == "" && f.foreign):
		f.Budget = budgets[max(slices.Index(efforts, cmp.Or(f.Effort, "medium")), 1)]
		f.Budget, f.Effort = max(min(f.Budget, f.MaxTokens/2), smallestBudget), ""
		if f.Budget >= f.MaxTokens {
			f.stopThinking()
		}
	}
	if f.Thinks && f.Budget > 0 && (f.route.Forget && len(f.Later) > 0 || f.resumesWithoutThinking()) {
		f.stopThinking()
	}
	if taken := f.quirks.Efforts; f.Effort != "none" && (taken != nil || f.foreign) {
		if taken == nil {
			taken = efforts[2:]
		}
		f.fitEffort(taken)
	}
}

func (f *fitter) stopThinking() {
	f.Thinks, f.Budget = false, 0
	f.dropped.Add(f.ThinkingPath())
}

// resumesWithoutThinking reports whether the conversation ends inside a turn
// of calls whose thinking is gone, which a thinking budget does not allow.
func (f *fitter) resumesWithoutThinking() bool {
	var first *llm.Message
	for i := len(f.Messages) - 1; i >= 0; i-- {
		m := &f.Messages[i]
		if m.Role == llm.User && !m.Has(llm.Result) {
			break
		}
		if m.Role == llm.Assistant {
			first = m
		}
	}
	return first != nil && !first.Intact() && first.Has(llm.Call) && !first.Has(llm.Reasoning)
}

func effortFor(budget int64) string {
	switch {
	case budget < budgets[3]/2:
		return "low"
	case budget < budgets[4]:
		return "medium"
	default:
		return "high"
	}
}

// fitEffort moves the effort to the nearest that the route takes, or leaves it out.
func (f *fitter) fitEffort(taken []string) {
	if f.Effort == "" || slices.Contains(taken, f.Effort) {
		return
	}
	wanted := slices.Index(efforts, f.Effort)
	if len(taken) == 0 || wanted < 0 {
		f.Effort = ""
		f.dropped.Add(f.Paths.Effort)
		return
	}
	distance := func(effort string) int {
		gap := slices.Index(efforts, effort) - wanted
		if effort == "none" {
			return 2 * len(efforts)
		}
		return max(2*gap-1, -2*gap) // of two equally near, the higher
	}
	f.Effort = slices.MinFunc(taken, func(a, b string) int { return distance(a) - distance(b) })
}

func (f *fitter) fitSampling() {
	none := f.quirks.NoSampling ||
		f.foreign && f.to(llm.Messages) && f.Thinks
	drop := func(name string, value *rawjson.Value) {
		if value.Given() {
			f.dropped.Add(name)
		}
		*value = ""
	}
	if none {
		drop("temperature", &f.Temperature)
		drop("top_p", &f.TopP)
	}
	if none || f.foreign && !f.to(llm.Messages) {
		drop("top_k", &f.TopK)
	}
	if f.foreign {
		f.Temperature, f.TopP, f.TopK = f.Temperature.Or(""), f.TopP.Or(""), f.TopK.Or("")
	}
}
