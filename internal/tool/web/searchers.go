package web

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/parallel"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

func searcher(vendor string, account upstream.Account, price money.Nanos, call func(context.Context, query) ([]tool.Page, error)) Searcher {
	return Searcher{tool.Attempt{Vendor: vendor, PerMinute: account.PerMinute, Hold: price, Timeout: 15 * time.Second}, account.State(), call}
}

// ParallelSearch searches with Parallel, in the mode that parallel:search has by default.
func ParallelSearch(client *parallel.Client) Searcher {
	mode := client.DefaultMode()
	return searcher(parallel.Vendor, client.Account, parallel.ModePrice(mode), func(ctx context.Context, q query) ([]tool.Page, error) {
		objective := q.text
		if len(q.hosts) > 0 {
			objective += "\nUse only pages from " + tool.Cut(strings.Join(q.hosts, ", "), 4000)
		}
		return client.Search(ctx, parallel.Query{Objective: objective, Queries: []string{tool.Cut(q.text, parallel.MaxQuery)}, Mode: mode}, q.count)
	})
}

// SearXNG searches with an instance that has JSON turned on. It needs no key.
func SearXNG(account upstream.Account, price money.Nanos) Searcher {
	backend := searcher("searxng", account, price, func(ctx context.Context, q query) ([]tool.Page, error) {
		var reply struct {
			Results []struct {
				URL, Title, Content string
				PublishedDate       string
			}
			Unresponsive []any `json:"unresponsive_engines"`
		}
		form := url.Values{"q": {withoutCommands(q.text) + q.sites()}, "format": {"json"}, "categories": {"general"}}
		err := account.Do(ctx, upstream.Request{Path: "/search?" + form.Encode()}, &reply)
		if errors.Is(err, upstream.StatusError(http.StatusForbidden)) {
			return nil, errors.New("SearXNG answered 403: add json to search.formats in its settings")
		}
		if len(reply.Results) == 0 && len(reply.Unresponsive) > 0 {
			return nil, errors.New("SearXNG found nothing, and some of its engines did not answer")
		}
		pages := make([]tool.Page, len(reply.Results))
		for i, r := range reply.Results {
			pages[i] = page(r.URL, r.Title, r.PublishedDate, r.Content)
		}
		return pages, unread(err, reply.Results == nil)
	})
	backend.state = tool.On
	return backend
}

// withoutCommands takes away the prefixes with which a word would choose SearXNG's
// engine, language or timeout, or have it redirect to another site.
func withoutCommands(text string) string {
	var words []string
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		if word = strings.TrimLeft(word, "!:<?"); word != "" {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// Brave searches with Brave's web search.
func Brave(account upstream.Account, price money.Nanos) Searcher {
	return searcher("brave", account, price, func(ctx context.Context, q query) ([]tool.Page, error) {
		var reply struct {
			Type string
			Web  struct {
				Results []struct {
					URL, Title, Description string
					PageAge                 string   `json:"page_age"`
					ExtraSnippets           []string `json:"extra_snippets"`
				}
			}
		}
		words := strings.Fields(q.text + q.sites())
		form := url.Values{
			"q":     {tool.Cut(strings.Join(words[:min(len(words), 50)], " "), 400)}, // Brave's limits
			"count": {strconv.Itoa(q.count)}, "result_filter": {"web"}, "text_decorations": {"false"},
		}
		header := http.Header{"X-Subscription-Token": {account.APIKey}}
		err := account.Do(ctx, upstream.Request{Path: "/res/v1/web/search?" + form.Encode(), Header: header}, &reply)
		pages := make([]tool.Page, len(reply.Web.Results))
		for i, r := range reply.Web.Results {
			pages[i] = page(r.URL, r.Title, r.PageAge, append([]string{r.Description}, r.ExtraSnippets...)...)
		}
		return pages, unread(err, reply.Web.Results == nil && reply.Type != "search")
	})
}

// Exa searches with Exa.
func Exa(account upstream.Account, price money.Nanos) Searcher {
	return searcher("exa", account, price, func(ctx context.Context, q query) ([]tool.Page, error) {
		request := struct {
			Query          string   `json:"query"`
			Type           string   `json:"type"`
			NumResults     int      `json:"numResults"`
			IncludeDomains []string `json:"includeDomains,omitempty"`
			Contents       struct {
				Highlights struct {
					MaxCharacters int `json:"maxCharacters"`
				} `json:"highlights"`
			} `json:"contents"`
		}{Query: q.text, Type: "auto", NumResults: min(q.count, 10), IncludeDomains: q.hosts} // more results would cost more
		request.Contents.Highlights.MaxCharacters = tool.MaxExcerpt
		var reply struct {
			Results []struct {
				URL, Title, PublishedDate string
				Highlights                []string
			}
		}
		err := account.Do(ctx, upstream.Request{Path: "/search", Header: http.Header{"X-Api-Key": {account.APIKey}}, Body: request}, &reply)
		pages := make([]tool.Page, len(reply.Results))
		for i, r := range reply.Results {
			pages[i] = page(r.URL, r.Title, r.PublishedDate, r.Highlights...)
		}
		return pages, unread(err, reply.Results == nil)
	})
}

// Tavily searches with Tavily, at the depth that costs one credit.
func Tavily(account upstream.Account, price money.Nanos) Searcher {
	return searcher("tavily", account, price, func(ctx context.Context, q query) ([]tool.Page, error) {
		request := struct {
			Query          string   `json:"query"`
			SearchDepth    string   `json:"search_depth"`
			MaxResults     int      `json:"max_results"`
			IncludeDomains []string `json:"include_domains,omitempty"`
		}{q.text, "basic", q.count, q.hosts}
		var reply struct {
			Results []struct {
				URL, Title, Content string
				PublishedDate       string `json:"published_date"`
			}
		}
		header := http.Header{"Authorization": {"Bearer " + account.APIKey}}
		err := account.Do(ctx, upstream.Request{Path: "/search", Header: header, Body: request}, &reply)
		pages := make([]tool.Page, len(reply.Results))
		for i, r := range reply.Results {
			pages[i] = page(r.URL, r.Title, r.PublishedDate, r.Content)
		}
		return pages, unread(err, reply.Results == nil)
	})
}

// sites is the operator that narrows a search engine to a few hosts.
func (q query) sites() string {
	if len(q.hosts) == 0 || len(q.hosts) > 5 {
		return ""
	}
	return " site:" + strings.Join(q.hosts, " OR site:")
}

// unread turns a successful call whose reply lacks its results into a failure.
func unread(err error, lacksResults bool) error {
	if err == nil && lacksResults {
		return upstream.ErrUnreadable
	}
	return err
}

// page builds a result from a vendor's fields, any of which may be empty.
func page(address, title, date string, excerpts ...string) tool.Page {
	p := tool.Page{URL: address}
	if title != "" {
		p.Title = &title
	}
	if _, err := time.Parse(time.DateOnly, tool.Cut(date, len(time.DateOnly))); err == nil {
		date = date[:len(time.DateOnly)]
	}
	if date != "" {
		p.PublishDate = &date
	}
	for _, excerpt := range excerpts {
		if excerpt != "" {
			p.Excerpts = append(p.Excerpts, excerpt)
		}
	}
	return p
}
