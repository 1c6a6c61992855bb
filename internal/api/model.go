package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/loop"
	"github.com/toolgate/toolgate/internal/provider"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/requestlog"
	"github.com/toolgate/toolgate/internal/wire"
)

// reportNames are the headers that say how a request was served. A stream with server tools sends them as trailers.
var reportNames = []string{"X-Tm-Server-Tools", "X-Tm-Provider", "X-Tm-Dropped-Params"}

// serveModel answers a request on any of the three surfaces.
func (x *exchange) serveModel() *llm.Error {
	a, err := x.admit()
	if err != nil {
		return err
	}
	view, err := x.newView(a)
	if err != nil {
		return err
	}
	if x.tab.Caller.Account.RequestLog && a.model.DedicatedTo == "" {
		x.tab.Log = x.RequestLog
	}
	l := &loop.Loop{Session: &x.session, Tools: a.tools, Logger: x.Logger, Answer: llm.Answer{ID: x.id, Model: a.req.Model}}
	out := &output{x: x, view: view, answer: &l.Answer}
	x.session.Receiver = out
	ctx := x.ctx
	if a.req.Stream || a.req.Looping {
		ctx, out.cancel = context.WithCancelCause(ctx)
		defer out.close()
	}
	if a.req.Looping {
		out.limitTime()
	}

	reply, err := x.run(ctx, l, a.req)
	l.Answer.Bill, _ = x.tab.Total()
	if err != nil {
		err.Retryable = err.Retryable && !x.tab.PaidForCall()
		return out.fail(err)
	}
	if a.req.Stream {
		out.finish(reply)
	} else {
		x.sendWhole(view, reply, &l.Answer)
	}
	return nil
}

// run runs the loop, and returns once its charges are on disk.
func (x *exchange) run(ctx context.Context, l *loop.Loop, req *llm.Request) (*provider.Reply, *llm.Error) {
	x.Ledger.Enter()
	defer x.Ledger.Leave()
	reply, err := l.Run(ctx, req)
	return reply, cmp.Or(err, x.tab.Sync(ctx))
}

func (x *exchange) newView(a admitted) (*wire.View, *llm.Error) {
	live := x.Live
	switch mode := strings.ToLower(strings.TrimSpace(x.r.Header.Get("X-Tm-Stream"))); mode {
	case "live", "whole":
		live = mode == "live"
	case "":
		live = live || a.standIn
	default:
		return nil, llm.Invalid("x-tm-stream", `The x-tm-stream header takes "live" or "whole".`)
	}
	view := &wire.View{Request: a.req, ID: x.id, Created: x.started.Unix(), Live: a.req.Stream && (live || !a.req.Looping)}
	view.Narrate = view.Live && !a.standIn && strings.HasPrefix(x.r.UserAgent(), "claude-cli/")
	if a.req.WantsSealed && a.req.Looping {
		view.Seal = x.sealer().Seal
	}
	return view, nil
}

func (x *exchange) sendWhole(view *wire.View, reply *provider.Reply, answer *llm.Answer) {
	b := borrowBuffer()
	defer returnBuffer(b)
	b.B = slices.Grow(b.B, reply.Whole.Size()+256)
	if reply.Whole != nil {
		x.codec.Stamp(&reply.Whole, view, &reply.Turn, answer.Bill)
		b.Object(reply.Whole)
	} else {
		x.codec.AppendAnswer(b, view, answer)
		x.keepAnswer(b.B)
	}
	x.report(answer.Counts)
	x.send(http.StatusOK, b.B)
}

func (x *exchange) keepAnswer(body []byte) {
	x.tab.Keep(&ledger.Entry{RequestID: x.tab.ID}, requestlog.Answer, body)
}

// report sets the headers, or trailers, that say how the request was served.
func (x *exchange) report(counts []llm.Count) {
	var tools []string
	for _, count := range counts {
		tools = append(tools, count.Name+"="+strconv.FormatInt(count.Calls, 10))
	}
	for i, value := range [...]string{strings.Join(tools, ", "), x.session.Provider, x.session.Dropped.Header()} {
		if value != "" {
			x.w.Header()[reportNames[i]] = []string{value}
		}
	}
}

func timedOut(limit time.Duration, view *wire.View) *llm.Error {
	message := fmt.Sprintf("The request did not finish within its limit of %g seconds. Calls that finished are billed.", limit.Seconds())
	if view.Live {
		message = fmt.Sprintf("Nothing arrived from the model or its tools for %g seconds. Calls that finished are billed.", limit.Seconds())
	} else if !view.Request.Stream {
		message += ` Send "stream": true for more time.`
	}
	return &llm.Error{Status: http.StatusGatewayTimeout, Code: llm.CodeGateway, Message: message}
}

// serveCount answers Anthropic's count_tokens, which is free.
func (x *exchange) serveCount() *llm.Error {
	a, err := x.admit()
	if err != nil {
		return err
	}
	a.req.Stream, x.session.Receiver = false, &output{x: x}
	count, err := x.session.CountTokens(x.ctx, a.req)
	if x.report(nil); err == nil {
		x.send(http.StatusOK, rawjson.Bytes(string(count)))
	}
	return err
}
