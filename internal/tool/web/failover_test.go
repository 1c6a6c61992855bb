package web_test

import (
	"net/http"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// The page is on loopback, so the built-in reader always refuses it.
func TestFetchFailsOverAndBillsOnlyTheBackendThatAnswered(t *testing.T) {
	for _, tt := range []struct {
		name, backends   string
		parallel         vendorsim.Reply
		attempts, result string
		billed           int64
	}{
		{"the second answers", "[builtin, parallel]", vendorsim.Reply{},
			`[["builtin","failed",0],["parallel","ok",0.001]]`, "This page is simulated", 1},
		{"the first answers", "[parallel, builtin]", vendorsim.Reply{},
			`[["parallel","ok",0.001]]`, "This page is simulated", 1},
		{"neither answers", "[parallel, builtin]", vendorsim.Reply{Status: http.StatusInternalServerError},
			`[["parallel","failed",0],["builtin","failed",0]]`, "not on the public internet", 0},
	} {
		t.Run(tt.name, func(t *testing.T) {
			private := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the gateway fetched a private page") })
			gw := gt.Start(t, gt.Options{
				Config:    "tools: {web_fetch: {backends: " + tt.backends + "}}",
				Upstreams: map[string]http.Handler{"page": private},
			})
			gw.Parallel.Script(tt.parallel)
			gw.Script(modelsim.Calls("web_fetch", `{"url":"`+gw.Upstream+`/page"}`), modelsim.Says("Done."))
			answer := gw.Ask(gt.Request{ServerTools: []string{"web:fetch"}})

			if got := gw.Generation(answer.ID).Get("attempts.#.[provider,status,cost]").Raw; got != tt.attempts {
				t.Errorf("the attempts are %s, want %s", got, tt.attempts)
			}
			if got := gw.Turn(1).Results()[0].Text; !strings.Contains(got, tt.result) {
				t.Errorf("the model saw %s, want %q in it", got, tt.result)
			}
			if got := answer.Usage.Requests("web_fetch"); got != tt.billed {
				t.Errorf("%d fetches were counted, want %d", got, tt.billed)
			}
		})
	}
}
