package transport

import (
	"slices"
	"sync"
	"time"
)

// pool holds the connections that wait for another request.
type pool struct {
	mu     sync.Mutex
	byHost map[string][]*conn // oldest first
}

// take gives the newest connection to host that is still open, or nil.
func (p *pool) take(host string) *conn {
	for {
		c := p.pop(host)
		if c == nil || c.isQuiet() {
			return c
		}
		c.close()
	}
}

func (p *pool) pop(host string) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.byHost[host]
	last := len(idle) - 1
	if last < 0 {
		return nil
	}
	c := idle[last]
	p.byHost[host] = slices.Delete(idle, last, last+1)
	return c
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.byHost[c.host]) >= mostIdle {
		c.close()
		return
	}
	if p.byHost == nil {
		p.byHost = map[string][]*conn{}
	}
	p.byHost[c.host] = append(p.byHost[c.host], c)
	if c.expiry == nil {
		c.expiry = time.AfterFunc(idleLimit, func() { p.expire(c) })
	} else {
		c.expiry.Reset(idleLimit)
	}
}

// expire closes c, unless a request has taken it.
func (p *pool) expire(c *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.Index(p.byHost[c.host], c); at >= 0 {
		p.byHost[c.host] = slices.Delete(p.byHost[c.host], at, at+1)
		c.close()
	}
}

func (p *pool) closeAll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, idle := range p.byHost {
		for _, c := range idle {
			c.close()
		}
	}
	clear(p.byHost)
}
