// Package suggest finds the names that a mistyped one may have meant.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// longest bounds the work that a name from a client can cause.
const longest = 128

// Nearest gives up to n of the candidates that are close to name, closest first.
func Nearest(name string, candidates []string, n int) []string {
	if name == "" || len(name) > longest {
		return nil
	}
	name = strings.ToLower(name)
	var near []string
	distances := map[string]int{}
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		d := distance(name, lower)
		overlaps := min(len(name), len(lower)) >= 3 && (strings.Contains(lower, name) || strings.Contains(name, lower))
		if _, seen := distances[candidate]; !seen && (overlaps || d <= max(1, len(name)/3)) {
			near, distances[candidate] = append(near, candidate), d
		}
	}
	slices.SortFunc(near, func(a, b string) int {
		return cmp.Or(cmp.Compare(distances[a], distances[b]), cmp.Compare(a, b))
	})
	return near[:min(n, len(near))]
}

// Hint is a question to put after a full stop, or nothing if no candidate is close.
func Hint(name string, candidates []string) string {
	if near := Nearest(name, candidates, 1); len(near) > 0 {
		return fmt.Sprintf(" Did you mean %q?", near[0])
	}
	return ""
}

// distance counts the insertions, deletions, replacements and swaps of
// neighbors that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			replace := old[j-1]
			if a[i-1] != b[j-1] {
				replace++
			}
			row[j] = min(replace, old[j]+1, row[j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
