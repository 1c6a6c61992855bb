package console

import (
	"net/http"
	"strconv"

	"github.com/toolgate/toolgate/internal/account"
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
