// Package adapt fits a request to one route: it changes what that model would
// refuse, and names whatever it has to leave out. It works on the neutral form,
// so each rule is written once for every pair of protocols.
package adapt

import (
	"github.com/toolgate/toolgate/internal/llm"
)

// Route is where a request is going.
type Route struct {
	Provider string
	Protocol llm.Protocol
	Quirks   *llm.Quirks

	Mark   bool // put the gateway's cache marker on the newest turn
	Forget bool // leave out all signed reasoning, which the provider has refused
}

// Fit gives the request as the route can take it, and what was left out. It
// does not change req. It fails if the route cannot do what the request is for.
func Fit(req *llm.Request, route Route) (*llm.Request, llm.Drops, *llm.Error) {
	f := &fitter{Request: *req, route: route, quirks: route.Quirks, foreign: req.Protocol != route.Protocol}
	f.dropped.Add(req.Lost...)
	if f.foreign {
		f.dropped.Add(req.Local...)
	}
	if err := f.fitTools(); err != nil {
		return nil, nil, err
	}
	f.fitConversation()
	f.fitLimit()
	f.fitThinking()
	f.fitSampling()
	f.fitChoice()
	f.appendLater()
	return &f.Request, f.dropped, nil
}

// fitter changes its own copy of a request. Slices that it shares with the
// original are replaced, never written to.
type fitter struct {
	llm.Request
	route   Route
	quirks  *llm.Quirks
	foreign bool // the route speaks another protocol than the client
	dropped llm.Drops
}

func (f *fitter) to(protocol llm.Protocol) bool { return f.route.Protocol == protocol }

// readsMarkers reports whether cache markers may stay in the request.
func (f *fitter) readsMarkers() bool {
	return f.to(llm.Messages) || f.to(llm.Chat) && (f.quirks.Claude || !f.foreign && !f.quirks.PlainMessages)
}
