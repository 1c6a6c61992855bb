package main

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/sim/modelsim"
)

func testCorpus(t *testing.T) *corpus {
	c, err := loadCorpus(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func once(t *testing.T, server *httptest.Server, w *workload) error {
	l := newLoad(newExchange(&target{url: &url.URL{Host: server.Listener.Addr().String()}}, w), 1)
	defer l.close()
	_, err := l.run(t.Context(), 0)
	return err
}

func TestBodiesAreValidAndOfTheStatedSize(t *testing.T) {
	c := testCorpus(t)
	sim := modelsim.New(modelsim.Options{})
	sim.Handle(func(*modelsim.Request) modelsim.Step { return modelsim.Says(c.answer(5)) })
	server := httptest.NewServer(sim)
	defer server.Close()
	everything := shape{system: 100, tools: 2, rounds: 2, resultBytes: 500, messages: 4, images: 1, nonASCII: true}
	for _, p := range protocols {
		for _, stream := range []bool{false, true} {
			if err := once(t, server, &workload{surface: p, provider: p, body: c.body(p, everything), stream: stream, answer: c.answer(5)}); err != nil {
				t.Errorf("%s: %v", p, err)
			}
		}
	}
	small, agent := len(aimed(c.body(chat, smallShape), "bench-chat", false)), len(c.body(chat, agentShape))
	if small < 270 || small > 320 || agent < 98_000 || agent > 108_000 {
		t.Errorf("the small body has %d bytes and the agent's %d, want about 290 and 103,000", small, agent)
	}
}

func TestWrongRepliesAreCaught(t *testing.T) {
	m, err := startMock("127.0.0.1:0", false)
	if err != nil {
		t.Fatal(err)
	}
	defer m.server.Close()
	w := testCorpus(t).chatWorkload("", smallShape)
	w.stream = true
	m.expect(w, nil)
	if err := once(t, m.server, w); err != nil {
		t.Fatalf("the right reply: %v", err)
	}
	for _, spoiled := range []string{firstWord, lastWord, "[DONE]"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			right := httptest.NewRecorder()
			m.ServeHTTP(right, r)
			_, _ = w.Write([]byte(strings.Replace(right.Body.String(), spoiled, "", 1)))
		}))
		if once(t, server, w) == nil {
			t.Errorf("a reply without %s passed", spoiled)
		}
		server.Close()
	}
}
