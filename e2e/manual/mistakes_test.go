package manual

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	gt "github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/prereq"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

const providerKey = "sk-ant-api03-made-up"

func provider(t *testing.T) (url string) {
	server := httptest.NewServer(modelsim.New(modelsim.Options{APIKey: providerKey}))
	t.Cleanup(server.Close)
	return server.URL
}

func hello(model string) string {
	return fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":"Hello"}]}`, model)
}

func has(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestAFirstStartWorksHoweverTheVariablesAreWritten(t *testing.T) {
	t.Parallel()
	prereq.Programs(t, "bash", "curl")
	url := provider(t)
	for _, tt := range []struct{ maker, key, suffix string }{
		{"ANTHROPIC", providerKey + "\n", ""},
		{"ANTHROPIC", `"` + providerKey + "\"\r", "/v1/"},
		{"OPENAI", "Bearer " + providerKey, "/"},
		{"OPENAI", " " + providerKey, "/v1/chat/completions"},
	} {
		sh := gt.NewShell(t)
		sh.Env = append(sh.Env, tt.maker+"_API_KEY="+tt.key, tt.maker+"_BASE_URL="+url+tt.suffix)
		if listed := sh.MustRun("check"); !strings.Contains(listed, url+"/v1 ") {
			t.Fatalf("the key would not go to the simulator:\n%s", listed)
		}
		server, _ := sh.Serve()
		printedKey(t, server)
		has(t, bash(t, sh, server.Stdout.Await(t, `curl .*\n`)[0]), `"finish_reason":"stop"`, `"cost":0.00`)
	}
}

func TestAFirstStartWithAFileSavedOnWindowsSaysHowToGetAKey(t *testing.T) {
	t.Parallel()
	prereq.Programs(t, "bash")
	sh := gt.NewShell(t)
	write(t, sh, "my gateway.yaml", "\uFEFFdatabase: own.db\r\nproviders:\r\n  anthropic:\r\n    base_url: "+provider(t)+"/\r\n    api_key: "+providerKey+"\r\n")
	server, client := sh.Serve("--config", "my gateway.yaml")
	server.Stderr.Await(t, "login-link")
	var script string
	for _, line := range matches(`(?m)^  toolgate .*\n`, server.Stderr.String()) {
		script += line[0]
	}
	printed := bash(t, sh, script)
	has(t, printed, client.URL+"/login?token=")
	client.WithKey(matches(`tm_vk_\w+`, printed)[0][0]).Post("/v1/chat/completions", hello("claude-haiku-4-5")).OK()
}

func TestAShellThatIsSetUpOtherwiseIsTold(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ file, env, command, want string }{
		{file: "toolgate.yml", env: "OPENAI_API_KEY=k", command: "check", want: "rename it to toolgate.yaml"},
		{file: "toolgate.yaml.txt", command: "serve", want: "rename it to toolgate.yaml"},
		{file: ".env", command: "serve", want: ".env file is not read"},
		{command: "login-link", want: "add --config"},
		{command: "connect codex", want: "add --config"},
		{env: "OPENAI_API_KEY=k OPENAI_BASE_URL=http://localhost:8080/v1", command: "check", want: "OPENAI_BASE_URL: ignored"},
		{env: "ANTHROPIC_API_KEY=k ANTHROPIC_BASE_URL=http://127.0.0.1:9 ANTHROPIC_AUTH_TOKEN=tm_vk_1", command: "check", want: "ANTHROPIC_BASE_URL: ignored"},
		{env: "OPENAI_API_KEY=k OPENAI_BASE_URL=ftp://127.0.0.1", command: "check", want: "OPENAI_BASE_URL: is not an http"},
	} {
		sh := gt.NewShell(t)
		if sh.Env = append(sh.Env, strings.Fields(tt.env)...); tt.file != "" {
			write(t, sh, tt.file, "")
		}
		_, stderr, _ := sh.Run(strings.Fields(tt.command)...)
		has(t, stderr, tt.want)
	}
}

