package web

import (
	"context"
	"fmt"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/parallel"
)

const (
	fetchDescription = "Read one web page. Returns its title and its main text, cut short if it is long."
	fetchSchema      = `{"type":"object","properties":{"url":{"type":"string","description":"The page's absolute http(s) URL."}},"required":["url"]}`
)

// Fetcher is a backend of web:fetch.
type Fetcher = Backend[target, document]

type target struct {
	url     string
	domains filter // binds the pages that it redirects to as well
}

// document is a page as the model sees it.
type document struct {
	URL       string `json:"url"` // after redirects
	Title     string `json:"title"`
	Content   string `json:"content"`
	Truncated bool   `json:"truncated"`
}

// Fetch is web:fetch. With no backends it is off.
func Fetch(backends ...Fetcher) *tool.Tool {
	info, ready := offer(tool.Info{
		Type:        "web:fetch",
		Description: "The text of a web page, from the first of this gateway's readers that can get it",
		Params:      append([]tool.Param{tool.MaxUses(10, 5)}, domainParams()...),
	}, "page", backends)
	return &tool.Tool{
		Info:   info,
		Sample: `{"url":"https://example.com/"}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			domains := newFilter(params)
			plan := func(arguments string) (tool.Plan, error) { return planFetch(arguments, ready, domains) }
			return []tool.Function{{Name: "web_fetch", Description: fetchDescription, Schema: fetchSchema, Plan: plan}}, nil
		},
	}
}

func planFetch(arguments string, backends []Fetcher, domains filter) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	address := args.Text("url", tool.MaxURL)
	if fault := domains.fault(address); fault != "" {
		args.Fail("url %s", fault)
	}
	return tool.Plan{
		Action:   `{"type":"open_page","url":` + tool.Encode(address) + `}`,
		Subject:  address,
		Attempts: attempts(backends, target{address, domains}, fetchResult),
	}, args.Err()
}

// fault says why an address may not be fetched, or is empty if it may.
func (f filter) fault(address string) string {
	switch u := tool.WebURL(address); {
	case u == nil || canonicalHost(u) == "":
		return "is not an absolute http(s) URL"
	case u.User != nil:
		return "has a user name or password in it"
	case !f.permits(address):
		return "is outside the domains that this request allows"
	}
	return ""
}

func fetchResult(page document) (tool.Result, error) {
	page.Title = tool.Cut(page.Title, 500)
	text, err := tool.Fit(&page, tool.Truncate(&page.Content, &page.Truncated))
	return tool.Result{JSON: text, Fetches: 1, Sources: []llm.Source{{URL: page.URL, Title: page.Title, Text: page.Content}}}, err
}

func refuse(format string, args ...any) error {
	return &tool.Refusal{Text: "web_fetch failed: " + fmt.Sprintf(format, args...)}
}

// ParallelFetch reads a page with Parallel's extract, which fetches it from Parallel's own network.
func ParallelFetch(client *parallel.Client) Fetcher {
	const perPage = 15000
	terms := tool.Attempt{Vendor: parallel.Vendor, PerMinute: client.PerMinute, Hold: parallel.UnitPrice, Timeout: parallel.ExtractTimeout}
	return Fetcher{terms, client.State(), func(ctx context.Context, t target) (document, error) {
		read, err := client.Extract(ctx, []string{t.url}, "", perPage)
		if err != nil {
			return document{}, err
		}
		if len(read.Pages) == 0 || read.Pages[0].Source().Text == "" {
			return document{}, refuse("the page could not be read")
		}
		page := read.Pages[0].Source()
		if fault := t.domains.fault(page.URL); fault != "" {
			return document{}, refuse("the page redirects to an address that %s", fault)
		}
		// Parallel does not say when it stops early, but then its text nearly fills the room.
		return document{page.URL, page.Title, page.Text, len(page.Text) > perPage*9/10}, nil
	}}
}
