package browser

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/toolgate/toolgate/internal/gatewaytest"
	"github.com/toolgate/toolgate/internal/sim/modelsim"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
)

// openPlayground signs a member in to a gateway whose model and vendors the test scripts.
func openPlayground(t *testing.T, options ...gatewaytest.Options) (*tab, *gatewaytest.Process) {
	p := newTab(t)
	gateway := gatewaytest.StartProcess(t, options...)
	link := gateway.Shell.MustRun("login-link", "--org", gateway.Org.Name, "--user", "tester")
	_, query, _ := strings.Cut(link, "?") // the command cannot know the port that the server was given
	p.open(gateway.URL + "/login?" + query)
	p.set("#model", "chat-model")
	return p, gateway
}

func search(query string) modelsim.Part {
	return modelsim.Call("tako_search", fmt.Sprintf(`{"query":%q}`, query))
}

func TestConversation(t *testing.T) {
	p, gateway := openPlayground(t)
	searching, writing := make(chan struct{}), make(chan struct{})
	gateway.Script(
		modelsim.Says("Hello."),
		modelsim.Says("I know that one."),
		modelsim.Answers(modelsim.Reasoning("Three series."), search("US CPI"), search("US unemployment"), search("Nvidia revenue")),
		modelsim.Answers(modelsim.Text("Prices **rose** "), modelsim.Gate(writing), modelsim.Text("again.")),
		modelsim.Says("Hello again."),
	)
	gateway.Tako.Script(vendorsim.Reply{Wait: searching})

	p.send("one")
	p.sees(lastReply, "Hello.", "in all")
	if tools := gateway.Turn(0).ToolNames(); len(tools) > 0 || strings.Contains(p.source(".receipt"), "Tako") {
		t.Errorf("with the switch off the model was offered %v", tools)
	}

	p.turnOnTako()
	p.send("two")
	p.sees(lastReply, "0 Tako searches ($0.00)")

	p.send("three")
	p.sees(lastReply, "Searching Tako…", "US CPI")
	close(searching)
	p.sees(lastReply+" strong", "rose") // while the model is still writing
	close(writing)
	p.sees(lastReply, "Reasoning", "Prices rose again.", "3 Tako searches ($0.021)")
	want := []string{"user: one", "assistant: Hello.", "user: two", "assistant: I know that one.", "user: three"}
	if got := gateway.Turn(2).Transcript(); !slices.Equal(got, want) {
		t.Errorf("the third request was %q", got)
	}

	p.click("#new-chat")
	p.send("four")
	p.sees(lastReply, "Hello again.")
	if fresh := gateway.Turn(4); len(fresh.Tools) > 0 || len(fresh.Messages) != 1 {
		t.Errorf("a new chat sent %s", fresh.Body)
	}
}

func TestParameters(t *testing.T) {
	p, gateway := openPlayground(t)
	const tako = `[data-tool="tako:search"] `
	p.turnOnTako()
	p.click(`[data-tool="parallel:search"] [role=switch]`)
	p.fill(tako+"[data-parameter=count] input", "6")
	p.send("US CPI")
	p.fill(tako+"[data-parameter=count] input", "2")
	p.click(tako + "[value=web]")
	p.click(tako + "[value=data]")
	p.send("US CPI")
	if p.count(".reply") > 0 {
		t.Fatal("a request went with six results a source, or with no source")
	}

	p.click(tako + "[value=data]")
	p.click(tako + "[value=instant]")
	p.set("#tool-choice", "tako:search")
	p.send("US CPI")
	p.sees(lastReply, "2 results", "1 Tako search ($0.007)", "0 Parallel searches ($0.00)")
	if turn := gateway.Turn(0); turn.Choice != "tako_search" || len(turn.Tools) != 2 {
		t.Errorf("the model got %s", turn.Body)
	}
	if body := gateway.Tako.Calls()[0].Body; !strings.Contains(body, `"instant"`) || strings.Contains(body, `"web"`) {
		t.Errorf("Tako got %s", body)
	}

	p.click("#parameters summary")
	p.click(`[data-tool="web:search"] [role=switch]`)
	p.fill(`[data-tool="web:search"] [data-parameter=blocked_domains] input`, "example.com,  example.org")
	p.set("#tool-choice", "web:search")
	p.click("#show-code")
	p.sees("#code-curl", `"blocked_domains": ["example.com", "example.org"]`)
	p.click("#code form button")
	p.send("US CPI")
	p.sees(lastReply, "1 web search ($0.001)")
}

