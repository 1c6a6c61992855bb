package config

import (
	"cmp"
	"net"
	"os"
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
	for _, name := range []string{"toolgate.yml", DefaultFile + ".txt"} {
		if _, err := os.Stat(name); err == nil {
			c.warnf(name, "is not read: rename it to %s, or name it with --config", DefaultFile)
		}
	}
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
	// The makers' SDKs send a key to these addresses, so it may be another service's key.
	for _, sdk := range [][3]string{{"anthropic", "ANTHROPIC_BASE_URL", "/v1"}, {"openai", "OPENAI_BASE_URL", ""}} {
		provider, variable, version := c.Providers[sdk[0]], sdk[1], sdk[2]
		switch address := value(variable); {
		case provider == nil || address == "":
		case isOwnAddress(address), sdk[0] == "anthropic" && strings.HasPrefix(value("ANTHROPIC_AUTH_TOKEN"), ownKeyPrefix):
			c.warnf(variable, "ignored, because it points a client at toolgate itself")
		default:
			base, err := providerURL(address + version)
			if err != nil {
				return nil, c.Errorf(variable, "%v", err)
			}
			provider.BaseURL = base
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

func isOwnAddress(address string) bool {
	return strings.Replace(origin(address), "localhost", "127.0.0.1", 1) == "http://"+DefaultListen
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
