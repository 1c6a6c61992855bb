package vendorsim

import "fmt"

// page is an invented web page.
type page struct{ url, title, text, date string }

// pagesFor invents n pages about a query, on the domains reserved for examples.
func pagesFor(query string, n int) []page {
	hosts := []string{"example.com", "news.example.org", "example.net", "docs.example.com"}
	angles := []string{"An overview", "The latest news", "An analysis", "A reference"}
	pages := make([]page, n)
	for i := range pages {
		angle := angles[i%len(angles)]
		pages[i] = page{
			url:   fmt.Sprintf("https://%s/%06x/%d", hosts[i%len(hosts)], seed(query)>>40, i+1),
			title: fmt.Sprintf("%s: %.80s (simulated)", angle, query),
			text:  fmt.Sprintf("%s of “%.200s”. This page is simulated: nothing was searched, and it states no real facts.", angle, query),
			date:  fmt.Sprintf("2026-10-%02d", 28-i%28),
		}
	}
	return pages
}

func each[T any](items []T, describe func(T) object) []object {
	objects := make([]object, len(items))
	for i, item := range items {
		objects[i] = describe(item)
	}
	return objects
}
