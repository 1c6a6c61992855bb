// Package config reads toolgate's settings from a YAML file or, without one,
// from the environment. What it returns has been checked and has every default
// filled in.
package config

import (
	"time"

	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/money"
)

// Config is everything that an operator can set.
type Config struct {
	Listen    string `yaml:"listen"`
	PublicURL string `yaml:"public_url"` // how clients reach the gateway, with no final slash; may be empty
	TLS       TLS    `yaml:"tls"`
	Database  string `yaml:"database"` // an absolute SQLite path, or a PostgreSQL URL
	Stream    Stream `yaml:"stream"`
	LogLevel  string `yaml:"log_level"` // debug, info, warn or error

	Providers map[string]*Provider  `yaml:"providers"`
	Models    map[string]*Model     `yaml:"models"`
	Vendors   Vendors               `yaml:"vendors"`
	Tools     Tools                 `yaml:"tools"`
	MCP       map[string]*MCPServer `yaml:"mcp"`

	Limits     Limits     `yaml:"limits"`
	RequestLog RequestLog `yaml:"request_log"`
	Admin      Admin      `yaml:"admin"`
	Metrics    Metrics    `yaml:"metrics"`
	OIDC       *OIDC      `yaml:"oidc"`

	// File is the name of the file that was read, or empty if there was none.
	File string
	// Warnings describe settings that are valid, but probably not what was meant.
	Warnings []string

	places map[string]place // by each setting's path
}

// Stream is how a streamed answer with server tools arrives by default.
type Stream string

// The two ways to stream.
const (
	StreamWhole Stream = "whole"
	StreamLive  Stream = "live"
)

// TLS names the certificate to serve. Both paths are set, or neither is.
type TLS struct {
	CertFile string `yaml:"cert_file"`
	KeyFile  string `yaml:"key_file"`
}

// Provider is a place where models run.
type Provider struct {
	Protocols []llm.Protocol    `yaml:"protocols"`
	BaseURL   string            `yaml:"base_url"` // ready for "/chat/completions", "/messages" or "/responses"
	APIKey    string            `yaml:"api_key"`
	Headers   map[string]string `yaml:"headers"`

	// Kind is the well-known provider that this one is, going by its host and
	// then by its name. It is empty for any other.
	Kind string
}

// Vendors run the tools. A nil vendor is not enabled.
type Vendors struct {
	Tako     *Vendor `yaml:"tako"`
	Parallel *Vendor `yaml:"parallel"`
	SearXNG  *Vendor `yaml:"searxng"`
	Brave    *Vendor `yaml:"brave"`
	Exa      *Vendor `yaml:"exa"`
	Tavily   *Vendor `yaml:"tavily"`
}

// Vendor is one vendor's account.
type Vendor struct {
	APIKey         string      `yaml:"api_key"`          // empty: turned on, but not configured
	BaseURL        string      `yaml:"base_url"`         // the service's root: no API version and no final slash
	CallsPerMinute int         `yaml:"calls_per_minute"` // for each organization; 0 for no limit
	SearchModes    []string    `yaml:"search_modes"`     // Parallel only
	PricePerCall   money.Nanos `yaml:"price_per_call"`   // not for Tako or Parallel, whose prices vary by tool
}

// Tools adjusts the server tools. The names of tools and backends are checked
// where the tools are built.
type Tools struct {
	Disabled  []string                 `yaml:"disabled"`
	Timeouts  map[string]time.Duration `yaml:"timeouts"`
	WebSearch Backends                 `yaml:"web_search"`
	WebFetch  Backends                 `yaml:"web_fetch"`
}

// Backends says who serves a tool that is tied to no vendor.
type Backends struct {
	Backends []string `yaml:"backends"` // in order; nil for the default, empty for none
}

// MCPServer is a Model Context Protocol server, offered as a server tool.
// Exactly one of URL and Command is set.
type MCPServer struct {
	URL     string            `yaml:"url"`
	Headers map[string]string `yaml:"headers"`
	Command []string          `yaml:"command"`
	Env     map[string]string `yaml:"env"`

	Tools         []string      `yaml:"tools"`         // those that models may call; nil if not written
	Organizations []string      `yaml:"organizations"` // those that may use it; nil if not written
	PricePerCall  money.Nanos   `yaml:"price_per_call"`
	Timeout       time.Duration `yaml:"timeout"`
}

// Limits bound one request.
type Limits struct {
	WholeAnswer     time.Duration `yaml:"whole_answer"`
	StreamedAnswer  time.Duration `yaml:"streamed_answer"`
	KeepAlive       time.Duration `yaml:"keep_alive"`
	ProviderSilence time.Duration `yaml:"provider_silence"`
	RequestBodyMB   int           `yaml:"request_body_mb"`
}

// RequestLog bounds the stored turns.
type RequestLog struct {
	KeepDays int `yaml:"keep_days"`
	MaxMB    int `yaml:"max_mb"`
}

// Admin guards the admin API, which is off without a token.
type Admin struct {
	Token string `yaml:"token"`
}

// Metrics says where /metrics is served without the admin token, if anywhere.
type Metrics struct {
	Listen string `yaml:"listen"`
}

// OIDC turns on signing in to the console through OpenID Connect.
type OIDC struct {
	Issuer       string   `yaml:"issuer"`
	ClientID     string   `yaml:"client_id"`
	ClientSecret string   `yaml:"client_secret"`
	Operators    []string `yaml:"operators"` // email addresses
}

// DefaultListen is where the gateway listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:8080"

func defaults() *Config {
	return &Config{
		Listen:   DefaultListen,
		Stream:   StreamWhole,
		LogLevel: "info",
		Limits: Limits{
			WholeAnswer:     110 * time.Second,
			StreamedAnswer:  150 * time.Second,
			KeepAlive:       10 * time.Second,
			ProviderSilence: 10 * time.Minute,
			RequestBodyMB:   64,
		},
		RequestLog: RequestLog{KeepDays: 30, MaxMB: 1024},
		places:     map[string]place{},
	}
}
