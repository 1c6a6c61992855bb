package transport_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/toolgate/toolgate/internal/transport"
)

const (
	ok      = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
	chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
)

// eachTransport holds ours to what the standard one does.
func eachTransport(t *testing.T, test func(*testing.T, http.RoundTripper)) {
	ours, standard := transport.New(nil), &http.Transport{DisableCompression: true, MaxResponseHeaderBytes: 256 << 10}
	t.Cleanup(ours.CloseIdleConnections)
	t.Cleanup(standard.CloseIdleConnections)
	t.Run("ours", func(t *testing.T) { test(t, ours) })
	t.Run("standard", func(t *testing.T) { test(t, standard) })
}

// peer is the server's end of a connection.
type peer struct {
	net.Conn
	requests *bufio.Reader
	number   int64 // from 1
}

func (p peer) say(text string) { _, _ = io.WriteString(p, text) }

// hear reads a whole request, and reports false if the client has closed instead.
func (p peer) hear() bool {
	req, err := http.ReadRequest(p.requests)
	if err == nil {
		_, err = io.Copy(io.Discard, req.Body)
	}
	return err == nil
}

func serve(t *testing.T, talk func(peer)) (url string, connections *atomic.Int64) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	connections = new(atomic.Int64)
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { conn.Close() })
			p := peer{conn, bufio.NewReader(conn), connections.Add(1)}
			go func() {
				defer conn.Close()
				talk(p)
			}()
		}
	}()
	return "http://" + listener.Addr().String(), connections
}

func send(ctx context.Context, via http.RoundTripper, url, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	return via.RoundTrip(req)
}

// post gives the reply's status and body, or "no reply" or "cut short".
func post(t *testing.T, via http.RoundTripper, url, body string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	resp, err := send(ctx, via, url, body)
	if ctx.Err() != nil {
		return "hung"
	} else if err != nil {
		return "no reply"
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		return "cut short"
	}
	return fmt.Sprint(resp.StatusCode, " ", string(text))
}

