package gateway

import (
	"crypto/tls"
	"sync"
	"time"

	"github.com/toolgate/toolgate/internal/config"
)

// certificate is the TLS certificate, read again once a minute so that renewing
// it needs no restart.
type certificate struct {
	files config.TLS

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
}

// newCertificate gives nil if the configuration names none.
func newCertificate(cfg *config.Config) (*certificate, error) {
	if cfg.TLS.CertFile == "" {
		return nil, nil
	}
	c := &certificate{files: cfg.TLS}
	if err := c.load(); err != nil {
		return nil, cfg.Errorf("tls", "%v", err)
	}
	return c, nil
}

func (c *certificate) load() error {
	c.read = time.Now()
	pair, err := tls.LoadX509KeyPair(c.files.CertFile, c.files.KeyFile)
	if err == nil {
		c.current = &pair
	}
	return err
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) >= time.Minute {
		_ = c.load() // halfway through a renewal the files disagree, and the old pair still serves
	}
	return c.current, nil
}
