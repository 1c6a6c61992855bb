package web

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/parallel"
	"github.com/toolgate/toolgate/internal/tool/tooltest"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

func parallelClient(account upstream.Account) *parallel.Client {
	return &parallel.Client{Account: account, SearchModes: []string{"fast"}}
}

var vendors = map[string]struct {
	simulate func(vendorsim.Options) *vendorsim.Server
	backend  func(upstream.Account, money.Nanos) Searcher
	hint     string // how it is asked for example.org
}{
	"parallel": {vendorsim.Parallel, func(a upstream.Account, _ money.Nanos) Searcher { return ParallelSearch(parallelClient(a)) }, "pages from example.org"},
	"searxng":  {vendorsim.SearXNG, SearXNG, "site:example.org"},
	"brave":    {vendorsim.Brave, Brave, "site:example.org"},
	"exa":      {vendorsim.Exa, Exa, `"includeDomains":["example.org"]`},
	"tavily":   {vendorsim.Tavily, Tavily, `"include_domains":["example.org"]`},
}

func startSearch(t *testing.T, vendor, parameters string) (*vendorsim.Server, tool.Function) {
	sim, account := tooltest.Vendor(t, vendors[vendor].simulate)
	return sim, tooltest.Function(t, tool.NewRegistry(Search(vendors[vendor].backend(account, parallel.UnitPrice))), "web:search", parameters)
}

func TestEveryBackendGivesTheSameForm(t *testing.T) {
	for vendor := range vendors {
		t.Run(vendor, func(t *testing.T) {
			sim, search := startSearch(t, vendor, `{"max_results":2}`)
			result := tooltest.Call(t, search, `{"query":"a & b=c#d"}`)
			pages := gjson.Get(result.JSON, "results").Array()
			if len(pages) != 2 || len(result.Sources) != 2 || result.Fee != parallel.UnitPrice || result.Searches != 1 {
				t.Fatalf("got %+v", result)
			}
			source, date := result.Sources[0], "2026-10-28"
			if vendor == "tavily" {
				date = ""
			}
			if source.URL != pages[0].Get("url").Str || !strings.HasPrefix(source.Title, "An overview: a & b=c#d") ||
				!strings.HasPrefix(source.Text, "An overview of") || source.Date != date {
				t.Errorf("the first source is %+v", source)
			}

			// The longest query that the tool takes is within every vendor's limits.
			tooltest.Call(t, search, `{"query":"`+strings.Repeat("é ", 199)+`éé"}`)

			for _, body := range []string{`{}`, `{"results":7,"web":7}`} {
				sim.Script(vendorsim.Reply{Body: body})
				if _, err := tooltest.Run(t, tooltest.Plan(t, search, `{"query":"q"}`).Attempts[0]); !errors.Is(err, upstream.ErrUnreadable) {
					t.Errorf("the reply %s gave %v", body, err)
				}
			}
		})
	}
}

func TestDomainsBindVendorsThatIgnoreThem(t *testing.T) {
	for vendor := range vendors {
		sim, search := startSearch(t, vendor, `{"allowed_domains":["Example.ORG"],"max_results":3}`)
		sources := tooltest.Call(t, search, `{"query":"q"}`).Sources
		if call := sim.Calls()[0]; len(sources) != 3 || !strings.Contains(call.Body+call.Query.Get("q"), vendors[vendor].hint) {
			t.Errorf("%s found %d pages for %+v", vendor, len(sources), call)
		}
		for _, source := range sources {
			if !strings.HasPrefix(source.URL, "https://news.example.org/") {
				t.Errorf("%s let %s through", vendor, source.URL)
			}
		}
		_, search = startSearch(t, vendor, `{"blocked_domains":["example.com"]}`)
		if result := tooltest.Call(t, search, `{"query":"q"}`); len(result.Sources) != 5 || strings.Contains(result.JSON, "example.com") {
			t.Errorf("%s gave %s", vendor, result.JSON)
		}
	}
}

func TestALongListOfDomainsBindsButIsNotSentOn(t *testing.T) {
	allowed := []string{"example.org"}
	for i := range maxDomains {
		allowed = append(allowed, fmt.Sprintf("site%d.example", i))
	}
	sim, account := tooltest.Vendor(t, vendorsim.Exa)
	use, _ := tool.NewRegistry(Search(Exa(account, 0))).Native(false, tool.NativeOptions{Allowed: allowed})
	result := tooltest.Call(t, use.Functions[0], `{"query":"q"}`)
	if sent := sim.Calls()[0].Body; len(result.Sources) == 0 || strings.Contains(result.JSON, "example.com") || strings.Contains(sent, "includeDomains") {
		t.Errorf("%s gave %s", sent, result.JSON)
	}
}

