// Package parallel is the six parallel:* tools, on Parallel's API.
package parallel

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

// Vendor names Parallel in the ledger. Every call to it shares one rate window.
const Vendor = "parallel"

// Parallel's limits, in characters.
const (
	maxObjective = 5000
	MaxQuery     = 200
)

// UnitPrice is the price of a call in a cheap mode, and of each URL read.
const UnitPrice = money.Dollar / 1000

// ModePrice is the price of a web, image or place search in a mode.
func ModePrice(mode string) money.Nanos {
	if mode == "basic" || mode == "advanced" {
		return 5 * UnitPrice
	}
	return UnitPrice
}

// Client is the operator's account at Parallel.
type Client struct {
	upstream.Account
	SearchModes []string // those that this gateway serves; at least one
}

// Tools gives all six tools.
func (c *Client) Tools() []*tool.Tool {
	tools := []*tool.Tool{c.search(), c.extract(), c.imageSearch(), c.placeSearch(), c.decisions(), c.research()}
	for _, t := range tools {
		t.State = c.State()
	}
	return tools
}

// DefaultMode is the search mode of a request that names none.
func (c *Client) DefaultMode() string {
	for _, mode := range []string{"fast", "turbo", "basic"} {
		if slices.Contains(c.SearchModes, mode) {
			return mode
		}
	}
	return "advanced"
}

func (c *Client) post(ctx context.Context, path string, body, reply any) error {
	return c.Do(ctx, upstream.Request{Path: path, Header: http.Header{"X-Api-Key": {c.APIKey}}, Body: body}, reply)
}

// results makes a call whose reply is a list of results.
func results[T any](ctx context.Context, c *Client, path string, body any) ([]T, error) {
	var reply list[T]
	if err := c.post(ctx, path, body, &reply); err != nil {
		return nil, err
	}
	if reply.Results == nil {
		return nil, upstream.ErrUnreadable
	}
	return reply.Results, nil
}

type list[T any] struct {
	Results []T `json:"results"`
}

// listResult is the result of one search, of which the model sees the first limit items.
func listResult[T any](items []T, limit int, fee money.Nanos) (tool.Result, error) {
	view := list[T]{items[:min(limit, len(items))]}
	text, err := tool.Fit(&view, tool.DropLast(&view.Results, 1))
	return tool.Result{JSON: text, Fee: fee, Searches: 1}, err
}

func (c *Client) attempt(hold money.Nanos, limit time.Duration, run func(context.Context) (tool.Result, error)) []tool.Attempt {
	return []tool.Attempt{{Vendor: Vendor, PerMinute: c.PerMinute, Hold: hold, Timeout: limit, Run: run}}
}

// settings are a request's advanced_settings.
type settings struct {
	MaxResults int `json:"max_results,omitempty"`
	Excerpts   struct {
		MaxChars int `json:"max_chars_per_result"`
	} `json:"excerpt_settings,omitzero"`
}

// listParams are the parameters of image and place search.
func listParams(advanced string) []tool.Param {
	return []tool.Param{
		tool.MaxUses(10, 3),
		tool.OneOf("mode", "advanced is slower and dearer, with "+advanced+" results", "fast", "fast", "advanced"),
		tool.Count("max_results", "Results in a call", 20, 10),
	}
}

const listPrice = "$0.001 a call (fast), $0.005 (advanced)"

// numbered makes the texts for 0 to most ahead of time, since requests need them often.
func numbered(most int, text func(n int) string) []string {
	texts := make([]string, most+1)
	for n := range texts {
		texts[n] = text(n)
	}
	return texts
}

type citation struct {
	URL   string  `json:"url"`
	Title *string `json:"title"`
}

// firstCitations keeps one citation for each http(s) URL, up to limit. It is never nil.
func firstCitations(all []citation, limit int) []citation {
	kept := []citation{}
	for _, c := range all {
		if len(kept) < limit && tool.WebURL(c.URL) != nil && !slices.ContainsFunc(kept, func(k citation) bool { return k.URL == c.URL }) {
			kept = append(kept, c)
		}
	}
	return kept
}
