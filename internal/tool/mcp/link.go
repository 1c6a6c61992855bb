package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/singleflight"

	"github.com/toolgate/toolgate/internal/tool"
)

const (
	listLifetime = time.Minute
	idleLifetime = 15 * time.Minute // of a session, and so of a command's process
)

// link is one organization's connection to a server.
type link struct {
	server  *Server
	current atomic.Pointer[listing]
	flight  singleflight.Group
}

// listing is a session and the tools that it offered a short while ago.
type listing struct {
	*session
	functions []tool.Function
	at        time.Time
}

func (l *listing) alive() bool { return l != nil && l.life.Err() == nil }
func (l *listing) fresh() bool { return l.alive() && time.Since(l.at) < listLifetime }

type session struct {
	*sdk.ClientSession
	life context.Context // ends when the session does
	end  context.CancelFunc
	idle *time.Timer
}

func (l *link) functions(ctx context.Context) ([]tool.Function, error) {
	fresh, err := l.ready(ctx)
	if err != nil {
		return nil, scrub(ctx, err)
	}
	if len(fresh.functions) == 0 {
		return nil, errors.New("its server offers none of the tools that this gateway allows")
	}
	return fresh.functions, nil
}

func (l *link) call(ctx context.Context, name, arguments string) (*sdk.CallToolResult, error) {
	params := &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(cmp.Or(strings.TrimSpace(arguments), "{}"))}
	for again := true; ; again = false {
		fresh, err := l.ready(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := fresh.CallTool(ctx, params)
		// A tool can have effects, so only a call that no session took is sent again.
		if !again || (!errors.Is(err, sdk.ErrSessionMissing) && !errors.Is(err, sdk.ErrConnectionClosed)) {
			return reply, err
		}
		fresh.end()
	}
}

// ready gives a live session with a recent list of tools. Callers share one
// attempt to get it, which goes on if one of them leaves.
func (l *link) ready(ctx context.Context) (*listing, error) {
	if known := l.current.Load(); known.fresh() {
		return known, nil
	}
	select {
	case outcome := <-l.flight.DoChan("", func() (any, error) { return l.refresh() }):
		return outcome.Val.(*listing), outcome.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *link) refresh() (*listing, error) {
	known := l.current.Load()
	if known.fresh() { // another caller's attempt has just ended
		return known, nil
	}
	ctx, cancel := context.WithTimeout(l.server.life, l.server.options.Timeout)
	defer cancel()
	if known.alive() {
		if fresh, err := l.list(ctx, known.session); err == nil {
			return fresh, nil
		}
	}
	opened, err := l.server.connect(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return l.list(ctx, opened)
}

// list asks a session for its tools, and ends it if it cannot say.
func (l *link) list(ctx context.Context, s *session) (*listing, error) {
	var offered []*sdk.Tool
	for t, err := range s.Tools(ctx, nil) {
		if err != nil {
			s.end()
			return nil, err
		}
		offered = append(offered, t)
	}
	s.idle.Reset(idleLifetime + l.server.options.Timeout)
	fresh := &listing{s, l.describe(offered), time.Now()}
	l.current.Store(fresh)
	return fresh, nil
}

func (s *Server) connect(ctx context.Context) (*session, error) {
	s.mu.Lock()
	if err := s.life.Err(); err != nil {
		s.mu.Unlock()
		return nil, err
	}
	s.closing.Add(1)
	s.mu.Unlock()

	// With no capabilities, a server cannot ask for roots, sampling or a person's input.
	client := sdk.NewClient(&sdk.Implementation{Name: "toolgate", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	connected, err := client.Connect(ctx, s.options.transport(), nil)
	if err != nil {
		s.closing.Done()
		return nil, err
	}
	life, end := context.WithCancel(s.life)
	opened := &session{connected, life, end, time.AfterFunc(idleLifetime, end)}
	go func() {
		_ = connected.Wait()
		end()
	}()
	context.AfterFunc(life, func() {
		defer s.closing.Done()
		opened.idle.Stop()
		_ = connected.Close()
	})
	return opened, nil
}