func TestDomainRules(t *testing.T) {
	for entry, tt := range map[string]struct{ in, out []string }{
		"example.com": {
			[]string{"https://example.com", "HTTP://WWW.Example.COM./x", "https://a.b.example.com:8443/", "https://other.test@example.com/", "https://example。com。/", "https://ｅxample.com/", "https://a_b.example.com/"},
			[]string{"https://badexample.com/", "https://example.com.other.test/", "https://example.com@other.test/", "https://other.test/example.com", "https://other.test#.example.com", "https://ехample.com/"},
		},
		"https://Example.com./": {[]string{"http://www.example.com/x"}, []string{"https://example.org/"}},
		"*.example.com":         {[]string{"https://www.example.com/"}, []string{"https://wwwexample.com/"}},
		"bücher.example":        {[]string{"https://xn--bcher-kva.example/", "https://BÜCHER.example/"}, []string{"https://bucher.example/"}},
		"example.com/docs": {
			[]string{"https://example.com/docs", "https://example.com/docs/a?b", "https://example.com//x/../%64ocs/", "https://example.com/DOCS"},
			[]string{"https://example.com/", "https://example.com/docs2", "https://example.com/docs/../blog", "https://example.com/docs/%2e%2e/blog"},
		},
		"example.com/*/news": {[]string{"https://example.com/en/news/1"}, []string{"https://example.com/en/blog"}},
	} {
		rules := []rule{parseRule(entry)}
		for _, address := range slices.Concat(tt.in, tt.out) {
			want := slices.Contains(tt.in, address)
			if (filter{allowed: rules}).permits(address) != want || (filter{blocked: rules}).permits(address) == want {
				t.Errorf("whether %q covers %s is not %v", entry, address, want)
			}
		}
	}
	for _, address := range []string{`https://other.test\@example.com/`, `https://other.test\.example.com/`, "ftp://example.com/", "//example.com/"} {
		if (filter{}).permits(address) {
			t.Errorf("%s is taken for a web address", address)
		}
	}
}

func TestSearXNG(t *testing.T) {
	sim, search := startSearch(t, "searxng", `{}`)
	tooltest.Call(t, search, `{"query":"!!g wow! :fr\u001f!images <3 !:x a:b !!"}`)
	if got := sim.Calls()[0].Query.Get("q"); got != "g wow! fr images 3 x a:b" {
		t.Errorf("the query went as %q", got)
	}
	for want, reply := range map[string]vendorsim.Reply{
		"search.formats": {Status: 403, Body: "Forbidden"},
		"did not answer": {Body: `{"results":[],"unresponsive_engines":[["a","timeout"]]}`},
	} {
		sim.Script(reply)
		if _, err := tooltest.Run(t, tooltest.Plan(t, search, `{"query":"q"}`).Attempts[0]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBackendsAreAttemptsInOrder(t *testing.T) {
	keyed, keyless := upstream.Account{APIKey: "key"}, upstream.Account{}
	search := Search(Exa(keyed, 7_000_000), Brave(keyless, 1), SearXNG(keyless, 0))
	var got []string
	for _, a := range tooltest.Plan(t, tooltest.Function(t, tool.NewRegistry(search), "web:search", `{}`), `{"query":"q"}`).Attempts {
		got = append(got, fmt.Sprint(a.Vendor, " ", a.Hold))
	}
	if !slices.Equal(got, []string{"exa 0.007", "searxng 0"}) || search.Price != "$0.007 a search (exa), free (searxng)" {
		t.Errorf("the attempts are %q, at %q", got, search.Price)
	}
	if Search().State != tool.Off || Search(Brave(keyless, 1)).State != tool.KeyMissing {
		t.Error("a tool with no usable backend is on")
	}
}

func TestParallelFetch(t *testing.T) {
	sim, account := tooltest.Vendor(t, vendorsim.Parallel)
	fetch := tooltest.Function(t, tool.NewRegistry(Fetch(ParallelFetch(parallelClient(account)))), "web:fetch", `{"blocked_domains":["blocked.example"]}`)
	sim.Script(vendorsim.Reply{Body: `{"results":[{"url":"https://a.example/","title":"T","excerpts":["one","two"]}]}`})
	result := tooltest.Call(t, fetch, `{"url":"https://a.example/"}`)
	tooltest.EqualJSON(t, "result", result.JSON, `{"url":"https://a.example/","title":"T","content":"one\n\ntwo","truncated":false}`)
	if result.Fee != parallel.UnitPrice || result.Fetches != 1 || result.Sources[0].Text != "one\n\ntwo" {
		t.Errorf("got %+v", result)
	}

	checkRefused(t, fetch, "https://a.example/404", "could not be read")
	sim.Script(vendorsim.Reply{Body: `{"results":[{"url":"https://www.blocked.example/","excerpts":["text"]}]}`})
	checkRefused(t, fetch, "https://a.example/moved", "outside the domains")
	for address, want := range map[string]string{
		"https://www.blocked.example./": "outside the domains", "https://me:secret@a.example/": "password", "file:///notes.txt": "absolute http(s)",
	} {
		if _, err := fetch.Plan(`{"url":"` + address + `"}`); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want %q", address, err, want)
		}
	}
}

func checkRefused(t *testing.T, fetch tool.Function, address, want string) {
	t.Helper()
	result, err := tooltest.Run(t, tooltest.Plan(t, fetch, `{"url":"`+address+`"}`).Attempts[0])
	if refusal, ok := errors.AsType[*tool.Refusal](err); !ok || !strings.Contains(refusal.Text, want) {
		t.Errorf("%s gave %.100s and %#v, want a refusal with %q", address, result.JSON, err, want)
	}
}
