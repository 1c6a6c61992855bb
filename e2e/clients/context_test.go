package clients

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// mentions reports whether text is anywhere in the conversation.
func mentions(r *modelsim.Request, text string) bool {
	return slices.ContainsFunc(r.Transcript(), func(line string) bool { return strings.Contains(line, text) })
}

func TestClaudeCodeCompactsWhenTheProviderSaysThePromptIsTooLong(t *testing.T) {
	t.Parallel()
	const long, digest, later = "Here is a very long report.", "The user asked about inflation.", "And food?"
	for _, tt := range []struct {
		name string
		pairing
		headers  headers
		searches int // before the prompt is too long
	}{
		{"from chat with no tools", claudeOnGLM, headers{}, 0},
		{"from chat", claudeOnGLM, withTako, 0},
		{"from Responses", claudeOnGPT, liveTako, 0},
		{"from Messages", claudeOnClaude, liveTako, 0},
		{"after a search", claudeOnGLM, liveTako, 1},
	} {
		subtest(t, tt.name, func(t *testing.T) {
			g, a := tt.start(t, tt.headers, gt.Options{})
			g.Script(says(long))
			g.Model.Handle(func(r *modelsim.Request) modelsim.Step {
				switch {
				case mentions(r, digest):
					return says(answer)
				case mentions(r, "<summary>"):
					return says("<summary>" + digest + "</summary>")
				case len(r.Results()) < tt.searches:
					return turn(search())
				}
				return modelsim.Overflows(210_000, 200_000)
			})
			a.ask(question).wantAnswer(t, long)
			a.resume(later).wantAnswer(t, answer)
			g.wantSearches(tt.searches)
			g.wantNothingOfOurs()
		})
	}
}

func TestCodexCompactsAtTheNextPromptAfterAnOverflow(t *testing.T) {
	t.Parallel()
	const digest = "The user asked about inflation."
	for name, h := range map[string]headers{"with tools": liveTako, "with no tools": {}} {
		subtest(t, name, func(t *testing.T) {
			g, a := pairing{"codex", currentGPT, toClaude}.start(t, h, gt.Options{})
			g.Script(says("Hello."), modelsim.Overflows(210_000, 200_000), says(digest), says(answer))
			a.ask("Hello.").wantAnswer(t, "Hello.")
			a.resume(question).wantFailure(t, "context window")
			a.resume("Go on.").wantAnswer(t, answer)
			wantEqual(t, "the last turn holds the summary", mentions(g.Turns(4)[3], digest), true)
		})
	}
}

// Each turn reads the whole context again, so the sum of a request's turns can
// pass the model's window when the context is far from it.
func TestAnAgentCompactsByTheLastTurnAndNotByTheSum(t *testing.T) {
	t.Parallel()
	const turns = 5
	for _, tt := range []struct {
		pairing
		each, last int64 // tokens
		compacts   bool
	}{
		{claudeOnClaude, 300_000, 300_000, false},
		{claudeOnClaude, 300_000, turns * 300_000, true},
		{codexOnGPT, 90_000, 90_000, false},
		{codexOnGPT, 90_000, turns * 90_000, true},
	} {
		subtest(t, fmt.Sprint(tt.agent, "_at_", tt.last), func(t *testing.T) {
			g, a := tt.start(t, withTako, gt.Options{})
			own, _, _ := a.ownCall()
			g.Script(says("Hello."))
			g.Script(slices.Repeat([]modelsim.Step{turn(search()).Using(modelsim.Usage{Input: tt.each, Output: 200})}, turns-1)...)
			g.Script(turn(own).Using(modelsim.Usage{Input: tt.last, Output: 200}))
			g.Model.Handle(func(*modelsim.Request) modelsim.Step { return says(answer) })
			a.ask("Hello.").wantAnswer(t, "Hello.")
			a.resume(question).wantAnswer(t, answer)
			wantEqual(t, "the agent asked for a summary as well", len(g.Model.Requests()) > turns+2, tt.compacts)
		})
	}
}
