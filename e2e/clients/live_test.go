package clients

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

var streamJSON = []string{"--output-format", "stream-json", "--verbose"}

// shownTexts lists the text blocks in Claude Code's stream-json.
func shownTexts(o outcome) []string {
	var texts []string
	for _, text := range gjson.Get(o.stdout, `..#(type=="assistant")#.message.content.#(type=="text")#.text|@flatten`).Array() {
		texts = append(texts, text.Str)
	}
	return texts
}

// In these tests Tako answers only once the agent has shown the search, so a
// line that came late would leave the search to time out.
func TestProgressIsShownWhileASearchRunsAndKeptFromTheModel(t *testing.T) {
	t.Parallel()
	const aside = "I will look it up."
	play := func(t *testing.T, p pairing, flags ...string) outcome {
		g, a := p.start(t, liveTako, gt.Options{})
		g.Tako.Script(vendorsim.Reply{Wait: a.shows(progress)})
		g.Script(turn(modelsim.Text(aside), search()), says(answer), says("No."))
		first := a.ask(question, flags...)
		a.resume("Anything else?").wantAnswer(t, "No.")

		wantContains(t, "the agent's history", g.requests(2)[1], progress)
		wantHistory(t, g.Turns(3)[2],
			"user: "+question, "assistant: "+aside, "call: tako_search", "result: "+card, "assistant: "+answer, "user: Anything else?")
		g.wantNothingOfOurs()
		g.wantBill(1, 3*turnCost)
		return first
	}
	subtest(t, "claude", func(t *testing.T) {
		got, want := shownTexts(play(t, claudeOnClaude, streamJSON...)), []string{aside, "⌕ " + progress, answer}
		if !slices.Equal(got, want) {
			t.Errorf("Claude Code showed %q, want %q", got, want)
		}
	})
	for _, p := range []pairing{codexOnGPT, codexOnGLM} {
		subtest(t, p.String(), func(t *testing.T) {
			first := play(t, p)
			first.wantAnswer(t, answer)
			wantContains(t, "standard error", first.stderr, aside, progress)
		})
	}
}

func TestTheDefaultStreamShowsOnlyTheAnswer(t *testing.T) {
	t.Parallel()
	g, a := claudeOnClaude.start(t, withTako, gt.Options{})
	g.Script(turn(modelsim.Text("I will look it up."), search()), says(answer))
	wantEqual(t, "what Claude Code showed", strings.Join(shownTexts(a.ask(question, streamJSON...)), "|"), answer)
}

func TestCodexWaitsThroughASearchLongerThanItsIdleLimit(t *testing.T) {
	t.Parallel()
	g, a := codexOnGPT.start(t, withTako, gt.Options{Config: "limits: {keep_alive: 200ms}"})
	g.Tako.Script(vendorsim.Reply{Delay: 5 * time.Second})
	g.Script(turn(search()), says(answer))
	a.ask(question, "-c", "model_providers.gateway.stream_idle_timeout_ms=4000").wantAnswer(t, answer)
	g.requests(1)
	g.wantBill(1, 2*turnCost)
}
