package connect_test

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/connect"
)

func TestAShellReadsNamesAsText(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("no POSIX shell")
	}
	s := connect.Settings{URL: "http://[::1]:8080", Model: "it's \"$HOME\" `pwd` \\ é", Tools: []string{"web:fetch", "web:search"}}
	run := func(script string) string {
		out, err := exec.Command("sh", "-c", "TM_API_KEY=key\n"+script).Output()
		if err != nil {
			t.Fatalf("%v in\n%s", err, script)
		}
		return string(out)
	}

	got := run(connect.ClaudeShell(s) + `printf '%s|' "$ANTHROPIC_AUTH_TOKEN" "$ANTHROPIC_MODEL" "$ANTHROPIC_CUSTOM_HEADERS"`)
	if want := "key|" + s.Model + "|x-tm-tools: web:fetch,web:search\nx-tm-stream: live|"; got != want {
		t.Errorf("the variables are %q, want %q", got, want)
	}

	args := strings.Split(run(`curl() { printf '%s\n' "$@"; }; `+connect.Curl(s, "")), "\n")
	var body struct {
		Model string
		Tools []struct{ Type string }
	}
	if err := json.Unmarshal([]byte(args[6]), &body); err != nil {
		t.Fatal(err)
	}
	if args[0] != s.URL+"/v1/chat/completions" || args[2] != "Authorization: Bearer key" || body.Model != s.Model || body.Tools[0].Type != "web:search" {
		t.Errorf("curl got %q", args)
	}
}
