package web

import (
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolgate/toolgate/internal/sim/vendorsim"
	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/tooltest"
)

// These addresses are only ever judged. The other tests dial nothing but their own servers.
func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: "1.1.1.1 8.8.8.8 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0 223.255.255.255 ::ffff:8.8.8.8 2606:4700::1111 2001:4860::8888",
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.0 100.100.100.200 127.0.0.1 127.255.255.254 168.63.129.16 169.254.169.254 172.16.0.1 172.31.255.255
			192.0.0.192 192.0.2.1 192.88.99.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::10.0.0.1 ::ffff:127.0.0.1 ::ffff:100.64.0.1 64:ff9b::a00:1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:a00:1:: 3fff::1
			fc00::1 fd00:ec2::254 fe80::1 fec0::1 ff02::1 2606:4700::1111%eth0`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(address)) != want {
				t.Errorf("isPublic(%s) is not %v", address, want)
			}
		}
	}
}

func serve(t *testing.T, handler http.Handler) (*httptest.Server, *atomic.Int64) {
	server, connections := httptest.NewUnstartedServer(handler), new(atomic.Int64)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server, connections
}

// readerFor is the reader, with one server of the test's own taken for the public internet.
func readerFor(public *httptest.Server) Fetcher {
	return newReader(func(to netip.AddrPort) bool { return to.String() == public.Listener.Addr().String() })
}

func readerOf(t *testing.T, public *httptest.Server, parameters string) tool.Function {
	return tooltest.Function(t, tool.NewRegistry(Fetch(readerFor(public))), "web:fetch", parameters)
}

func TestReaderDoesNotConnectToThisMachine(t *testing.T) {
	private, connections := serve(t, http.NotFoundHandler())
	fetch := tooltest.Function(t, tool.NewRegistry(Fetch(Reader())), "web:fetch", `{}`)
	for _, host := range []string{"127.0.0.1", "localhost", "[::ffff:127.0.0.1]"} {
		checkRefused(t, fetch, strings.Replace(private.URL, "127.0.0.1", host, 1), "not on the public internet")
	}
	public, _ := serve(t, http.RedirectHandler(private.URL, http.StatusFound))
	checkRefused(t, readerOf(t, public, `{}`), public.URL, "not on the public internet")
	if connections.Load() != 0 {
		t.Errorf("the private server got %d connections", connections.Load())
	}
}

// The proxy variables are read once, as a process starts, so the reader runs in a new one.
func TestReaderIgnoresProxyVariables(t *testing.T) {
	const marker = "TOOLGATE_TEST_BEHIND_PROXY"
	if os.Getenv(marker) == "" {
		proxy, connections := serve(t, http.NotFoundHandler())
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v")
		child.Env = []string{marker + "=1", "HTTP_PROXY=" + proxy.URL, "HTTPS_PROXY=" + proxy.URL}
		if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") || connections.Load() != 0 {
			t.Fatalf("the proxy got %d connections, and the test %v: %s", connections.Load(), err, out)
		}
		return
	}
	// Loopback is exempt from proxies, so the pages have a name, and no name resolves.
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("there is no name server")
	}}
	backend := newReader(func(to netip.AddrPort) bool { return "http://"+to.String() == os.Getenv("HTTP_PROXY") })
	for _, address := range []string{"http://page.invalid/", "https://page.invalid/"} {
		if via, _ := http.ProxyFromEnvironment(httptest.NewRequest(http.MethodGet, address, nil)); via == nil {
			t.Fatal("an ordinary client would not use the proxy either")
		}
		checkRefused(t, tooltest.Function(t, tool.NewRegistry(Fetch(backend)), "web:fetch", `{}`), address, "could not be resolved")
	}
}

func TestReaderIsFreeAfterParallelFails(t *testing.T) {
	server := site(t)
	sim, account := tooltest.Vendor(t, vendorsim.Parallel)
	sim.Script(vendorsim.Reply{Status: http.StatusInternalServerError})
	fetch := tooltest.Function(t, tool.NewRegistry(Fetch(ParallelFetch(parallelClient(account)), readerFor(server))), "web:fetch", `{}`)
	attempts := tooltest.Plan(t, fetch, `{"url":"`+server.URL+`/story"}`).Attempts
	if _, err := tooltest.Run(t, attempts[0]); err == nil || len(attempts) != 2 {
		t.Fatalf("the first of %d attempts gave %v", len(attempts), err)
	}
	if result, err := tooltest.Run(t, attempts[1]); err != nil || attempts[1].Hold != 0 || !strings.Contains(result.JSON, "A busy corner") {
		t.Errorf("the reader held %v, and gave %s and %v", attempts[1].Hold, result.JSON, err)
	}
}

func site(t *testing.T) *httptest.Server {
	mux := http.NewServeMux()
	page := func(path, contentType, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body)
		})
	}
	story := strings.Repeat("<p>The caf\xe9 on the corner opened in the spring, and has been full ever since.</p>", 12)
	page("/story", "text/html; charset=iso-8859-1", `<title>A busy corner</title><script>track()</script>
		<nav><a href="/">Home</a> <a href="/subscribe">Subscribe</a></nav><article>`+story+`</article>`)
	page("/data", "application/json", `{"padding":"`+strings.Repeat(" ", 2000)+`","city":"Zürich"}`)
	page("/file", "application/pdf", "%PDF")
	page("/app", "text/html", `<div id="root"></div><script>start()</script>`)
	page("/deep", "text/html", strings.Repeat("<div>", 20000))
	mux.Handle("/moved", http.RedirectHandler("/story", http.StatusMovedPermanently))
	mux.Handle("/loop", http.RedirectHandler("/loop", http.StatusFound))
	mux.HandleFunc("/endless", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain")
		w.Header().Set("Content-Encoding", "gzip")
		zipped, _ := gzip.NewWriterLevel(w, gzip.HuffmanOnly)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(zipped, strings.Repeat("more ", 4096))
		}
	})
	mux.HandleFunc("/stalled", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "the start")
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	server, _ := serve(t, mux)
	return server
}

func TestReaderGivesCleanText(t *testing.T) {
	server := site(t)
	read := func(path string) gjson.Result {
		result := tooltest.Call(t, readerOf(t, server, `{}`), `{"url":"`+server.URL+path+`"}`)
		if result.Fee != 0 || result.Fetches != 1 {
			t.Errorf("%s cost %v for %d fetches", path, result.Fee, result.Fetches)
		}
		return gjson.Parse(result.JSON)
	}
	story := read("/moved")
	if text := story.Get("content").Str; story.Get("url").Str != server.URL+"/story" || story.Get("title").Str != "A busy corner" || story.Get("truncated").Bool() ||
		strings.Count(text, "The café on") != 12 || strings.ContainsAny(text, "<>(") || strings.Contains(text, "Subscribe") {
		t.Errorf("the story is %s", story)
	}
	if data := read("/data").Get("content").Str; gjson.Get(data, "city").Str != "Zürich" {
		t.Errorf("the data ends %q", data[2000:])
	}
	if endless := read("/endless"); !endless.Get("truncated").Bool() || len(endless.Raw) != tool.MaxResult {
		t.Errorf("an endless page gave %d bytes", len(endless.Raw))
	}
}

func TestReaderSaysWhyItCannotRead(t *testing.T) {
	server := site(t)
	fetch := readerOf(t, server, `{}`)
	for path, want := range map[string]string{"/gone": "404", "/file": "application/pdf", "/app": "no text", "/deep": "no text", "/loop": "more than 5"} {
		checkRefused(t, fetch, server.URL+path, want)
	}
	checkRefused(t, readerOf(t, server, `{"blocked_domains":["127.0.0.1/story"]}`), server.URL+"/moved", "outside the domains")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := tooltest.Plan(t, fetch, `{"url":"`+server.URL+`/stalled"}`).Attempts[0].Run(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a stalled page gave %v", err)
	}
}
