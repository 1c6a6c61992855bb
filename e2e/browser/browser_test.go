// Package browser drives the built binary's console in headless Chromium.
package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/toolgate/toolgate/internal/prereq"
)

// patience is long because a loaded machine is slow, not because anything waits for it.
const patience = 60 * time.Second

// tab is a page in a new browser. A script's exception or a breach of the
// content security policy fails the test.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func newTab(t *testing.T) *tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(prereq.Program(t, "chromium")), chromedp.WindowSize(1280, 1000), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting Chromium: %v", err)
	}

	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the page reported: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		<-read
	})
	return &tab{t, ctx}
}

func run[T any](p *tab, what string, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatalf("%s: %v", what, err)
	}
	return result
}

func eval[T any](p *tab, format string, args ...any) T {
	p.t.Helper()
	script := fmt.Sprintf(format, args...)
	return run(p, script, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

func (p *tab) open(url string) {
	p.t.Helper()
	run(p, "opening "+url, chromedp.Navigate(url))
}

func (p *tab) click(selector string) {
	p.t.Helper()
	run(p, "clicking "+selector, chromedp.Click(chromedp.CSS(selector), chromedp.NodeReady))
}

// follow clicks something that loads a page, and waits for that page.
func (p *tab) follow(selector string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	defer cancel()
	if _, err := chromedp.RunResponse(ctx, chromedp.Click(chromedp.CSS(selector))); err != nil {
		p.t.Fatalf("following %s: %v", selector, err)
	}
}

func (p *tab) menu(page string) {
	p.t.Helper()
	p.follow(`nav a[href$="/` + page + `"]`)
}

// fill replaces a field's text, key by key.
func (p *tab) fill(selector, text string) {
	p.t.Helper()
	eval[bool](p, `document.querySelector(%q).value = "", true`, selector)
	run(p, "typing in "+selector, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// set gives a field a value at once, as pasting or choosing does.
func (p *tab) set(selector, value string) {
	p.t.Helper()
	eval[bool](p, `{ const field = document.querySelector(%q); field.value = %q; field.dispatchEvent(new Event("change", {bubbles: true})) }`, selector, value)
}

func (p *tab) press(keys string) {
	p.t.Helper()
	run(p, "pressing keys", chromedp.KeyEvent(keys))
}

func (p *tab) count(selector string) int {
	p.t.Helper()
	return eval[int](p, `document.querySelectorAll(%q).length`, selector)
}

// source is an element's text as it would be copied.
func (p *tab) source(selector string) string {
	p.t.Helper()
	return eval[string](p, `document.querySelector(%q).textContent`, selector)
}

// sees waits until the last element that matches shows every phrase.
func (p *tab) sees(selector string, phrases ...string) {
	p.t.Helper()
	deadline := time.Now().Add(patience)
	for _, phrase := range phrases {
		for {
			shown := eval[string](p, `[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).at(-1)?.innerText.replace(/\s+/g, " ") ?? ""`, selector)
			if strings.Contains(shown, phrase) {
				break
			}
			if time.Now().After(deadline) {
				p.t.Fatalf("%s shows %q, want %q in it. The page:\n%s", selector, shown, phrase, eval[string](p, "document.body.innerText"))
			}
			time.Sleep(25 * time.Millisecond)
		}
	}
}

const (
	takoSwitch = `[data-tool="tako:search"] [role=switch]`
	lastReply  = ".reply:last-child"
)

// turnOnTako leaves Parameters open.
func (p *tab) turnOnTako() {
	p.t.Helper()
	p.click("#parameters summary")
	p.click(takoSwitch)
}

func (p *tab) send(message string) {
	p.t.Helper()
	p.sees("#send", "Send") // not Stop
	p.set("#prompt", message)
	p.click("#send")
}
