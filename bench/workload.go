package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/toolgate/toolgate/internal/money"
)

// workload is one request, sent again and again, and how the mock answers it.
type workload struct {
	name              string
	surface, provider protocol
	body              string
	header            []string // each "Name: value"
	stream, live      bool
	answer            string        // a chunk for each word
	pace              time.Duration // between chunks
	searches          int           // each in a turn of its own, before the answer

	logged   bool      // with the request log on
	goal     float64   // toolgate's CPU, at most, as a multiple of the bare proxy's
	baseline *workload // what the plain proxies run, when they cannot run this
}

// Every answer begins and ends with these words, which are quick to look for.
const firstWord, lastWord = "Foremost", "finis."

func (c *corpus) answer(words int) string {
	middle := strings.Fields(c.prose[:20*words])[:words-2]
	return firstWord + " " + strings.Join(middle, " ") + " " + lastWord
}

// plain is the workload for a target that neither translates nor searches.
func (w *workload) plain() *workload { return cmp.Or(w.baseline, w) }

// cost is what one request must add to the ledger.
func (w *workload) cost() money.Nanos {
	const (
		turn   = promptTokens*inputPrice*1000 + outputTokens*outputPrice*1000
		search = 7_000_000
	)
	return money.Nanos(turn + w.searches*(turn+search))
}

func (w workload) with(change func(*workload)) *workload {
	change(&w)
	return &w
}

func (c *corpus) chatWorkload(name string, s shape) *workload {
	return &workload{name: name, surface: chat, provider: chat, body: c.body(chat, s), answer: c.answer(40)}
}

func (c *corpus) mainWorkloads() []*workload {
	small, agent := c.chatWorkload("small", smallShape), c.chatWorkload("agent", agentShape)
	small.goal, agent.goal = 1.3, 1.5
	burst := small.with(func(w *workload) { w.name, w.stream, w.answer = "burst", true, c.answer(200) })
	return []*workload{
		small,
		agent,
		small.with(func(w *workload) { w.name, w.logged, w.goal = "small+log", true, 2.5 }),
		agent.with(func(w *workload) { w.name, w.logged, w.goal = "agent+log", true, 3.5 }),
		burst,
		burst.with(func(w *workload) { w.name, w.pace, w.goal = "paced", 5*time.Millisecond, 1.2 }),
		burst.with(func(w *workload) {
			w.name, w.surface, w.body, w.goal, w.baseline = "translated", messages, c.body(messages, agentShape), 8, agent
		}),
		agent.with(func(w *workload) { w.name, w.searches, w.goal, w.baseline = "searches", 3, 8, agent }),
	}
}
