package console

import (
	"encoding/json"
	"errors"
	"net/http"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

// problem is a failure in words that the viewer may read.
type problem struct {
	status  int
	message string
}

func (p *problem) Error() string { return p.message }

func invalid(message string) error { return &problem{http.StatusBadRequest, message} }

var (
	// Another organization's page reads like one that does not exist.
	errNoPage       = &problem{http.StatusNotFound, "There is nothing at this address."}
	errSignedOut    = &problem{http.StatusUnauthorized, "You are signed out. Sign in again to go on."}
	errOperatorOnly = &problem{http.StatusForbidden, "Only the operator of this gateway can do that."}
	errCrossSite    = &problem{http.StatusForbidden, "This request came from another site, so it was refused."}
)

// explain gives the problem behind an error, or nil for a fault of our own.
func explain(err error) *problem {
	if known, ok := errors.AsType[*problem](err); ok {
		return known
	}
	switch {
	case errors.Is(err, account.ErrInvalid), errors.Is(err, account.ErrExists):
		return &problem{http.StatusBadRequest, capitalized(err.Error()) + "."}
	case errors.Is(err, account.ErrNotFound), errors.Is(err, ledger.ErrNotFound):
		return errNoPage
	case errors.Is(err, store.ErrUnavailable):
		return &problem{http.StatusServiceUnavailable, "The gateway cannot reach its database. Try again in a moment."}
	}
	return nil
}

func (c *console) fail(v *visit, err error) {
	shown := explain(err)
	if shown == nil {
		c.Logger.Error("console page failed", "route", v.Pattern, "error", err)
		shown = &problem{http.StatusInternalServerError, "Something went wrong. The gateway's log says what."}
	}
	switch {
	case shown == errSignedOut && v.Method != http.MethodPost:
		err = v.redirect("/login")
	case v.Header.Get("Content-Type") == "application/json":
		var body struct {
			Error struct {
				Message string `json:"message"`
			} `json:"error"`
		}
		body.Error.Message = shown.message
		v.w.Header().Set("Content-Type", "application/json")
		v.w.WriteHeader(shown.status)
		err = json.NewEncoder(v.w).Encode(body)
	default:
		v.refused = shown
		err = c.render(v, view{template: "error", title: http.StatusText(shown.status)}, nil)
	}
	if err != nil {
		c.Logger.Error("console error page failed", "error", err)
	}
}