func TestRepliesAndTheirConnections(t *testing.T) {
	for _, tt := range []struct {
		name, reply string
		closes      bool
		want        string
		connections int64 // for two requests
	}{
		{"with a length", ok, false, "200 ok", 1},
		{"chunked, with a trailer", chunked + "1\r\no\r\n1\r\nk\r\n0\r\nX-Done: 1\r\n\r\n", false, "200 ok", 1},
		{"empty", "HTTP/1.1 204 No Content\r\n\r\n", false, "204 ", 1},
		{"an error", "HTTP/1.1 429 Slow Down\r\nContent-Length: 2\r\n\r\nno", false, "429 no", 1},
		{"a redirect", "HTTP/1.1 307 Moved\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n", false, "307 ", 1},
		{"after informational ones", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\n" + ok, false, "200 ok", 1},
		{"that asks to close", "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok", false, "200 ok", 2},
		{"ended by closing", "HTTP/1.0 200 OK\r\n\r\nok", true, "200 ok", 2},
		{"short of its length", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nok", true, "cut short", 2},
		{"with no last chunk", chunked + "2\r\nok\r\n", true, "cut short", 2},
		{"with a broken chunk", chunked + "zz\r\nok\r\n", false, "cut short", 2},
		{"with two lengths", "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Length: 1\r\n\r\nok", false, "no reply", 2},
		{"with a huge header", "HTTP/1.1 200 OK\r\nX: " + strings.Repeat("x", 300<<10) + "\r\nContent-Length: 2\r\n\r\nok", false, "no reply", 2},
		{"informational for ever", strings.Repeat("HTTP/1.1 102 Processing\r\n\r\n", 20_000), false, "no reply", 2},
		{"not HTTP", "SSH-2.0-OpenSSH\r\n", false, "no reply", 2},
		{"none", "", true, "no reply", 2},
	} {
		t.Run(tt.name, func(t *testing.T) {
			eachTransport(t, func(t *testing.T, via http.RoundTripper) {
				url, connections := serve(t, func(p peer) {
					for p.hear() {
						if p.say(tt.reply); tt.closes {
							return
						}
					}
				})
				for range 2 {
					if got := post(t, via, url, "{}"); got != tt.want {
						t.Errorf("got %q, want %q", got, tt.want)
					}
				}
				if got := connections.Load(); got != tt.connections {
					t.Errorf("%d connections, want %d", got, tt.connections)
				}
			})
		})
	}
}

func TestSpoiltConnectionIsNotUsedAgain(t *testing.T) {
	const stray = "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nstray"
	for name, tt := range map[string]struct {
		reply    string
		whenIdle func(peer)
	}{
		"closed":                 {ok, func(p peer) { p.Close() }},
		"reset":                  {ok, func(p peer) { _ = p.Conn.(*net.TCPConn).SetLinger(0); p.Close() }},
		"written to":             {ok, func(p peer) { p.say(stray) }},
		"bytes behind the reply": {ok + stray, func(peer) {}},
	} {
		t.Run(name, func(t *testing.T) {
			first := make(chan peer, 1)
			url, connections := serve(t, func(p peer) {
				if p.number == 1 && p.hear() {
					p.say(tt.reply)
					first <- p
				}
				for p.hear() {
					p.say(ok)
				}
			})
			via := transport.New(nil)
			defer via.CloseIdleConnections()
			got := post(t, via, url, "{}")
			tt.whenIdle(<-first)
			time.Sleep(20 * time.Millisecond) // for the packet to cross loopback
			if got += ", " + post(t, via, url, "{}"); got != "200 ok, 200 ok" || connections.Load() != 2 {
				t.Errorf("got %q on %d connections, want two answers on two", got, connections.Load())
			}
		})
	}
}

func TestRequestThatMayHaveArrivedIsNotRepeated(t *testing.T) {
	eachTransport(t, func(t *testing.T, via http.RoundTripper) {
		var heard atomic.Int64
		url, _ := serve(t, func(p peer) {
			for p.hear() && heard.Add(1) != 2 {
				p.say(ok)
			}
		})
		if got := post(t, via, url, "{}") + ", " + post(t, via, url, "{}"); got != "200 ok, no reply" || heard.Load() != 2 {
			t.Errorf("got %q, and the server heard %d requests; want an answer, a failure and 2", got, heard.Load())
		}
	})
}

var huge = strings.Repeat("x", 32<<20)

func TestRefusalBeforeTheBodyIsRead(t *testing.T) {
	eachTransport(t, func(t *testing.T, via http.RoundTripper) {
		url, connections := serve(t, func(p peer) {
			if _, err := http.ReadRequest(p.requests); err == nil {
				p.say("HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nno")
				<-t.Context().Done()
			}
		})
		if got := post(t, via, url, huge) + ", " + post(t, via, url, huge); got != "413 no, 413 no" || connections.Load() != 2 {
			t.Errorf("got %q on %d connections, want two refusals on two", got, connections.Load())
		}
	})
}

func TestAResetWhileWritingIsTheNetworksError(t *testing.T) {
	url, _ := serve(t, func(p peer) { _, _ = http.ReadRequest(p.requests) })
	req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(huge))
	req.Body = io.NopCloser(&net.Buffers{[]byte(huge)})
	resp, err := transport.New(nil).RoundTrip(req)
	if err == nil {
		resp.Body.Close()
	}
	if _, ok := errors.AsType[*net.OpError](err); !ok {
		t.Errorf("got the error %#v, want the socket's", err)
	}
}

func TestSlowReaderGetsTheWholeBody(t *testing.T) {
	eachTransport(t, func(t *testing.T, via http.RoundTripper) {
		url, connections := serve(t, func(p peer) {
			time.Sleep(300 * time.Millisecond)
			p.say("HTTP/1.1 100 Continue\r\n\r\n")
			for p.hear() {
				p.say(ok)
			}
		})
		if got := post(t, via, url, huge) + ", " + post(t, via, url, "{}"); got != "200 ok, 200 ok" || connections.Load() != 1 {
			t.Errorf("got %q on %d connections, want two answers on one", got, connections.Load())
		}
	})
}

func TestStoppingHangsUp(t *testing.T) {
	stopped := errors.New("stopped")
	for _, tt := range []struct {
		name, body, reply string
		closes            bool // the body, and cancels nothing
	}{
		{"while writing", huge, "", false},
		{"before the header", "{}", "", false},
		{"within the body", "{}", chunked + "2\r\nok\r\n", false},
		{"by closing the body", "{}", chunked + "2\r\nok\r\n", true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			eachTransport(t, func(t *testing.T, via http.RoundTripper) {
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				returned, hungUp := make(chan struct{}), make(chan struct{})
				url, _ := serve(t, func(p peer) {
					_, _ = http.ReadRequest(p.requests)
					if p.say(tt.reply); tt.reply == "" {
						cancel(stopped)
					}
					<-returned
					_, _ = io.Copy(io.Discard, p)
					close(hungUp)
				})
				resp, err := send(ctx, via, url, tt.body)
				if err == nil {
					defer resp.Body.Close()
					time.AfterFunc(10*time.Millisecond, func() {
						if tt.closes {
							resp.Body.Close()
						} else {
							cancel(stopped)
						}
					})
					_, err = io.ReadAll(resp.Body)
				}
				if close(returned); err == nil || !tt.closes && !errors.Is(err, stopped) {
					t.Errorf("got the error %v, want the cause of the stop", err)
				}
				<-hungUp
			})
		})
	}
}

