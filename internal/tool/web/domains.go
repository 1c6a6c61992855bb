package web

import (
	"errors"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"

	"github.com/toolgate/toolgate/internal/tool"
)

// maxDomains bounds a list in a tool's entry. A vendor's own tool, for which ours stands in, has no bound.
const maxDomains = 100

func domainParams() []tool.Param {
	check := func(entry string) error {
		if parseRule(entry).host == "" {
			return errors.New("is not a domain, such as example.com or example.com/docs")
		}
		return nil
	}
	return []tool.Param{
		{Name: "allowed_domains", Description: "Only these domains and their subdomains", Kind: tool.Strings, Max: maxDomains, Check: check},
		{Name: "blocked_domains", Description: "Never these domains or their subdomains", Kind: tool.Strings, Max: maxDomains, Check: check, Excludes: "allowed_domains"},
	}
}

// rule matches a domain and its subdomains, or one part of their sites.
type rule struct {
	host     string   // empty in a rule that could not be read, which matches nothing
	segments []string // a path's first segments; "*" matches any one
}

func parseRule(entry string) rule {
	entry = strings.TrimSpace(entry)
	if _, rest, ok := strings.Cut(entry, "://"); ok {
		entry = rest
	}
	u := tool.WebURL("https://" + strings.TrimPrefix(strings.TrimPrefix(entry, "*."), "."))
	if u == nil || u.User != nil {
		return rule{}
	}
	return rule{canonicalHost(u), segments(strings.TrimSuffix(u.Path, "/*"))}
}

// canonicalHost spells a host the one way that DNS sees it, or gives "" if it is not valid.
func canonicalHost(u *url.URL) string {
	host := u.Hostname()
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	if utf8.RuneCountInString(host) != len(host) {
		var err error
		if host, err = idna.Lookup.ToASCII(host); err != nil {
			return ""
		}
	}
	host = strings.ToLower(strings.TrimRight(host, "."))
	if strings.Trim(host, "abcdefghijklmnopqrstuvwxyz0123456789._-") != "" {
		return ""
	}
	return host
}

// segments splits a path as a server would read it, after "..", doubled slashes and the like.
func segments(urlPath string) []string {
	clean := path.Clean("/" + strings.ToLower(strings.ReplaceAll(urlPath, `\`, "/")))
	return strings.FieldsFunc(clean, func(r rune) bool { return r == '/' })
}

func (r rule) matches(host string, parts []string) bool {
	return r.host != "" && (host == r.host || strings.HasSuffix(host, "."+r.host)) &&
		len(parts) >= len(r.segments) &&
		slices.EqualFunc(r.segments, parts[:len(r.segments)], func(want, got string) bool { return want == got || want == "*" })
}

// filter is a request's allowed and blocked domains.
type filter struct{ allowed, blocked []rule }

func newFilter(params tool.Values) (f filter) {
	for _, entry := range params.List("allowed_domains") {
		f.allowed = append(f.allowed, parseRule(entry))
	}
	for _, entry := range params.List("blocked_domains") {
		f.blocked = append(f.blocked, parseRule(entry))
	}
	return f
}

func (f filter) restricts() bool { return len(f.allowed)+len(f.blocked) > 0 }

// permits reports whether address is an http(s) URL that the request may see.
func (f filter) permits(address string) bool {
	u := tool.WebURL(address)
	if u == nil {
		return false
	}
	host, parts := canonicalHost(u), segments(u.Path)
	matches := func(r rule) bool { return r.matches(host, parts) }
	return host != "" && !slices.ContainsFunc(f.blocked, matches) && (len(f.allowed) == 0 || slices.ContainsFunc(f.allowed, matches))
}

// allowedHosts steers a vendor toward results that will pass. Nothing relies on its obeying.
func (f filter) allowedHosts() (hosts []string) {
	if len(f.allowed) > maxDomains {
		return nil
	}
	for _, r := range f.allowed {
		if r.host != "" && !slices.Contains(hosts, r.host) {
			hosts = append(hosts, r.host)
		}
	}
	return hosts
}
