package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/llm"
	"github.com/toolgate/toolgate/internal/meter"
	"github.com/toolgate/toolgate/internal/rawjson"
	"github.com/toolgate/toolgate/internal/tool"
)

// job is one call of a turn. Until done is closed, only its own goroutine touches the outcome.
type job struct {
	work     llm.Work
	tool     *counted
	attempts []tool.Attempt // not yet tried
	done     chan struct{}

	open    *meter.Attempt // of attempts[0], once its money is held
	ctx     context.Context
	result  tool.Result
	failure string // what the model is told, if there is no result
	cause   llm.Cause
	fatal   *llm.Error
	took    time.Duration
}

// runCalls runs a turn's calls at the same time, and gives their results in the
// model's order. Holds are taken in that order too, so that a balance or a rate
// that covers only some of the calls covers the first.
func (l *Loop) runCalls(ctx context.Context, turn *llm.Turn) (results []llm.Part, fatal *llm.Error) {
	sink := l.Session.Receiver.Sink()
	calls, _ := l.countCalls(turn)
	var jobs []*job
	for i := range turn.Parts {
		if !l.Tools.runs(&turn.Parts[i]) {
			continue
		}
		j := l.plan(&turn.Parts[i])
		if l.hold(ctx, j); j.fatal != nil {
			fatal = j.fatal
			break
		}
		jobs = append(jobs, j)
		if sink != nil {
			sink.Started(&j.work)
		}
		if calls > 1 {
			go l.run(ctx, j)
		}
	}
	for _, j := range jobs {
		if sink != nil {
			sink.Flush()
		}
		if calls == 1 {
			l.run(ctx, j) // here the stack has already grown to what a call needs
		}
		<-j.done
		l.Session.Receiver.Heard()
		fatal = cmp.Or(fatal, j.fatal)
		part := l.record(j)
		results, l.Answer.Parts = append(results, j.work.Reply()), append(l.Answer.Parts, part)
		if sink != nil {
			sink.End(&part)
			l.Answer.Shown++
		}
	}
	if sink != nil {
		sink.Flush()
	}
	return results, fatal
}

// plan counts a call against its tool's limit, and checks its arguments.
func (l *Loop) plan(call *llm.Part) *job {
	f, _ := l.Tools.lookup("", call.Name)
	arguments := call.ArgsText()
	plan, err := f.Plan(arguments.Str())
	j := &job{tool: f.tool, done: make(chan struct{}), failure: f.tool.Name + " failed", work: llm.Work{
		ID: call.ID, Type: f.tool.Type, Tool: f.tool.Name, Function: f.Name, Arguments: arguments,
		Action: rawjson.Value(plan.Action), Subject: plan.Subject, Turn: len(l.Answer.Turns) - 1, Ordinal: l.calls,
	}}
	l.calls++
	switch f.tool.asked++; {
	case f.tool.asked > f.tool.MaxUses, l.Tools.forbidden:
		j.failure, j.cause = f.tool.Name+" limit for this request reached; continue without it", llm.OverLimit
	case err != nil:
		j.failure, j.cause = err.Error(), llm.BadArguments
	default:
		j.attempts = plan.Attempts
	}
	return j
}

// hold opens the job's next attempt whose vendor is within its rate, if there is one.
func (l *Loop) hold(ctx context.Context, j *job) {
	tab := l.Session.Tab
	for j.open = nil; len(j.attempts) > 0; j.attempts = j.attempts[1:] {
		next := &j.attempts[0]
		entry := ledger.Entry{RequestID: tab.ID, Provider: next.Vendor, Model: j.tool.Type, Tool: true}
		var err *llm.Error
		j.ctx, j.open, err = tab.Open(ctx, entry, ledger.Want{Min: next.Hold, Max: next.Hold, Vendor: next.Vendor, PerMinute: next.PerMinute})
		if err == nil || err.Code != llm.CodeRateLimit {
			j.fatal = err
			return
		}
		j.failure, j.cause = j.tool.Name+" rate limit reached for this minute; continue without it", llm.OverRate
	}
}

// run tries the job's attempts until one succeeds.
func (l *Loop) run(ctx context.Context, j *job) {
	defer close(j.done)
	for start := time.Now(); j.open != nil; l.hold(ctx, j) {
		err := j.try()
		if j.took = time.Since(start); err == nil {
			return
		}
		j.failure, j.cause = j.tool.Name+" failed", 0
		if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
			j.failure = refusal.Text
		}
		if ctx.Err() != nil {
			j.fatal = llm.Interrupted(ctx)
			return
		}
		l.Logger.LogAttrs(ctx, slog.LevelWarn, "tool call failed", slog.String("request_id", l.Answer.ID),
			slog.String("tool", j.tool.Type), slog.String("vendor", j.attempts[0].Vendor), slog.String("error", err.Error()))
		j.attempts = j.attempts[1:]
	}
}

// try runs the open attempt and settles it. Only a success is charged, and never more than was held.
func (j *job) try() (err error) {
	attempt := &j.attempts[0]
	ctx, cancel := context.WithTimeout(j.ctx, attempt.Timeout)
	defer cancel()
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the tool panicked with a %T", fault)
			j.open.Settle(ledger.Failed)
		}
	}()
	result, err := attempt.Run(ctx)
	switch {
	case err == nil:
		result.Fee = min(result.Fee, attempt.Hold)
		j.result = result
		j.open.Cost, j.open.ToolFee, j.open.Searches, j.open.Fetches = result.Fee, result.Fee, result.Searches, result.Fetches
		j.open.Settle(ledger.OK)
	case j.ctx.Err() != nil:
		j.open.Settle(ledger.Stopped)
	case ctx.Err() != nil:
		j.open.Settle(ledger.Timeout)
	default:
		j.open.Settle(ledger.Failed)
	}
	return err
}

// record puts a finished job's outcome in its work, and in the request's counts and cards.
func (l *Loop) record(j *job) llm.Part {
	w := &j.work
	w.Duration = j.took
	if j.result.JSON == "" {
		w.Result, w.Failed, w.Cause = rawjson.Value(tool.ErrorJSON(j.failure)), true, j.cause
	} else {
		w.Result, w.Sources, w.Cost = rawjson.Value(j.result.JSON), j.result.Sources, j.result.Fee
		j.tool.billed++
		l.keepCards(j.result.Cards)
	}
	return w.Part(llm.Place{})
}
