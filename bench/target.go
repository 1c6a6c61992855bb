package main

import (
	"cmp"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

type kind int

const (
	plainProxy kind = iota // neither translates nor searches
	otherGateway
	ours
)

const bareProxy = "bare proxy"

// target is a server under measurement.
type target struct {
	name       string
	kind       kind
	url        *url.URL
	pid        int
	key, model string
	header     []string

	metrics string        // toolgate's private listener
	ready   time.Duration // from its start to its first answer
	stop    func()

	// Only for toolgate.
	org     string
	command []string     // the program and its configuration
	browser *http.Client // signed in to the console
}

// resources is what a process has used.
type resources struct {
	cpu                time.Duration
	residentKB, peakKB float64
}

func (t *target) modelFor(w *workload) string { return cmp.Or(t.model, "bench-"+string(w.provider)) }

// adapt returns what t runs in a workload's row, or nil if it has no part in it.
func (t *target) adapt(w *workload) *workload {
	switch {
	case t.kind == plainProxy:
		return w.plain()
	case t.kind == otherGateway && (w.searches > 0 || w.logged):
		return nil
	}
	return w
}

// parsePeer describes a gateway that someone else started.
func parsePeer(spec string) (p target, err error) {
	p = target{name: "peer", kind: otherGateway, key: "none", stop: func() {}}
	for setting := range strings.SplitSeq(spec, ",") {
		switch name, value, _ := strings.Cut(setting, "="); name {
		case "name":
			p.name = value
		case "url":
			p.url, err = url.Parse(strings.TrimSuffix(strings.TrimSuffix(value, "/"), "/v1"))
		case "pid":
			p.pid, err = strconv.Atoi(value)
		case "key":
			p.key = value
		case "model":
			p.model = value
		case "header":
			p.header = append(p.header, value)
		default:
			err = fmt.Errorf("unknown setting %q", name)
		}
		if err != nil {
			return p, err
		}
	}
	if p.url == nil || p.url.Scheme != "http" || p.url.Port() == "" || p.pid <= 0 {
		return p, errors.New("a peer needs url=http://HOST:PORT and its pid")
	}
	return p, nil
}

// withTargets starts every target afresh, the bare proxy first, for one call of use.
func (b *bench) withTargets(ctx context.Context, logged bool, use func([]*target) error) error {
	starters := []func(context.Context) (*target, error){b.startProxy}
	// nginx does not speak HTTP/2 to an upstream.
	if _, err := exec.LookPath("nginx"); err == nil && !b.tls {
		starters = append(starters, b.startNginx)
	}
	starters = append(starters, func(ctx context.Context) (*target, error) { return b.startToolgate(ctx, logged) })
	var targets []*target
	for _, start := range starters {
		t, err := start(ctx)
		if err != nil {
			return err
		}
		defer t.stop()
		targets = append(targets, t)
	}
	for i := range b.peers {
		targets = append(targets, &b.peers[i])
	}
	return use(targets)
}

func (b *bench) startProxy(ctx context.Context) (*target, error) {
	t := &target{name: bareProxy, url: freeURL()}
	return t, b.launch(ctx, t, dials, filepath.Join(b.dir, "proxy"), t.url.Host, b.mock.server.URL)
}

const nginxConfig = `daemon off; master_process off; pid nginx.pid; error_log stderr;
events { worker_connections 16384; }
http {
  access_log off; keepalive_requests 1000000000; client_max_body_size 0; client_body_buffer_size 256k;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  upstream mock { server %s; keepalive 4096; keepalive_requests 1000000000; }
  server {
    listen %s backlog=4096;
    location / { proxy_pass http://mock; proxy_http_version 1.1; proxy_set_header Connection ""; proxy_buffering off; }
  }
}`

func (b *bench) startNginx(ctx context.Context) (*target, error) {
	t := &target{name: "nginx", url: freeURL()}
	dir, err := os.MkdirTemp(b.dir, "nginx")
	if err != nil {
		return nil, err
	}
	config := filepath.Join(dir, "nginx.conf")
	if err := os.WriteFile(config, fmt.Appendf(nil, nginxConfig, b.mock.server.Listener.Addr(), t.url.Host), 0o600); err != nil {
		return nil, err
	}
	return t, b.launch(ctx, t, dials, "nginx", "-e", "stderr", "-p", dir, "-c", config)
}

func dials(t *target) bool {
	conn, err := net.Dial("tcp", t.url.Host)
	return err == nil && conn.Close() == nil
}

// launch starts a target's process, and waits until it is ready. Its output
// goes to a file, as a service's would, and never through this process.
func (b *bench) launch(ctx context.Context, t *target, ready func(*target) bool, program string, args ...string) error {
	output, err := os.CreateTemp(b.dir, "output")
	if err != nil {
		return err
	}
	defer output.Close()
	ctx, kill := context.WithCancel(ctx)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.Env = output, output, []string{}
	if b.tls {
		authority := filepath.Join(b.dir, "mock.pem")
		cmd.Env = []string{"SSL_CERT_FILE=" + authority}
		err = os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: b.mock.server.Certificate().Raw}), 0o600)
	}
	start := time.Now()
	if err == nil {
		err = startOn(b.core, cmd)
	}
	if err != nil {
		kill()
		return err
	}
	t.pid, t.stop = cmd.Process.Pid, func() {
		kill()
		_ = cmd.Wait() // it reports the kill
		_ = os.Remove(output.Name())
	}
	for !ready(t) {
		if time.Since(start) > 20*time.Second || ctx.Err() != nil {
			said, _ := os.ReadFile(output.Name())
			t.stop()
			return fmt.Errorf("%s did not start: %s", t.name, said)
		}
		time.Sleep(time.Millisecond)
	}
	t.ready = time.Since(start)
	return nil
}

// lastPort is below the ports that the system hands out, which a connection could take before the target listens.
var lastPort = 20000

func freeURL() *url.URL {
	for {
		lastPort++
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", lastPort)); err == nil {
			defer listener.Close()
			return &url.URL{Scheme: "http", Host: listener.Addr().String()}
		} else if lastPort > 30000 {
			panic(err) // the mock is listening, so loopback works
		}
	}
}
