package config

import (
	"cmp"
	"strings"
	"time"
)

var searchModes = []string{"turbo", "fast", "basic", "advanced"}

// DefaultSearchModes are those of Parallel's that are served unless the operator lists others.
func DefaultSearchModes() []string { return []string{"turbo", "fast"} }

func (c *checker) vendor(known knownVendor, v *Vendor) {
	path := "vendors." + known.name
	var err error
	v.BaseURL, err = vendorURL(cmp.Or(v.BaseURL, known.baseURL), known.apiPrefix)
	c.try(path+".base_url", err)

	c.key(path+".api_key", &v.APIKey)
	if known.keyVar != "" && v.APIKey == "" && !c.written(path+".api_key") {
		c.warnf(path, `has no key, so its tools answer 503: add api_key: "${%s}"`, known.keyVar)
	}
	if !c.written(path + ".calls_per_minute") {
		v.CallsPerMinute = known.perMinute
	}
	if !c.written(path + ".price_per_call") {
		v.PricePerCall = known.price
	} else if known.ownPrices {
		c.fail(path+".price_per_call", "does not apply: each of this vendor's tools is billed at its list price")
	}

	switch parallel := v == c.Vendors.Parallel; {
	case !parallel && v.SearchModes != nil:
		c.fail(path+".search_modes", "applies to parallel only")
	case parallel && v.SearchModes == nil:
		v.SearchModes = DefaultSearchModes()
	case parallel && len(v.SearchModes) == 0:
		c.fail(path+".search_modes", "is empty: to turn searching off, add parallel:search to tools.disabled")
	}
	eachOneOf(c, path+".search_modes", v.SearchModes, searchModes)
}

func (c *checker) mcpServer(name string, s *MCPServer) {
	path := "mcp." + name
	s.Timeout = cmp.Or(s.Timeout, 30*time.Second)
	switch {
	case (s.URL == "") == (len(s.Command) == 0):
		c.fail(path, "needs either a url or a command")
	case s.URL != "":
		u, err := webURL(s.URL)
		if c.try(path+".url", err); err == nil {
			s.URL = u.String()
		}
		c.headers(path+".headers", s.Headers)
		if s.Env != nil {
			c.fail(path+".env", "applies to a command only: for a url, use headers")
		}
	case s.Headers != nil:
		c.fail(path+".headers", "applies to a url only: for a command, use env")
	case strings.ContainsAny(s.Command[0], `/\`):
		s.Command[0] = c.absolute(path+".command", s.Command[0])
	case strings.Contains(s.Command[0], " "):
		c.fail(path+".command", "no shell runs it, so write the program and each argument as items of a list, like [npx, -y, server]")
	}
}
