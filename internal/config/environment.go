package config

import (
	"cmp"
	"net"
	"strings"
)

const ollamaPort = "11434"

// ownKeyPrefix begins the keys that toolgate itself issues.
const ownKeyPrefix = "tm_vk_"

// ProviderVariables lists the variables that turn a provider on when there is no file.
func ProviderVariables() []string {
	var names []string
	for _, known := range knownProviders {
		names = append(names, known.keyVars...)
	}
	return append(names, "OLLAMA_HOST")
}

func fromEnvironment(getenv func(string) string) (*Config, error) {
	value := func(name string) string { return strings.TrimSpace(getenv(name)) }
	c := defaults()
	c.Providers = map[string]*Provider{}
	for _, known := range knownProviders {
		for _, variable := range known.keyVars {
			switch key := value(variable); {
			case strings.HasPrefix(key, ownKeyPrefix):
				// A shell that was set up for a client of this gateway.
				c.warnf(variable, "ignored, because it holds a toolgate key and not the provider's")
			case key != "" && c.Providers[known.name] == nil:
				c.Providers[known.name] = &Provider{APIKey: key}
			}
		}
	}
	if host := value("OLLAMA_HOST"); host != "" {
		c.Providers["ollama"] = &Provider{BaseURL: ollamaURL(host), APIKey: value("OLLAMA_API_KEY")}
	}
	for _, known := range c.Vendors.known() {
		if known.keyVar != "" && value(known.keyVar) != "" {
			*known.slot = &Vendor{APIKey: value(known.keyVar)}
		}
	}
	if address := value("SEARXNG_URL"); address != "" {
		c.Vendors.SearXNG = &Vendor{BaseURL: address}
	}
	return finish(c, getenv)
}

// ollamaURL reads an address as Ollama reads OLLAMA_HOST: without a scheme it
// is plain HTTP, and both the host and the port are optional.
func ollamaURL(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	hostPort, path, _ := strings.Cut(address, "/")
	host, port, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	return "http://" + net.JoinHostPort(reachable(host), cmp.Or(port, ollamaPort)) + "/" + path
}
