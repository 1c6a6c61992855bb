package config

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// URL is the address to give people for a gateway that listens at listen.
func (c *Config) URL(listen string) string {
	if c.PublicURL != "" {
		return c.PublicURL
	}
	scheme := "http://"
	if c.TLS.CertFile != "" {
		scheme = "https://"
	}
	host, port, _ := net.SplitHostPort(listen)
	return scheme + net.JoinHostPort(reachable(host), port)
}

// PublicURL checks the address that clients use. Its error has no subject.
func PublicURL(text string) (string, error) {
	origin, path, err := splitBase(text)
	if path != "" && path != "/v1" {
		return "", errors.New("must have no path: the gateway is served at the root of its host")
	}
	return origin, err
}

// ListenAddress checks an address to listen at. A port alone is on loopback.
func ListenAddress(text string) (string, error) {
	if !strings.Contains(text, ":") {
		text = "127.0.0.1:" + text
	}
	text = strings.TrimSuffix(strings.TrimPrefix(text, "http://"), "/")
	_, port, err := net.SplitHostPort(text)
	if _, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil {
		return "", errors.New("write a host and a port up to 65535, like 127.0.0.1:8080, or :8080 for every interface")
	}
	return text, nil
}

// reachable turns "every interface" into a host that can be dialed.
func reachable(host string) string {
	if host == "" || host == "0.0.0.0" || host == "::" {
		return "127.0.0.1"
	}
	return host
}

// webURL reads an http or https URL. Without a scheme, a host on the local
// network gets http and any other gets https. The error never quotes the text,
// which may hold a password.
func webURL(text string) (*url.URL, error) {
	guess := !strings.Contains(text, "://")
	if guess {
		text = "https://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.HasSuffix(u.Host, ":") || (u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New("is not an http or https URL, like https://api.example.com/v1")
	}
	if guess && isLocal(u.Hostname()) {
		u.Scheme = "http"
	}
	return u, nil
}

func isLocal(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	return !strings.Contains(host, ".")
}

// splitBase reads a URL that paths will be added to. Its path has no final slash.
func splitBase(text string) (origin, path string, err error) {
	u, err := webURL(text)
	switch {
	case err != nil:
		return "", "", err
	case u.User != nil:
		return "", "", errors.New("must not hold a user name or password")
	case u.RawQuery != "" || u.Fragment != "":
		return "", "", errors.New("must not have a ?query or a #fragment, since paths are added to it")
	}
	return u.Scheme + "://" + strings.ToLower(u.Host), strings.TrimRight(u.EscapedPath(), "/"), nil
}

func origin(baseURL string) string {
	origin, _, _ := splitBase(baseURL)
	return origin
}

var (
	modelEndpoint  = regexp.MustCompile(`/(chat/completions|messages|responses)$`)
	repeatedV1     = regexp.MustCompile(`(/+v1)+$`)
	vendorEndpoint = regexp.MustCompile(`(/+v\d+(beta)?)*((/web)?/search)?$`)
)

// providerURL completes a provider's base URL. A path of the provider's own is kept.
func providerURL(text string) (string, error) {
	origin, path, err := splitBase(text)
	if err != nil {
		return "", err
	}
	path = repeatedV1.ReplaceAllString(modelEndpoint.ReplaceAllString(path, ""), "/v1")
	if known := providerAt(origin); known != nil && (path == "/v1" || strings.HasPrefix(known.baseURL, origin+path)) {
		return known.baseURL, nil
	}
	// Anthropic's clients add /v1 themselves, so vendors publish ".../anthropic" without it.
	if strings.HasSuffix(path, "/anthropic") {
		path += "/v1"
	}
	return origin + cmp.Or(path, "/v1"), nil
}

// vendorURL cuts a vendor's base URL back to the root of its service.
func vendorURL(text, apiPrefix string) (string, error) {
	origin, path, err := splitBase(text)
	return origin + strings.TrimSuffix(vendorEndpoint.ReplaceAllString(path, ""), apiPrefix), err
}
