package llm

import (
	"fmt"
	"regexp"
	"strings"
)

// maxDropsHeader keeps x-tm-dropped-params well inside the 4 KB that proxies
// commonly allow for all of a response's headers.
const maxDropsHeader = 2000

const maxDropName = 120

var indexes = regexp.MustCompile(`\[\d+\]`)

// DroppedReasoning names earlier reasoning that a route cannot take back.
const DroppedReasoning = "messages[*].reasoning_content"

// Drops lists what a request sent that did not reach the model, by its path.
type Drops []string

// Add names one more thing.
func (d *Drops) Add(paths ...string) { *d = append(*d, paths...) }

// Header gives the value of x-tm-dropped-params. A list too long for a header
// has its indexes replaced by "*", and then its tail replaced by a count.
func (d Drops) Header() string {
	if len(d) == 0 {
		return ""
	}
	names := distinct(d, headerSafe)
	if header := strings.Join(names, ", "); len(header) <= maxDropsHeader {
		return strings.Clone(header) // it may outlive the request's body, which a lone name lies in
	}
	names = distinct(names, func(name string) string { return indexes.ReplaceAllLiteralString(name, "[*]") })
	size := 0
	for i, name := range names {
		if size += len(name) + len(", "); size > maxDropsHeader {
			return fmt.Sprintf("%s, +%d more", strings.Join(names[:i], ", "), len(names)-i)
		}
	}
	return strings.Join(names, ", ")
}

func distinct(names []string, rewrite func(string) string) []string {
	seen := make(map[string]bool, len(names))
	kept := make([]string, 0, len(names))
	for _, name := range names {
		if name = rewrite(name); !seen[name] {
			seen[name] = true
			kept = append(kept, name)
		}
	}
	return kept
}

// headerSafe bounds a name that a client chose, and keeps it one item of the list.
func headerSafe(name string) string {
	return strings.Map(func(r rune) rune {
		if r <= ' ' || r > '~' || r == ',' {
			return '?'
		}
		return r
	}, name[:min(len(name), maxDropName)])
}
