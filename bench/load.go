package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"
)

const replyTimeout = time.Minute

// exchange is a request ready for the wire, and what its reply must be.
type exchange struct {
	*workload
	address string
	request []byte
}

func newExchange(t *target, w *workload) *exchange {
	body := aimed(w.body, t.modelFor(w), w.stream)
	header := slices.Concat([]string{
		"Host: " + t.url.Host, "Content-Type: application/json", fmt.Sprint("Content-Length: ", len(body)),
		"Authorization: Bearer " + t.key,
	}, t.header, w.header)
	if w.surface == messages {
		header = append(header, "Anthropic-Version: 2023-06-01")
	}
	if w.searches > 0 {
		header = append(header, "X-Tm-Tools: tako:search")
	}
	if w.live {
		header = append(header, "X-Tm-Stream: live")
	}
	request := fmt.Appendf(nil, "POST %s%s HTTP/1.1\r\n%s\r\n\r\n%s", t.url.Path, paths[w.surface], strings.Join(header, "\r\n"), body)
	return &exchange{w, t.url.Host, request}
}

// connection is a client cheap enough to share a core with the mock.
type connection struct {
	*exchange
	conn   net.Conn
	reader *bufio.Reader
	reply  []byte
	size   int // of the first reply, which was checked in full
}

type timing struct{ firstWord, whole time.Duration }

// do sends the request and checks the reply. It calls begun, if set, once the first word has come.
func (c *connection) do(begun func()) (t timing, err error) {
	if c.conn == nil {
		if c.conn, err = net.DialTimeout("tcp", c.address, replyTimeout); err != nil {
			return t, err
		}
		c.reader = bufio.NewReaderSize(c.conn, 16<<10)
	}
	start := time.Now()
	_ = c.conn.SetDeadline(start.Add(replyTimeout))
	if _, err := c.conn.Write(c.request); err != nil {
		return t, err
	}
	resp, err := http.ReadResponse(c.reader, nil)
	if err != nil {
		return t, err
	}
	defer resp.Body.Close()
	for c.reply = c.reply[:0]; err == nil; {
		var n int
		c.reply = slices.Grow(c.reply, 4096)
		n, err = resp.Body.Read(c.reply[len(c.reply):cap(c.reply)])
		c.reply = c.reply[:len(c.reply)+n]
		if t.firstWord == 0 && bytes.Contains(c.reply, []byte(firstWord)) {
			if t.firstWord = time.Since(start); begun != nil {
				begun()
			}
		}
	}
	t.whole = time.Since(start)
	if resp.Close {
		c.close()
	}
	if !errors.Is(err, io.EOF) {
		return t, err
	}
	if err := c.check(resp); err != nil {
		return t, fmt.Errorf("%w: %s", err, c.reply[max(0, len(c.reply)-300):])
	}
	return t, nil
}

func (c *connection) close() {
	if c.conn != nil {
		_ = c.conn.Close()
		c.conn = nil
	}
}

var streamEnds = map[protocol]string{chat: "[DONE]", messages: "message_stop", responses: "response.completed"}

// check compares the whole text of a connection's first reply. Later replies
// must end as it did and be about as long, which costs far less to see.
func (c *connection) check(resp *http.Response) error {
	const tools = "X-Tm-Server-Tools"
	switch {
	case resp.StatusCode != http.StatusOK:
		return fmt.Errorf("status %d", resp.StatusCode)
	case !bytes.Contains(c.reply, []byte(lastWord)), len(c.reply) < c.size*9/10:
		return errors.New("the answer is incomplete")
	case c.stream && !bytes.Contains(c.reply, []byte(streamEnds[c.surface])):
		return errors.New("the stream has no end")
	case c.searches > 0 && resp.Header.Get(tools)+resp.Trailer.Get(tools) != fmt.Sprint("tako_search=", c.searches):
		return errors.New("the number of searches is wrong")
	case c.size == 0 && !strings.HasSuffix(answerText(string(c.reply), c.stream), c.answer):
		return errors.New("the answer's text is wrong")
	case c.size == 0:
		c.size = len(c.reply)
	}
	return nil
}

func answerText(reply string, stream bool) string {
	if !stream {
		return gjson.Get(reply, `[choices.0.message.content,content.#(type=="text").text,output.#(type=="message").content.0.text].0`).Str
	}
	var text strings.Builder
	for line := range strings.Lines(reply) {
		data, _ := strings.CutPrefix(line, "data:")
		if gjson.Get(data, "type").Str == "response.output_text.delta" {
			text.WriteString(gjson.Get(data, "delta").Str)
		} else {
			text.WriteString(gjson.Get(data, "[choices.0.delta.content,delta.text].0").Str)
		}
	}
	return text.String()
}

// load keeps a number of connections busy.
type load []*connection

func newLoad(e *exchange, connections int) load {
	l := make(load, connections)
	for i := range l {
		l[i] = &connection{exchange: e}
	}
	return l
}

// run sends requests for d, at least one on each connection, and lets the last ones finish.
func (l load) run(ctx context.Context, d time.Duration) ([]timing, error) {
	group, ctx := errgroup.WithContext(ctx)
	end := time.Now().Add(d)
	timings := make([][]timing, len(l))
	for i, c := range l {
		group.Go(func() error {
			for ctx.Err() == nil {
				t, err := c.do(nil)
				timings[i] = append(timings[i], t)
				if err != nil || time.Now().After(end) {
					return err
				}
			}
			return ctx.Err()
		})
	}
	err := group.Wait()
	return slices.Concat(timings...), err
}

func (l load) close() {
	for _, c := range l {
		c.close()
	}
}
