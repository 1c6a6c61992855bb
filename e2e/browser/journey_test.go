package browser

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/prereq"
)

// openDemo starts "serve --demo" and follows the link that it prints.
func openDemo(t *testing.T) *tab {
	p := newTab(t)
	server, _ := gatewaytest.NewShell(t).Serve("--demo")
	p.open(server.Stdout.Await(t, `(http\S+/login\?\S+)\s`)[1])
	p.sees("h1", "Organizations")
	return p
}

func TestFirstVisit(t *testing.T) {
	p := openDemo(t)
	p.follow(".opens")

	p.menu("keys")
	p.fill("input[name=name]", "laptop")
	p.follow("main .primary")
	key := p.source("#new-key code")
	run(p, "reloading", chromedp.Reload())
	if keys := p.count("tbody tr"); keys != 2 || p.count("#new-key") != 0 {
		t.Errorf("after a reload there are %d keys, want the demo's and this one, no longer shown", keys)
	}

	p.menu("billing")
	p.fill("input[name=amount]", "25")
	p.follow("#add-credit button")
	p.sees("#balance", "$125.00")

	p.menu("playground")
	p.turnOnTako()
	p.press(kb.Escape)
	p.fill("#prompt", "How did US CPI inflation change this year?"+kb.Enter)
	p.sees(".receipt", "tokens in", "1 Tako search ($0.007)")
	p.sees(".chart-cards", "US CPI inflation", "Simulated data", "Data to 20")
	if charts, tables := p.count(".chart-card iframe"), p.count(".prose table"); charts != 3 || tables == 0 {
		t.Errorf("the reply has %d charts and %d tables", charts, tables)
	}
	p.click(".receipt summary")
	p.sees(".waterfall", "Turn 1", "Tako search How did US CPI inflation change this year? · 6 results", "$0.007 Turn 2")
	cost := p.source(".receipt summary b")
	request := eval[string](p, `document.querySelector(".receipt a").pathname`)

	p.click("#show-code")
	p.click("#code-curl button")
	p.sees("#code-curl button", "Copied")
	curl := p.source("#code-curl code")
	p.press(kb.Escape)

	p.menu("requests")
	p.sees("tbody tr", "demo Playground OK 1", cost)
	p.follow(`a[href="` + request + `"]`)
	p.sees("main", "Turn 1", "Tako search", "Turn 2", cost)
	p.click(".logged summary")
	p.sees(".logged[open]", "How did US CPI inflation change this year?")

	prereq.Program(t, "curl")
	if answer := runCopied(t, key, prereq.Program(t, "sh"), "-c", curl); !strings.Contains(answer, `"tako_search_requests":1`) {
		t.Errorf("the copied curl printed %s", answer)
	}
	p.menu("usage")
	p.sees("main", "tako:search 2 calls $0.014", "laptop 3 attempts")
}

func runCopied(t *testing.T, key, name string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), name, args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "TM_API_KEY=" + key, "PYTHONUTF8=1"}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", name, err, output)
	}
	return string(output)
}

func TestCopiedCodeSendsTheSameRequest(t *testing.T) {
	const awkward = "It's \"$HOME\" `date` ${x} \\n \\ é 📈\nsecond line: how did US CPI inflation change?"
	p, gateway := openPlayground(t)
	p.turnOnTako()
	p.set("#tool-choice", "tako:search")
	p.set("#system", "Don't guess.")
	p.set("#temperature", "0.5")
	p.send(awkward)
	p.sees(".receipt", "1 Tako search")
	p.click("#show-code")

	save := func(t *testing.T, dir, name, language string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(p.source("#code-"+language+" code")), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	check := func(t *testing.T, prints, name string, args ...string) {
		before := len(gateway.Model.Requests())
		if output := runCopied(t, gateway.Key, name, args...); !strings.Contains(output, prints) {
			t.Errorf("it printed %s", output)
		}
		sent := gateway.Turn(before)
		if sent.Messages[0].Text != awkward || sent.System != "Don't guess." || sent.Choice != "tako_search" || sent.Get("temperature").Float() != 0.5 {
			t.Errorf("the model got %s", sent.Body)
		}
	}

	t.Run("curl", func(t *testing.T) {
		prereq.Program(t, "curl")
		check(t, `"cards":[{`, prereq.Program(t, "sh"), save(t, t.TempDir(), "request.sh", "curl"))
	})
	t.Run("Python", func(t *testing.T) {
		check(t, "Card: US CPI inflation", prereq.Python(t), save(t, t.TempDir(), "request.py", "python"))
	})
	t.Run("TypeScript", func(t *testing.T) {
		node, dir := prereq.Program(t, "node"), t.TempDir()
		modules, _ := filepath.Abs("node_modules")
		if _, err := os.Stat(modules); err != nil {
			prereq.Missing(t, "run npm ci in e2e/browser")
		}
		if err := os.Symlink(modules, filepath.Join(dir, "node_modules")); err != nil {
			t.Fatal(err)
		}
		source := save(t, dir, "request.ts", "typescript")
		runCopied(t, "", node, filepath.Join(modules, "typescript/bin/tsc"), "--strict", "--skipLibCheck", "--module", "nodenext", source)
		check(t, "Card: US CPI inflation", node, filepath.Join(dir, "request.js"))
	})
}

func TestEveryPageFitsAPhone(t *testing.T) {
	p := openDemo(t)
	run(p, "narrowing", chromedp.EmulateViewport(360, 740))
	fits := func() {
		t.Helper()
		if over := eval[int](p, `document.documentElement.scrollWidth - innerWidth`); over > 0 {
			t.Errorf("%s is %d pixels too wide", eval[string](p, "location.pathname"), over)
		}
		p.sees(".simulated", "simulated")
	}
	fits()
	p.follow(".opens")
	p.click("[data-suggestion]")
	p.click("#send")
	p.sees(".receipt", "1 Tako search")
	fits()
	for _, page := range eval[[]string](p, `[...document.querySelectorAll("nav a, .receipt a")].map(a => a.href)`) {
		p.open(page)
		fits()
	}
}
