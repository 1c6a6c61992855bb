package transport

import (
	"slices"
	"sync"
	"time"
)

const sweepEvery = 2 * time.Second

// pool holds the connections that wait for another request.
type pool struct {
	mu       sync.Mutex
	byHost   map[string][]*conn // oldest first
	sweepDue bool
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
	if c.sweeps = 0; !p.sweepDue {
		p.sweepDue = true
		time.AfterFunc(sweepEvery, p.sweep)
	}
}

// sweep closes the connections that have waited too long, and those that their server has closed.
func (p *pool) sweep() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for host, idle := range p.byHost {
		p.byHost[host] = slices.DeleteFunc(idle, func(c *conn) bool {
			c.sweeps++
			spent := c.sweeps > int(idleLimit/sweepEvery) || !c.isQuiet()
			if spent {
				c.close()
			}
			return spent
		})
		if len(p.byHost[host]) == 0 {
			delete(p.byHost, host)
		}
	}
	if p.sweepDue = len(p.byHost) > 0; p.sweepDue {
		time.AfterFunc(sweepEvery, p.sweep)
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
