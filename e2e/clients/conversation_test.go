package clients

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

func TestAnAgentSearchesUsesItsOwnToolAnswersAndResumes(t *testing.T) {
	t.Parallel()
	for _, p := range []pairing{
		claudeOnClaude, claudeOnGLM, claudeOnGPT,
		codexOnGPT, {"codex", currentGPT, toGLM}, {"codex", currentGPT, toClaude},
		{"codex", "house-model", toGPT}, codexOnGLM, codexOnClaude,
	} {
		eachStream(t, p.String(), func(t *testing.T, h headers) {
			g, a := p.start(t, h, gt.Options{})
			converse(t, g, a)
			if first := g.requests(3)[0]; p.agent == "codex" {
				wantEqual(t, "Codex sent additional_tools", gjson.Get(first, "input.0.type").Str == "additional_tools", p.model == currentGPT)
			}
		})
	}
}

// Each of these refuses a history in which its reasoning has been lost or changed.
func TestAnAgentWorksOnModelsThatWantTheirReasoningBack(t *testing.T) {
	t.Parallel()
	for _, route := range []string{"messages/claude-fable-5-1", "chat/deepseek-flash", "chat/kimi-k3", "chat/gemini-3.8-flash"} {
		for _, name := range []string{"claude", "codex"} {
			p := pairing{name, path.Base(route), route}
			subtest(t, p.String(), func(t *testing.T) {
				g, a := p.start(t, liveTako, gt.Options{})
				converse(t, g, a)
			})
		}
	}
}

func TestAPictureThatAnAgentOpensReachesTheModel(t *testing.T) {
	t.Parallel()
	var picture bytes.Buffer
	must(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 32, 32))))
	for _, p := range []pairing{claudeOnGLM, claudeOnGPT, codexOnGLM, codexOnClaude} {
		subtest(t, p.String(), func(t *testing.T) {
			g, a := p.start(t, liveTako, gt.Options{})
			var flags []string
			switch a := a.(type) {
			case *claude:
				g.Script(turn(modelsim.Call("Read", fmt.Sprintf(`{"file_path":%q}`, a.put("chart.png", picture.String())))))
			case *codex:
				flags = []string{"--image=" + a.put("chart.png", picture.String())}
			}
			g.Script(turn(search()), says(answer))
			a.ask(question, flags...).wantAnswer(t, answer)

			turns := g.Model.Requests()
			images := turns[len(turns)-1].Images()
			wantEqual(t, "images in the last turn", len(images), 1)
			wantContains(t, "the image", strings.Join(images, " "), "data:image/png;base64,")
		})
	}
}

func TestCodexFallsBackFromWebSocketAtOnce(t *testing.T) {
	t.Parallel()
	g, a := codexOnGPT.start(t, withTako, gt.Options{})
	g.Script(turn(search()), says(answer))
	result := a.ask(question, "-c", "model_providers.gateway.supports_websockets=true")
	result.wantAnswer(t, answer)
	wantEqual(t, "upgrades refused", len(regexp.MustCompile(`status\W+426\b`).FindAllString(g.Log.String(), -1)), 1)
	wantEqual(t, "Codex tried again", strings.Contains(result.stderr, "Reconnecting"), false)
}

// converse plays a task and a later question, and checks both ends and the bill.
func converse(t *testing.T, g *gateway, a agent) {
	t.Helper()
	const later, laterAnswer = "And food?", "Food rose by 2.8% – a little more."
	own, ownName, ownResult := a.ownCall()
	g.Script(
		turn(modelsim.Reasoning("I need the figures."), search()),
		turn(modelsim.Reasoning("Now a check."), modelsim.Text("Let me check."), own),
		turn(modelsim.Reasoning("That will do."), modelsim.Text(answer)),
		says(laterAnswer),
	)
	a.ask(question).wantAnswer(t, answer)
	a.resume(later).wantAnswer(t, laterAnswer)

	history := []string{
		"user: " + question,
		"call: tako_search " + query, "result: " + card,
		"assistant: Let me check.", "call: " + ownName, "result: " + ownResult,
		"assistant: " + answer, "user: " + later,
	}
	turns := g.Turns(4)
	for i, lines := range []int{1, 3, 6, 8} {
		wantHistory(t, turns[i], history[:lines]...)
		if offered := turns[i].ToolNames(); !slices.Contains(offered, "tako_search") || !slices.Contains(offered, ownName) {
			t.Errorf("turn %d offered %q, want tako_search and %s among them", i, offered, ownName)
		}
	}
	if t.Failed() {
		return
	}
	wantEqual(t, "the search result after resuming", turns[3].Results()[0].Text, turns[1].Results()[0].Text)
	wantEqual(t, "thoughts sent back within the task", len(turns[2].Thoughts()), 2)
	g.wantNothingOfOurs()
	g.wantBill(1, 4*turnCost)
}
