package manual

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/prereq"
)

// example says how to treat the shell block that contains its text. Every sh and console block needs one.
type example struct {
	page, text string
	prints     []string // patterns of an sh block's output; a console block shows its own
	noDemo     bool     // its commands get no file, and made-up keys that they never send
	before     string
	after      string // shows what a silent block did
	notRun     string // why
}

var examples = []example{
	{page: "README.md", text: "serve --demo", noDemo: true, prints: []string{`export TM_API_KEY=tm_vk_`, `/login\?token=`, `curl http`}},
	{page: "README.md", text: "tako:search", prints: []string{`"tako":\{"cards":\[\{`, `"cost":0\.00`}},
	{page: "README.md", text: "toolgate serve\n", noDemo: true, before: "unset OPENAI_API_KEY",
		prints: []string{`providers +anthropic\n +tools +tako:search\n`, `export TM_API_KEY=tm_vk_`, `curl .*claude-haiku-4-5`}},
	{page: "docs/billing.md", text: "org create", prints: []string{`tm_vk_\w+\n`, `acme +\$50 +\$0 +\$200 +on`}},
	{page: "docs/billing.md", text: "/v1/generation", prints: []string{`"total_cost":0\.00`, `"model":"tako:search","status":"ok"`}},
	{page: "docs/billing.md", text: "/v1/usage", prints: []string{`"balance_usd":99\.99`, `"data":\[\{.*"request_id"`}},
	{page: "docs/billing.md", text: "/v1/key", prints: []string{`"account":"demo"`, `"prefix":"tm_vk_`}},
	{page: "docs/billing.md", text: "/admin/v1/orgs/acme/credits"},
	{page: "docs/coding-agents.md", text: "connect claude", noDemo: true},
	{page: "docs/coding-agents.md", text: "connect codex", noDemo: true},
	{page: "docs/differences.md", text: "plugins", prints: []string{`(?i)^x-tm-dropped-params: plugins\s*$`}},
	{page: "docs/install.md", text: "completion bash", after: "complete -p toolgate", prints: []string{`-F __start_toolgate toolgate`}},
	{page: "docs/production.md", text: "/readyz", prints: []string{`^ok\n$`}},
	{page: "docs/server-tools.md", text: `"tool_choice"`, prints: []string{`"cards":\[\{`, `"tako_search_requests":1`}},
	{page: "docs/server-tools.md", text: "/v1/messages", prints: []string{`"tako_search_tool_result"`, `"parallel_search_requests":\d`}},
	{page: "docs/server-tools.md", text: "x-tm-stream: live", prints: []string{`(?s)"web_search_call".*output_text\.delta.*event: response\.completed`}},

	{page: "README.md", text: "go test ./...", notRun: "it would run this test"},
	{page: "docs/coding-agents.md", text: "go test ./e2e/clients", notRun: "it is the test suite of e2e/clients"},
	{page: "docs/install.md", text: "go install", notRun: "e2e/install runs it"},
	{page: "docs/install.md", text: "sha256sum", notRun: "e2e/install runs it"},
	{page: "docs/install.md", text: "./cmd/release", notRun: "e2e/install runs it, for one target"},
	{page: "docs/install.md", text: "docker ", notRun: "it needs a Docker engine"},
	{page: "docs/install.md", text: "sudo ", notRun: "it changes the system"},
	{page: "docs/performance.md", text: "./bench", notRun: "it takes minutes; the tests of bench run it briefly"},
}

// prelude makes "toolgate serve" take a free port, and stop once it has printed its first request.
const prelude = `set -e -o pipefail
toolgate() {
  if [ "$1" != serve ]; then command toolgate "$@"; return; fi
  : > serve.log
  "$(type -P toolgate)" "$@" --listen 127.0.0.1:0 >> serve.log 2>&1 &
  until grep -q '^  curl ' serve.log || ! kill -0 $!; do sleep 0.1; done
  kill $!; cat serve.log; wait $!
}
`

var (
	asBuilt   = strings.NewReplacer("go run ./cmd/toolgate", "toolgate", "TOOLGATE_URL=http://127.0.0.1:8080", "TOOLGATE_URL")
	timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	serialID  = regexp.MustCompile(`"id":\d+`)
)

