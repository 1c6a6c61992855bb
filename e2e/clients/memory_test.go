package clients

import (
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// worksInRounds is a model that searches whenever it sees no search result, and
// otherwise calls own until it has done so rounds times.
func worksInRounds(own modelsim.Part, ownName string, rounds int) func(*modelsim.Request) modelsim.Step {
	return func(r *modelsim.Request) modelsim.Step {
		switch {
		case !slices.ContainsFunc(r.Results(), func(r modelsim.ToolResult) bool { return strings.Contains(r.Text, card) }):
			return turn(search())
		case len(slices.DeleteFunc(r.Calls(), func(c modelsim.ToolCall) bool { return c.Name != ownName })) < rounds:
			return turn(own)
		}
		return says(answer)
	}
}

func TestCodexSearchesOnceInATaskOfSeveralRequests(t *testing.T) {
	t.Parallel()
	const rounds, requests = 3, 5 // the rounds, the answer, and one more question
	for _, tt := range []struct {
		name string
		pairing
		hide     string
		searches int
	}{
		{"on GPT", codexOnGPT, "", 1},
		{"on GLM", codexOnGLM, "", 1},
		{"and every time if it asks for no sealed item", codexOnGPT, `"reasoning.encrypted_content"`, requests},
	} {
		subtest(t, tt.name, func(t *testing.T) {
			g, a := tt.start(t, withTako, gt.Options{})
			g.hide(tt.hide)
			own, ownName, _ := a.ownCall()
			g.Model.Handle(worksInRounds(own, ownName, rounds))
			a.ask(question).wantAnswer(t, answer)
			g.restart()
			a.resume("Say that again.").wantAnswer(t, answer)

			if last := g.requests(requests)[requests-1]; strings.Contains(last, card) {
				t.Error("Codex holds the search result in the clear")
			}
			g.wantNothingOfOurs()
			g.wantBill(tt.searches, money.Nanos(requests+tt.searches)*turnCost)
		})
	}
}

func TestCodexUnderAnotherAccountCannotUseASealedResult(t *testing.T) {
	t.Parallel()
	g, a := codexOnGPT.start(t, withTako, gt.Options{})
	g.Script(turn(search()), says(answer), says("No."))
	a.ask(question).wantAnswer(t, answer)
	a.(*codex).set("TM_API_KEY=" + g.NewOrg(gt.Org{Name: "other"}).Key)
	a.resume("Any source?").wantAnswer(t, "No.")

	wantContains(t, "Codex's history", g.requests(2)[1], `"tm1.`)
	wantHistory(t, g.Turns(3)[2], "user: "+question, "assistant: "+answer, "user: Any source?")
	g.wantNothingOfOurs()
}

func TestAConversationGoesOnWithoutTheHeadersOrOnAnotherModel(t *testing.T) {
	t.Parallel()
	searched := []string{"user: " + question, "call: tako_search", "result: " + card, "assistant: " + answer, "user: Any source?"}
	unsearched := slices.Delete(slices.Clone(searched), 1, 3)
	for _, tt := range []struct {
		name string
		pairing
		then    headers
		model   string
		history []string
	}{
		{"claude without the headers", claudeOnClaude, headers{}, claudeOnClaude.model, unsearched},
		{"codex without the headers", codexOnGPT, headers{}, currentGPT, unsearched},
		{"claude from GLM to Claude", claudeOnGLM, liveTako, "claude-fable-5-1", searched},
		{"codex from Claude to GPT", codexOnClaude, liveTako, currentGPT, searched},
	} {
		subtest(t, tt.name, func(t *testing.T) {
			g, a := tt.start(t, liveTako, gt.Options{})
			g.Script(turn(modelsim.Reasoning("I need the figures."), search()), turn(modelsim.Reasoning("That will do."), modelsim.Text(answer)), says("No."))
			a.ask(question).wantAnswer(t, answer)
			g.model = tt.model
			a.pointAt(g, tt.then)
			a.resume("Any source?").wantAnswer(t, "No.")

			last := g.Turns(3)[2]
			wantEqual(t, "the model", last.Model, tt.model)
			wantHistory(t, last, tt.history...)
			g.wantNothingOfOurs()
		})
	}
}
