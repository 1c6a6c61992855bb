package parallel

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

// ExtractTimeout is the time that reading pages may take.
const ExtractTimeout = 30 * time.Second

const (
	maxURLs            = 5
	extractDescription = "Read web pages with Parallel. Returns the excerpts of each page that bear on your objective, " +
		"and names the URLs that could not be read."
)

func (c *Client) extract() *tool.Tool {
	schemas := numbered(maxURLs, func(n int) string {
		return fmt.Sprintf(`{"type":"object","properties":{`+
			`"urls":{"type":"array","items":{"type":"string"},"minItems":1,"maxItems":%[1]d,"description":"Absolute http(s) URLs, at most %[1]d."},`+
			`"objective":{"type":"string","description":"What to look for on the pages."}},"required":["urls"]}`, n)
	})
	return &tool.Tool{
		Info: tool.Info{
			Type:        "parallel:extract",
			Description: "Parallel reads the pages that the model names, and returns what matters in them",
			Price:       "$0.001 a URL read",
			Params:      []tool.Param{tool.MaxUses(10, 3), tool.Count("max_urls", "URLs read in a call", maxURLs, 3)},
		},
		Sample: `{"urls":["https://example.com/"]}`,
		Functions: func(_ context.Context, params tool.Values) ([]tool.Function, error) {
			limit := params.Whole("max_urls")
			plan := func(arguments string) (tool.Plan, error) { return c.planExtract(arguments, limit) }
			return []tool.Function{{Name: "parallel_extract", Description: extractDescription, Schema: schemas[limit], Plan: plan}}, nil
		},
	}
}

func (c *Client) planExtract(arguments string, limit int) (tool.Plan, error) {
	args := tool.ReadArguments(arguments)
	urls, seen := []string{}, map[string]bool{}
	for _, url := range args.Texts("urls", tool.MaxURL) {
		if tool.WebURL(url) == nil {
			args.Fail("urls has %.200q, which is not an absolute http(s) URL; nothing was read", url)
		}
		if !seen[url] { // a repeat would be paid for twice
			urls, seen[url] = append(urls, url), true
		}
	}
	limit = min(limit, len(urls))
	urls, notRead := urls[:limit], urls[limit:]
	objective := args.OptionalText("objective", maxObjective)

	run := func(ctx context.Context) (tool.Result, error) {
		read, err := c.Extract(ctx, urls, objective, tool.MaxExcerpt)
		if err != nil {
			return tool.Result{}, err
		}
		view := struct {
			Results []tool.Page `json:"results"`
			Errors  []pageError `json:"errors"`
			NotRead []string    `json:"not_read"`
		}{tool.TidyPages(read.Pages, len(read.Pages)), append([]pageError{}, read.Errors...), notRead}
		text, err := tool.Fit(&view, tool.ShortenExcerpts(view.Results),
			tool.DropLast(&view.NotRead, 20), tool.DropLast(&view.Results, 1), tool.DropLast(&view.Errors, maxURLs))
		return tool.Result{JSON: text, Fee: money.Nanos(read.Billed) * UnitPrice, Fetches: read.Billed}, err
	}
	return tool.Plan{
		Action:   `{"type":"extract","urls":` + tool.Encode(urls) + `}`,
		Subject:  strings.Join(urls, ", "),
		Attempts: c.attempt(money.Nanos(len(urls))*UnitPrice, ExtractTimeout, run),
	}, args.Err()
}

// Extraction is what Parallel made of some URLs.
type Extraction struct {
	Pages  []tool.Page `json:"results"`
	Errors []pageError `json:"errors"`
	Billed int64       `json:"-"` // the URLs that it counts as read; never more than were sent
}

// pageError leaves out the failing site's own words.
type pageError struct {
	URL       string `json:"url"`
	ErrorType string `json:"error_type"`
}

// Extract asks for up to perPage characters of excerpts from each URL.
func (c *Client) Extract(ctx context.Context, urls []string, objective string, perPage int) (Extraction, error) {
	request := struct {
		URLs      []string `json:"urls"`
		Objective string   `json:"objective,omitempty"`
		Settings  settings `json:"advanced_settings"`
	}{URLs: urls, Objective: objective}
	request.Settings.Excerpts.MaxChars = perPage
	var reply struct {
		Extraction
		Usage []struct {
			Name  string `json:"name"`
			Count int32  `json:"count"`
		} `json:"usage"`
	}
	if err := c.post(ctx, "/v1/extract", request, &reply); err != nil {
		return Extraction{}, err
	}
	if reply.Pages == nil && reply.Errors == nil {
		return Extraction{}, upstream.ErrUnreadable
	}
	counted := false
	for _, item := range reply.Usage {
		if item.Name == "sku_extract_excerpts" {
			reply.Billed, counted = reply.Billed+int64(max(item.Count, 0)), true
		}
	}
	if !counted {
		reply.Billed = int64(len(reply.Pages))
	}
	reply.Billed = min(reply.Billed, int64(len(urls)))
	return reply.Extraction, nil
}