// Each page's examples run in order, against a demo of its own.
func TestShellExamples(t *testing.T) {
	prereq.Programs(t, "bash", "curl")
	for _, p := range pages(t) {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			var demo []string
			unused := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return e.page != p.name })
			for _, b := range p.blocks {
				if b.language != "sh" && b.language != "console" {
					continue
				}
				i := slices.IndexFunc(examples, func(e example) bool { return e.page == p.name && strings.Contains(b.text, e.text) })
				if i < 0 {
					t.Errorf("add a row to examples for:\n%s", b.text)
					continue
				}
				e, sh := examples[i], gt.NewShell(t)
				unused = slices.DeleteFunc(unused, func(other example) bool { return other.text == e.text })
				switch {
				case e.notRun != "":
					continue
				case e.noDemo:
					sh.Env = append(sh.Env, "ANTHROPIC_API_KEY=made-up", "OPENAI_API_KEY=made-up", "TAKO_API_KEY=made-up")
				default:
					if demo == nil {
						demo = startDemo(t)
					}
					sh.Env = append(sh.Env, demo...)
				}
				e.check(t, sh, b)
			}
			for _, e := range unused {
				t.Errorf("no block has %q", e.text)
			}
		})
	}
}

// startDemo gives the variables that reach it.
func startDemo(t *testing.T) []string {
	sh := gt.NewShell(t)
	sh.Env = append(sh.Env, "TOOLGATE_ADMIN_TOKEN="+adminToken, "TMPDIR="+sh.Dir)
	server, client := sh.Serve("--demo")
	key := printedKey(t, server)
	file := server.Stderr.Await(t, `--config (.+)\n`)[1]
	return []string{"TOOLGATE_URL=" + client.URL, "TM_API_KEY=" + key, "TOOLGATE_CONFIG=" + file, "TOOLGATE_ADMIN_TOKEN=" + adminToken}
}

func printedKey(t *testing.T, server *gt.Command) string {
	t.Helper()
	return server.Stdout.Await(t, `TM_API_KEY=(\w+)\n`)[1]
}

func (e example) check(t *testing.T, sh *gt.Shell, b block) {
	t.Helper()
	if b.language == "console" {
		m := matches(`(?s)^\$ (.*?[^\\])\n(.*)`, b.text)[0]
		steady := func(s string) string { return serialID.ReplaceAllString(timestamp.ReplaceAllString(s, "TIME"), "ID") }
		if got := bash(t, sh, m[1]); steady(got) != steady(m[2]) {
			t.Errorf("%s printed\n%s\nbut the page shows\n%s", m[1], got, m[2])
		}
		return
	}
	got := bash(t, sh, e.before+"\n"+asBuilt.Replace(b.text)+e.after)
	if e.prints == nil {
		t.Errorf("nothing is expected of:\n%s", b.text)
	}
	for _, pattern := range e.prints {
		if matches(pattern, got) == nil {
			t.Errorf("%s\nprinted nothing like %s:\n%s", b.text, pattern, got)
		}
	}
}

// bash runs a script with the built binary on its PATH, and gives its standard output.
func bash(t *testing.T, sh *gt.Shell, script string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "bash", "-c", prelude+script)
	cmd.Dir, cmd.Stderr = sh.Dir, &stderr
	cmd.Env = append(slices.Clone(sh.Env), "PATH="+filepath.Dir(gt.Binary(t))+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("%s\n%v: %s%s", script, err, out, &stderr)
	}
	return string(out)
}

func TestConfigurationExamples(t *testing.T) {
	t.Parallel()
	files := []string{read(t, "deploy/toolgate.yaml"), read(t, "deploy/cluster.yaml")}
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			switch b.language {
			case "yaml":
				files = append(files, b.text)
			case "json":
				if !json.Valid([]byte(b.text)) {
					t.Errorf("%s: not JSON:\n%s", p.name, b.text)
				}
			case "sh", "console", "text":
			default:
				t.Errorf("%s: no test reads a block marked %q", p.name, b.language)
			}
		}
	}
	for _, file := range files {
		sh := withFile(t, file)
		for _, variable := range matches(`\$\{(\w+)\}`, file) {
			sh.Env = append(sh.Env, variable[1]+"=a-made-up-value-for-tests")
		}
		stdout, stderr, _ := sh.Run("check")
		if !strings.HasSuffix(stdout, "ok: toolgate.yaml is valid\n") || strings.Contains(stderr, ", line ") {
			t.Errorf("%s\n%s%s", file, stdout, stderr)
		}
	}
}

func withFile(t *testing.T, configuration string) *gt.Shell {
	t.Helper()
	sh := gt.NewShell(t)
	write(t, sh, "toolgate.yaml", configuration)
	return sh
}

func write(t *testing.T, sh *gt.Shell, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(sh.Dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}
