package clients

import (
	"os"
	"path/filepath"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

// command is harmless, but Claude Code cannot tell that without a verdict.
var command = modelsim.Call("Bash", `{"command":"awk 'BEGIN { print 6 * 7 > \"product\" }'"}`)

func (c *claude) wantCommandRan(ran bool) {
	c.t.Helper()
	_, err := os.Stat(filepath.Join(c.work, "product"))
	wantEqual(c.t, "the command ran", err == nil, ran)
}

var autoMode = []string{"--permission-mode", "auto"}

func TestAutoModeGetsAnthropicsVerdicts(t *testing.T) {
	t.Parallel()
	eachStream(t, "after a search", func(t *testing.T, h headers) {
		g, a := claudeOnClaude.start(t, h, gt.Options{})
		g.Script(turn(search()), turn(command), says(answer))
		a.ask(question, autoMode...).wantAnswer(t, answer)

		a.(*claude).wantCommandRan(true)
		for _, r := range g.Turns(3) {
			wantEqual(t, "the safeguard", r.Get("safeguards.0.type").Str, "dangerous_tool_use")
			wantContains(t, "anthropic-beta", r.Header.Get("Anthropic-Beta"), "dangerous-tool-use")
		}
		g.wantBill(1, 3*turnCost)
	})
}

func TestAutoModeGetsNoInventedVerdictFromAnotherProvider(t *testing.T) {
	t.Parallel()
	g, a := pairing{"claude", claudeOnClaude.model, toGLM}.start(t, liveTako, gt.Options{})
	g.Script(turn(command), says(answer))
	a.ask(question, autoMode...)

	a.(*claude).wantCommandRan(false)
	wantContains(t, "Claude Code's request", g.requests(2)[0], `"safeguards"`)
	wantEqual(t, "safeguards reached the provider", g.Turn(0).Get("safeguards").Exists(), false)
}

func TestAutoModeAsksTheModelItselfWithPrintedSettings(t *testing.T) {
	t.Parallel()
	c := newClaude(t)
	g := start(t, claudeOnGLM.model, toGLM, gt.Options{})
	c.connectTo(g, "--model", g.model)
	g.Script(turn(command), says("<block>no</block>"), says(answer))
	c.ask(question, autoMode...).wantAnswer(t, answer)

	c.wantCommandRan(true)
	check := g.Turns(3)[1]
	wantEqual(t, "the model that checks", check.Model, g.model)
	wantEqual(t, "the check names the command", mentions(check, "6 * 7"), true)
	g.wantBill(0, 3*turnCost)
}