func TestRequestsWorkHoweverTheyAreTyped(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t)
	for _, path := range []string{"/chat/completions", "/v1/v1/chat/completions", "//v1/chat/completions", "/v1//chat/completions", "/v1/chat/completions/"} {
		gw.Post(path, hello("chat-model")).OK()
	}
	for _, header := range []string{"authorization: bearer ", "Authorization: Bearer   ", "Authorization: ", "x-api-key: "} {
		gw.WithKey("").Post("/v1/chat/completions", hello("chat-model"), header+gw.Key).OK()
	}
	gw.Post("/v1/chat/completions", "\uFEFF"+hello("chat-model")+"\r\n", "Content-Type: application/x-www-form-urlencoded").OK()
}

func TestANearMissSaysWhatToWrite(t *testing.T) {
	t.Parallel()
	gw := gt.Start(t)
	has(t, gw.Post("/api/v1/chat/completions", hello("chat-model")).Failure().Message, "POST /v1/chat/completions")
	has(t, gw.Send(gt.Request{Surface: gt.Chat, Fields: `{"tools":[{"type":"tako_search"}]}`}).Failure().Message, "tako:search")
}

// Each mistake is made, and each message that the page quotes must be among the results.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	t.Parallel()
	var said []string
	for _, file := range []string{"provders: {}", "providers:\n\tanthropic: {}", `database: "C:\Users\me\toolgate.db"`} {
		_, stderr, _ := withFile(t, file).Run("check")
		has(t, stderr, "toolgate.yaml, line ")
		said = append(said, stderr)
	}
	_, noProvider, _ := gt.NewShell(t).Run("serve")
	sh := withFile(t, "database: own.db")
	server, client := sh.Serve()
	_, busy, _ := sh.Run("serve", "--listen", client.URL)
	server.Stderr.Await(t, "org create")
	said = append(said, noProvider, busy, server.Stderr.String())

	closed := httptest.NewServer(nil)
	closed.Close()
	gw := gt.Start(t, gt.Options{Config: fmt.Sprintf(`
providers:
  wrong: {protocols: [chat], base_url: %q, api_key: another-key}
  down: {protocols: [chat], base_url: %q}
models:
  wrong: {routes: [wrong/m], price: {input: 1, output: 1}}
  down: {routes: [down/m], price: {input: 1, output: 1}}
vendors: {parallel: null, tako: {api_key: ""}}`, provider(t), closed.URL)})
	const chat = "/v1/chat/completions"
	for _, r := range []*gt.Response{
		gw.WithKey("").Post(chat, hello("chat-model")),
		gw.WithKey(providerKey).Post(chat, hello("chat-model")),
		gw.Post(chat, hello("chat-mode")),
		gw.Post("/v1/completions", hello("chat-model")),
		gw.Post(chat, "'{model:chat-model}'"),
		gw.Post(chat, hello("chat/unlisted")),
		gw.Post(chat, hello("chat-model"), "x-tm-tools: parallel:search"),
		gw.Post(chat, hello("chat-model"), "x-tm-tools: tako:search"),
		gw.NewUser("ann").Post(chat, hello("chat-model"), "x-tm-tools: tako:search"),
		gw.NewOrg(gt.Org{Name: "spent", Credit: "0"}).Post(chat, hello("chat-model")),
		gw.Post(chat, hello("wrong")),
		gw.Post(chat, hello("down")),
	} {
		said = append(said, fmt.Sprint(r.Status, " ", r.Body))
	}

	rows := matches("(?m)^\\| (?:(\\d+) \\| )?`(.+?)` \\|", read(t, "docs/troubleshooting.md"))
	if len(rows) != len(said) {
		t.Errorf("the page quotes %d messages, and %d mistakes were made", len(rows), len(said))
	}
	for _, row := range rows {
		if !slices.ContainsFunc(said, func(text string) bool { return strings.HasPrefix(text, row[1]) && strings.Contains(text, row[2]) }) {
			t.Errorf("nothing said %s %q", row[1], row[2])
		}
	}
}

func TestARealModelsNameInTheDemoPointsToItsOwn(t *testing.T) {
	server, client := gt.NewShell(t).Serve("--demo")
	failure := client.WithKey(server.Stdout.Await(t, `tm_vk_\w+`)[0]).Send(gt.Request{Surface: gt.Chat, Model: "claude-haiku-4-5"}).Failure()
	if failure.Code != "model_not_found" || !strings.Contains(failure.Message, `its one model is "demo"`) {
		t.Errorf("got %+v", failure)
	}
}