func TestStop(t *testing.T) {
	p, gateway := openPlayground(t)
	gateway.Script(modelsim.Answers(search("US CPI")), modelsim.Answers(search("US unemployment")))
	gateway.Tako.Script(vendorsim.Reply{}, vendorsim.Reply{Hang: true})

	p.turnOnTako()
	p.send("Compare them")
	gatewaytest.Eventually(t, "the second search", func() bool { return gateway.Tako.Count() == 2 })
	p.sees(lastReply, "US unemployment", "Searching Tako…")
	p.click("#stop")
	p.sees(lastReply, "Stopped.", "1 Tako search ($0.007)")
	gatewaytest.Eventually(t, "the search's end", func() bool { return gateway.Tako.InFlight() == 0 })
	if draft := eval[string](p, `document.querySelector("#prompt").value`); draft != "Compare them" {
		t.Errorf("the composer holds %q, want the unanswered question", draft)
	}
}

func TestErrorsAreReadable(t *testing.T) {
	p, gateway := openPlayground(t, gatewaytest.Options{Org: gatewaytest.Org{Credit: "0.005"}})
	breaking := make(chan struct{})
	gateway.Script(
		modelsim.Fails(http.StatusBadRequest, "The prompt is <b>odd</b>."),
		modelsim.Answers(modelsim.Text("Half an "), modelsim.Gate(breaking), modelsim.Close()),
		modelsim.Says("Short").Stopping(modelsim.StopLength),
		modelsim.Answers(search("US CPI")),
	)
	p.set("#max_tokens", "100")
	p.send("one")
	p.sees(lastReply+" [role=alert]", "The prompt is <b>odd</b>.")
	p.send("two")
	p.sees(lastReply, "Half an")
	close(breaking)
	p.sees(lastReply+":has([role=alert])", "Half an", "before the answer was finished")
	p.send("three")
	p.sees(lastReply, "reached its token limit")

	p.turnOnTako()
	p.send("four")
	p.sees(lastReply, "Open Billing", "0 Tako searches")

	p.set("#model", "")
	p.fill("#other-model", "no-such-model")
	p.send("five")
	p.sees(lastReply+" [role=alert]", "no-such-model")

	gateway.Shell.MustRun("member", "remove", gateway.Org.Name, "tester")
	p.send("six")
	p.sees(lastReply+" [role=alert]", "You are signed out")
}

func TestHostileTextStaysText(t *testing.T) {
	var images atomic.Int64
	report := make(chan string, 1)
	pages := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasSuffix(r.URL.Path, "/embed"):
			fmt.Fprint(w, `<!doctype html><script>
				const reached = [() => parent.document.title, () => document.cookie, () => localStorage.length]
					.filter((reach) => { try { reach(); return true } catch { return false } });
				fetch("report?" + origin + "," + reached.length, {mode: "no-cors"});
			</script>`)
		case strings.HasSuffix(r.URL.Path, "/report"):
			report <- r.URL.RawQuery
		default:
			images.Add(1)
		}
	})
	p, gateway := openPlayground(t, gatewaytest.Options{Upstreams: map[string]http.Handler{"pages": pages}})
	site := gateway.Upstream + "/pages"
	markup := "<img src=" + site + "/image onerror=alert(1)>"

	gateway.Tako.Script(vendorsim.Reply{Status: http.StatusOK, Body: fmt.Sprintf(`{
		"cards": [
			{"title": %[1]q, "webpage_url": "javascript:alert(1)", "embed_url": %[2]q, "sources": [{"source_name": %[1]q}]},
			{"title": "second", "webpage_url": "/logout", "embed_url": "javascript:alert(1)", "image_url": "data:text/html,x"}],
		"web_results": [{"title": %[1]q, "url": "javascript:alert(1)", "snippet": %[1]q}]}`, markup, site+"/embed")})
	gateway.Script(
		modelsim.Answers(modelsim.Reasoning(markup), search(markup)),
		modelsim.Says(markup+" ![chart]("+site+"/image) [click](javascript:alert(1))"),
	)
	p.turnOnTako()
	p.send(markup)
	p.sees(".receipt", "1 Tako search")
	eval[bool](p, `document.querySelectorAll("#thread details").forEach(d => d.open = true), true`)
	for _, place := range []string{".question", ".reasoning", ".subject", ".result ul", ".prose", ".chart-cards", ".waterfall"} {
		p.sees(place, markup)
	}

	if links := eval[[]string](p, `[...document.querySelectorAll(".parts a, .chart-cards a")].map(a => a.href)`); slices.ContainsFunc(links, func(href string) bool { return !strings.HasPrefix(href, site) }) {
		t.Errorf("the reply links to %q", links)
	}
	if frames := p.count("#thread iframe"); frames != 1 || p.count("#thread img") > 0 {
		t.Errorf("the reply has %d frames and %d images, want the one chart", frames, p.count("#thread img"))
	}
	gatewaytest.Eventually(t, "the chart's report", func() bool { return len(report) > 0 })
	if got := <-report; got != "null,0" {
		t.Errorf("the chart's origin and the number of things that it reached are %s", got)
	}
	if images.Load() > 0 {
		t.Error("an image was loaded")
	}
}
