package clients

import (
	"net/http"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

var bothAgents = []pairing{claudeOnClaude, codexOnGPT}

func TestAnErrorAfterABilledSearchIsShownAndNotRetried(t *testing.T) {
	t.Parallel()
	const trouble = "The model is having a bad day."
	for _, tt := range []struct {
		name    string
		headers headers
		config  string
		then    modelsim.Step
		message string
	}{
		{"server error", withTako, "", modelsim.Fails(http.StatusInternalServerError, trouble), trouble},
		{"overloaded", liveTako, "", modelsim.Fails(529, trouble), trouble},
		{"rate limit", withTako, "", modelsim.Fails(http.StatusTooManyRequests, trouble), trouble},
		{"bad request", liveTako, "", modelsim.Fails(http.StatusBadRequest, trouble), trouble},
		{"cut in mid-sentence", liveTako, "", turn(modelsim.Text("Prices rose"), modelsim.Close()), "before the answer was finished"},
		{"time limit", withTako, "limits: {streamed_answer: 4s, keep_alive: 1s}", modelsim.Hangs(), "limit of 4 seconds"},
	} {
		for _, p := range bothAgents {
			subtest(t, p.agent+"/"+tt.name, func(t *testing.T) {
				g, a := p.start(t, tt.headers, gt.Options{Config: tt.config})
				g.Script(turn(search()), tt.then)
				a.ask(question).wantFailure(t, tt.message)
				g.requests(1)
				g.Turns(2)
				g.wantSearches(1)
			})
		}
	}
}

func TestASearchPaidForBeforeAnErrorIsKeptOnResuming(t *testing.T) {
	t.Parallel()
	for _, p := range bothAgents {
		eachStream(t, p.agent, func(t *testing.T, h headers) {
			g, a := p.start(t, h, gt.Options{})
			g.Script(turn(modelsim.Reasoning("I need the figures."), search()), modelsim.Fails(http.StatusServiceUnavailable, "Down."), says(answer))
			a.ask(question).wantFailure(t, "Down.")
			a.resume("Go on.").wantAnswer(t, answer)
			if results := g.Turns(3)[2].Results(); len(results) != 1 {
				t.Fatalf("the model received %d results, want the search's", len(results))
			}
			wantContains(t, "the result", g.Turn(2).Results()[0].Text, card)
			g.wantNothingOfOurs()
			g.wantBill(1, 2*turnCost)
		})
	}
}

func TestAPassingErrorBeforeAnySearchIsRetried(t *testing.T) {
	t.Parallel()
	for _, p := range bothAgents {
		subtest(t, p.agent, func(t *testing.T) {
			g, a := p.start(t, liveTako, gt.Options{})
			g.Script(modelsim.Fails(http.StatusServiceUnavailable, "Down."), turn(search()), says(answer))
			a.ask(question).wantAnswer(t, answer)
			g.requests(2)
			g.wantBill(1, 2*turnCost)
		})
	}
}

func TestRunningOutOfCreditIsNotRetried(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name  string
		org   gt.Org
		turns int
	}{
		{"before the first turn", gt.Org{Credit: "0"}, 0},
		// The first turn leaves $0.005, which is too little for its search.
		{"before a search", gt.Org{Credit: "1.005"}, 1},
		{"at the monthly cap", gt.Org{MonthlyCap: "1.005"}, 1},
	} {
		for _, p := range bothAgents {
			subtest(t, p.agent+"/"+tt.name, func(t *testing.T) {
				g, a := p.start(t, withTako, gt.Options{Org: tt.org})
				g.Script(turn(search()).Using(modelsim.Usage{Input: 100_000, Output: 180_000}))
				// Codex has its own words for this error.
				a.ask(question).wantFailure(t, map[string]string{"claude": "operator", "codex": "Quota exceeded"}[p.agent])
				g.requests(1)
				g.Turns(tt.turns)
				g.wantSearches(0)
			})
		}
	}
}

// Claude Code repeats any 400, and Codex any 503, whatever the gateway says.
// Those requests are refused before a model or a vendor is reached.
func TestAWrongSetUpCostsNothing(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		name, config, message string
		turns                 []modelsim.Step
		claude, codex         int // the requests that each sends
	}{
		{"tool not enabled", "vendors: {tako: null}", "not enabled on this gateway", nil, 6, 1},
		{"tool not configured", `vendors: {tako: {api_key: ""}}`, "not configured", nil, 1, 30},
		{"operator's key refused", "", "operator's API key", []modelsim.Step{modelsim.Fails(http.StatusUnauthorized, "No.")}, 1, 1},
	} {
		for _, p := range bothAgents {
			subtest(t, p.agent+"/"+tt.name, func(t *testing.T) {
				g, a := p.start(t, withTako, gt.Options{Config: tt.config})
				g.Script(tt.turns...)
				a.ask(question).wantFailure(t, tt.message)
				g.wantBill(0, 0)
				g.Turns(len(tt.turns))
				g.requests(map[string]int{"claude": tt.claude, "codex": tt.codex}[p.agent])
			})
		}
	}
}
