// Package web is the tools web:search and web:fetch, which are tied to no vendor.
// Each tries its backends in order, and enforces a request's domain lists itself.
package web

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/tool"
)

// Backend is one vendor's way to answer a call that asks for In with Out.
type Backend[In, Out any] struct {
	terms tool.Attempt // all but Run; a call that succeeds costs Hold
	state tool.State
	call  func(context.Context, In) (Out, error)
}

// offer keeps the backends that can be called, and describes the tool that they make.
func offer[In, Out any](info tool.Info, unit string, backends []Backend[In, Out]) (tool.Info, []Backend[In, Out]) {
	ready := slices.DeleteFunc(slices.Clone(backends), func(b Backend[In, Out]) bool { return b.state != tool.On })
	switch {
	case len(backends) == 0:
		info.State, info.Price = tool.Off, "that of the backend that answers"
		return info, nil
	case len(ready) == 0:
		info.State = tool.KeyMissing
	default:
		info.State, backends = tool.On, ready
	}
	prices := make([]string, len(backends))
	for i, b := range backends {
		prices[i] = fmt.Sprintf("$%s a %s (%s)", b.terms.Hold, unit, b.terms.Vendor)
		if b.terms.Hold == 0 {
			prices[i] = "free (" + b.terms.Vendor + ")"
		}
	}
	info.Price = strings.Join(prices, ", ")
	return info, ready
}

// attempts gives one attempt for each backend. finish turns its answer into the result.
func attempts[In, Out any](backends []Backend[In, Out], in In, finish func(Out) (tool.Result, error)) []tool.Attempt {
	list := make([]tool.Attempt, len(backends))
	for i, backend := range backends {
		list[i] = backend.terms
		list[i].Run = func(ctx context.Context) (tool.Result, error) {
			out, err := backend.call(ctx, in)
			if err != nil {
				return tool.Result{}, err
			}
			result, err := finish(out)
			result.Fee = backend.terms.Hold
			return result, err
		}
	}
	return list
}
