package config

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolgate/toolgate/internal/suggest"
)

// checker fills in defaults and collects every mistake.
type checker struct {
	*Config
	getenv func(string) string
	errs   []error
}

func finish(config *Config, getenv func(string) string) (*Config, error) {
	c := &checker{Config: config, getenv: getenv}
	c.server()
	c.database()
	c.limits()
	c.signIn()
	for name, provider := range sorted(c.Providers) {
		c.provider(name, provider)
	}
	for name, model := range sorted(c.Models) {
		c.model(name, model)
	}
	for _, known := range c.Vendors.known() {
		if *known.slot != nil {
			c.vendor(known, *known.slot)
		}
	}
	for name, server := range sorted(c.MCP) {
		c.mcpServer(name, server)
	}
	if c.errs != nil {
		return nil, errors.Join(c.errs...)
	}
	return config, nil
}

func (c *checker) fail(path, format string, args ...any) {
	c.errs = append(c.errs, c.Errorf(path, format, args...))
}

func (c *checker) try(path string, err error) {
	if err != nil {
		c.fail(path, "%v", err)
	}
}

func (c *checker) server() {
	var err error
	c.Listen, err = ListenAddress(c.Listen)
	c.try("listen", err)
	if c.Metrics.Listen != "" {
		c.Metrics.Listen, err = ListenAddress(c.Metrics.Listen)
		c.try("metrics.listen", err)
	}
	if c.PublicURL != "" {
		c.PublicURL, err = PublicURL(c.PublicURL)
		c.try("public_url", err)
	}
	if (c.TLS.CertFile == "") != (c.TLS.KeyFile == "") {
		c.fail("tls", "needs both cert_file and key_file")
	} else if c.TLS.CertFile != "" {
		c.TLS = TLS{CertFile: c.absolute("tls.cert_file", c.TLS.CertFile), KeyFile: c.absolute("tls.key_file", c.TLS.KeyFile)}
	}
	oneOf(c, "stream", &c.Stream, []string{string(StreamWhole), string(StreamLive)})
	oneOf(c, "log_level", &c.LogLevel, []string{"debug", "info", "warn", "error"})
}

func (c *checker) database() {
	scheme, rest, isURL := strings.Cut(c.Database, "://")
	switch {
	case c.Database == "" && dataDir(c.getenv) == "":
		c.Database = c.absolute("database", "toolgate.db")
	case c.Database == "":
		c.Database = filepath.Join(dataDir(c.getenv), "toolgate", "toolgate.db")
	case scheme == "postgres" && isURL, scheme == "postgresql" && isURL:
	case scheme == "sqlite" && isURL:
		c.Database = c.absolute("database", rest)
	case isURL, c.Database == ":memory:", strings.HasPrefix(c.Database, "host="), strings.Contains(c.Database, "password="):
		c.fail("database", "expected the path of a SQLite file, or a URL like postgres://user:password@host/name")
	default:
		c.Database = c.absolute("database", c.Database)
	}
}

// absolute reads a path as relative to the configuration file, so that every
// command finds the same file from any directory.
func (c *checker) absolute(setting, path string) string {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok && homeDir(c.getenv) != "" {
		return filepath.Join(homeDir(c.getenv), rest)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(c.File), path)
	}
	path, err := filepath.Abs(path)
	c.try(setting, err)
	return path
}

func (c *checker) limits() {
	within := func(path string, value, most int) {
		if value < 1 || value > most {
			c.fail(path, "must be from 1 to %d", most)
		}
	}
	within("limits.request_body_mb", c.Limits.RequestBodyMB, 1024)
	within("request_log.keep_days", c.RequestLog.KeepDays, 30)
	within("request_log.max_mb", c.RequestLog.MaxMB, 1<<24)
}

func (c *checker) signIn() {
	if !c.written("admin.token") {
		c.Admin.Token = strings.TrimSpace(c.getenv("TOOLGATE_ADMIN_TOKEN"))
	}
	c.key("admin.token", &c.Admin.Token)
	if token := c.Admin.Token; token != "" && len(token) < 16 {
		c.warnf("admin.token", "is short enough to guess: use at least 16 random characters")
	}
	if c.OIDC == nil {
		return
	}
	if _, err := webURL(c.OIDC.Issuer); err != nil || !strings.Contains(c.OIDC.Issuer, "://") {
		c.fail("oidc.issuer", "expected the identity provider's URL, like https://accounts.example.com")
	}
	if c.OIDC.ClientID == "" {
		c.fail("oidc.client_id", "is required")
	}
	for i, email := range c.OIDC.Operators {
		if strings.Count(email, "@") != 1 || strings.ContainsAny(email, ", ") {
			c.fail(fmt.Sprintf("oidc.operators[%d]", i), "expected one email address")
		}
	}
}

var (
	keyCharacters = regexp.MustCompile(`^[ -~]*$`)
	bareVariable  = regexp.MustCompile(`^\$[A-Z_][A-Z0-9_]*$|^%[A-Z_][A-Z0-9_]*%$|^os\.environ/|^\$\{`)
)

// key checks a secret that will travel in a header. It drops the quotes that
// some environment files pass on as part of a value, and a scheme copied with it.
func (c *checker) key(path string, key *string) {
	if n := len(*key); n >= 2 && (*key)[0] == (*key)[n-1] && strings.ContainsAny((*key)[:1], `"'`) {
		*key = strings.TrimSpace((*key)[1 : n-1])
	}
	if scheme, rest, ok := strings.Cut(*key, " "); ok && strings.EqualFold(scheme, "Bearer") {
		*key = strings.TrimSpace(rest)
	}
	switch {
	case bareVariable.MatchString(*key):
		c.fail(path, "to read it from a variable, write ${NAME}, with both braces")
	case !keyCharacters.MatchString(*key):
		c.fail(path, "holds a line break, a curly quote or another character that no key has: copy it again")
	}
}

func (c *checker) headers(path string, headers map[string]string) {
	for name, value := range sorted(headers) {
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			c.fail(path, `holds a name that no header can have: write each as "Name: value"`)
		case !httpguts.ValidHeaderFieldValue(value):
			c.fail(path+"."+name, "holds a line break or a control character")
		case value == "":
			delete(headers, name)
		}
	}
}

// oneOf checks a choice in any case, and leaves it in lower case.
func oneOf[T ~string](c *checker, path string, value *T, choices []string) {
	if value == nil {
		return
	}
	choice := strings.ToLower(string(*value))
	if *value = T(choice); !slices.Contains(choices, choice) {
		c.fail(path, "must be one of %s.%s", strings.Join(choices, ", "), suggest.Hint(choice, choices))
	}
}

func eachOneOf[T ~string](c *checker, path string, values []T, choices []string) {
	for i := range values {
		oneOf(c, fmt.Sprintf("%s[%d]", path, i), &values[i], choices)
	}
}

func sorted[K cmp.Ordered, V any](m map[K]V) iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}