func TestRequestIsWrittenAsTheStandardTransportWouldWriteIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		dump, _ := httputil.DumpRequest(r, true)
		_, _ = w.Write(dump)
	}))
	defer server.Close()
	var got []string
	eachTransport(t, func(t *testing.T, via http.RoundTripper) {
		got = append(got, post(t, via, server.URL+"/v1/a%20b?x=1", `{"é":1}`))
	})
	if got[0] != got[1] || !strings.HasSuffix(got[0], `{"é":1}`) {
		t.Errorf("ours wrote\n%s\nand the standard one\n%s", got[0], got[1])
	}
}

func TestConcurrentRepliesNeverMix(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for piece := 1 + len(body)/7; len(body) > 0; body = body[min(piece, len(body)):] {
			_, _ = w.Write(body[:min(piece, len(body))])
			w.(http.Flusher).Flush()
		}
	}))
	defer server.Close()
	via := transport.New(nil)
	defer via.CloseIdleConnections()
	var clients sync.WaitGroup
	for client := range 8 {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(client)))
			for i := range 40 {
				body := strings.Repeat(fmt.Sprint(client, "/", i, " "), 1+random.IntN(1<<random.IntN(17)))
				resp, err := send(t.Context(), via, server.URL, body)
				if err != nil {
					t.Error(err)
					return
				}
				// Some are left half read, and must not spoil the next.
				want, reply := body, iotest.HalfReader(resp.Body)
				if random.IntN(3) == 0 {
					want, reply = body[:len(body)/2], io.LimitReader(reply, int64(len(body)/2))
				}
				got, err := io.ReadAll(reply)
				if resp.Body.Close(); err != nil || string(got) != want {
					t.Errorf("client %d, request %d: %d bytes came back for %d, or other ones: %v", client, i, len(got), len(want), err)
				}
			}
		})
	}
	clients.Wait()
}

func TestIdleConnectionIsKeptForNinetySeconds(t *testing.T) {
	url, connections := serve(t, func(p peer) {
		for p.hear() {
			p.say(ok)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		via := transport.New(func(_ context.Context, network, address string) (net.Conn, error) {
			if address != "xn--bcher-kva.test:80" {
				t.Errorf("dialled %s", address)
			}
			return new(net.Dialer).DialContext(context.Background(), network, strings.TrimPrefix(url, "http://"))
		})
		defer via.CloseIdleConnections()
		for _, step := range []struct {
			idle        time.Duration
			connections int64
		}{{0, 1}, {89 * time.Second, 1}, {89 * time.Second, 1}, {93 * time.Second, 2}} {
			time.Sleep(step.idle)
			if got := post(t, via, "http://bücher.test/", "{}"); got != "200 ok" || connections.Load() != step.connections {
				t.Errorf("after %v got %q on connection %d, want an answer on %d", step.idle, got, connections.Load(), step.connections)
			}
		}
	})
}

func TestIdleConnectionThatItsServerLeftIsClosed(t *testing.T) {
	closed := make(chan struct{})
	url, _ := serve(t, func(p peer) {
		p.hear()
		p.say(ok)
		_ = p.Conn.(*net.TCPConn).CloseWrite()
		p.hear()
		close(closed)
	})
	post(t, transport.New(nil), url, "{}")
	select {
	case <-closed:
	case <-time.After(time.Minute):
		t.Error("the connection is still open")
	}
}
