package llm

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
