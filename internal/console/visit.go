package console

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/toolgate/toolgate/internal/account"
	"github.com/toolgate/toolgate/internal/ledger"
	"github.com/toolgate/toolgate/internal/store"
)

// visit is one request to the console.
type visit struct {
	*http.Request
	w http.ResponseWriter

	viewer  *account.Identity // nil on a route that is open to anyone
	org     *account.Account  // the path's {org}, which the viewer may see
	refused *problem          // why a form is being shown again
}

func orgPath(id int64) string { return "/orgs/" + strconv.FormatInt(id, 10) }

func (v *visit) redirect(path string) error {
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}

// goTo redirects to another page of the same organization.
func (v *visit) goTo(page string) error { return v.redirect(orgPath(v.org.ID) + "/" + page) }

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

func (c *console) serve(access access, handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, w: w}
		err := c.admit(v, access)
		if err == nil {
			err = handle(c, v)
		}
		if err != nil && r.Context().Err() == nil {
			c.fail(v, err)
		}
	})
}

// admit is the one place that decides who may see what.
func (c *console) admit(v *visit, access access) (err error) {
	if access == anyone {
		return nil
	}
	if v.viewer, err = c.whoIs(v); err != nil {
		return err
	}
	if org := v.PathValue("org"); org != "" {
		id, err := strconv.ParseInt(org, 10, 64)
		if err != nil || !v.viewer.Operator() && v.viewer.Account.ID != id {
			return errNoPage
		}
		if v.org, err = c.Accounts.Get(v.Context(), id); err != nil {
			return err
		}
	}
	if access == operatorOnly && !v.viewer.Operator() {
		return errOperatorOnly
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

const maxForm = 16 << 10

// form handles a posted form. If it is refused, page shows it again, with the reason and what was typed.
func form(submit, page handler) handler {
	return func(c *console, v *visit) error {
		v.Body = http.MaxBytesReader(v.w, v.Body, maxForm)
		if err := v.ParseForm(); err != nil {
			return invalid("The form is malformed, or larger than 16 KB.")
		}
		err := submit(c, v)
		if refused := explain(err); refused != nil && refused.status == http.StatusBadRequest {
			v.refused = refused
			return page(c, v)
		}
		return err
	}
}
