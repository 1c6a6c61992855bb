package llm

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Citation ties a span of a text, in code points, to a page.
type Citation struct {
	Source
	Start, End int
}

// Cite gives a text a citation for each link in it to a page that the answer's
// web searches or fetches returned. A page that it does not link to is not cited.
func (a *Answer) Cite(p *Part) {
	if p.Kind != Text || len(p.More().Citations) > 0 {
		return
	}
	var text string
	var citations []Citation
	for i := range a.Parts {
		work := a.Parts[i].More().Work
		if work == nil || !work.IsWeb() {
			continue
		}
		if text == "" {
			text = p.Text.Decode()
		}
		for _, source := range work.Sources {
			if start, end := findLink(text, source.URL); end > 0 && !slices.ContainsFunc(citations, func(c Citation) bool { return c.URL == source.URL }) {
				first := utf8.RuneCountInString(text[:start])
				citations = append(citations, Citation{source, first, first + utf8.RuneCountInString(text[start:end])})
			}
		}
	}
	if citations != nil {
		slices.SortFunc(citations, func(a, b Citation) int { return a.Start - b.Start })
		p.Edit().Citations = citations
	}
}

// findLink gives the span of the first link to url in text, with its Markdown label if it has one.
func findLink(text, url string) (start, end int) {
	for url != "" {
		at := strings.Index(text[end:], url)
		if at < 0 {
			break
		}
		start, end = end+at, end+at+len(url)
		if next, _ := utf8.DecodeRuneInString(strings.TrimLeft(text[end:], "./?")); unicode.IsLetter(next) || unicode.IsDigit(next) || next == '-' {
			continue // a longer URL
		}
		if before, labelled := strings.CutSuffix(text[:start], "]("); labelled && strings.HasPrefix(text[end:], ")") && strings.Contains(before, "[") {
			return strings.LastIndexByte(before, '['), end + 1
		}
		return start, end
	}
	return 0, 0
}
