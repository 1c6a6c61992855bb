package llm

import "strings"

// ServerToolEntry is an element of a request's tools that names a server tool.
type ServerToolEntry struct {
	Index int    // its place in tools
	Type  string // such as "tako:search"
	Raw   string // the whole entry, as JSON
}

// Card is a chart that a search found. Unknown values are null.
type Card struct {
	Title       *string  `json:"title"`
	WebpageURL  *string  `json:"webpage_url"`
	EmbedURL    *string  `json:"embed_url"`
	ImageURL    *string  `json:"image_url"`
	SourceNames []string `json:"source_names"`
	CoverageEnd *string  `json:"coverage_end"`
}

// Source is a web page that a call found or read.
type Source struct {
	URL   string
	Title string
	Text  string // its snippet or, after a fetch, its content
	Date  string
}

// Key tells cards apart: by title, or by address if there is none.
func (c Card) Key() string {
	for _, field := range []*string{c.Title, c.EmbedURL, c.WebpageURL} {
		if field != nil {
			return *field
		}
	}
	return ""
}

// IsServerType reports whether a tool's type has the form vendor:name.
func IsServerType(toolType string) bool { return strings.Contains(toolType, ":") }
