package tool

import (
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/llm"
)

// MaxExcerpt is the most characters in one excerpt of a page.
const MaxExcerpt = 4000

// Page is a web page as the model sees it among results. Unknown values are null.
type Page struct {
	URL         string   `json:"url"`
	Title       *string  `json:"title"`
	PublishDate *string  `json:"publish_date"`
	Excerpts    []string `json:"excerpts"`
}

// Source gives the page for citing.
func (p Page) Source() llm.Source {
	source := llm.Source{URL: p.URL, Text: strings.Join(p.Excerpts, "\n\n")}
	if p.Title != nil {
		source.Title = *p.Title
	}
	if p.PublishDate != nil {
		source.Date = *p.PublishDate
	}
	return source
}

// TidyPages keeps the first limit pages that have an http(s) URL, and cuts their
// excerpts to [MaxExcerpt]. Neither the result nor any list in it is nil.
func TidyPages(pages []Page, limit int) []Page {
	tidy := make([]Page, 0, min(limit, len(pages)))
	for _, page := range pages {
		if len(tidy) == limit || WebURL(page.URL) == nil {
			continue
		}
		excerpts := make([]string, len(page.Excerpts))
		for i, excerpt := range page.Excerpts {
			excerpts[i] = Cut(excerpt, MaxExcerpt)
		}
		page.Excerpts = excerpts
		tidy = append(tidy, page)
	}
	return tidy
}

// ShortenExcerpts is the step that gives every page the same room for excerpts,
// down to a few sentences, so that one long page cannot crowd out the others.
func ShortenExcerpts(pages []Page) Step {
	whole := slices.Clone(pages)
	return Step{Least: 300, Most: MaxResult, Set: func(room int) {
		for i := range whole {
			pages[i].Excerpts = firstCharacters(whole[i].Excerpts, room)
		}
	}}
}

func firstCharacters(excerpts []string, room int) []string {
	kept := []string{}
	for _, excerpt := range excerpts {
		if room <= 0 {
			break
		}
		kept = append(kept, Cut(excerpt, room))
		room -= utf8.RuneCountInString(excerpt) + len(`"",`)
	}
	return kept
}

// SearchResult is the result of one search that found pages, best first.
func SearchResult(pages []Page, limit int) (Result, error) {
	view := struct {
		Results []Page `json:"results"`
	}{TidyPages(pages, limit)}
	text, err := Fit(&view, ShortenExcerpts(view.Results), DropLast(&view.Results, 1))
	result := Result{JSON: text, Searches: 1}
	for _, page := range view.Results {
		result.Sources = append(result.Sources, page.Source())
	}
	return result, err
}

// SearchAction is the action of a search for one query.
func SearchAction(query string) string { return `{"type":"search","query":` + Encode(query) + `}` }

// MaxURL is the most characters in a URL that a model asks to read.
const MaxURL = 8192

// WebURL parses an absolute http or https URL, and gives nil for anything else.
func WebURL(text string) *url.URL {
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil
	}
	return u
}
