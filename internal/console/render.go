package console

import (
	"bytes"
	"cmp"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/internal/account"
)

// view is a kind of page.
type view struct {
	template string // its file, and its place under an organization's path
	title    string
	under    string // the menu entry that it belongs to, if it is not one itself
}

var (
	playgroundView = view{template: "playground", title: "Playground"}
	requestsView   = view{template: "requests", title: "Requests"}
	requestView    = view{template: "request", title: "Request", under: "requests"}
	usageView      = view{template: "usage", title: "Usage"}
	keysView       = view{template: "keys", title: "API keys"}
	billingView    = view{template: "billing", title: "Billing"}
	modelsView     = view{template: "models", title: "Models and tools"}
	connectView    = view{template: "connect", title: "Connect"}
	settingsView   = view{template: "settings", title: "Settings"}
	orgsView       = view{template: "orgs", title: "Organizations"}
	loginView      = view{template: "login", title: "Sign in"}

	orgMenu = []view{playgroundView, requestsView, usageView, keysView, billingView, modelsView, connectView, settingsView}
)

// page is what every template gets.
type page struct {
	Title     string
	Viewer    *account.Identity
	Org       *account.Account
	Root      string // the path of Org's pages
	Menu      []link
	Address   string // after a form was posted, the path that a reload should get
	BaseURL   string
	Simulated bool
	Problem   string
	Typed     url.Values // the fields of the form that Problem is about
	Data      any
}

type link struct {
	Title, Path, Icon string
	Current           bool
}

var functions = template.FuncMap{
	"asset":        func(name string) string { return assetRoot() + name },
	"orgPath":      orgPath,
	"dollars":      dollars,
	"roughDollars": roughDollars,
	"capitalized":  capitalized,
	"count":        count,
	"counted":      counted,
	"duration":     duration,
	"words":        wordsFor,
	"status":       statusOf,
}

// templates are parsed at the first visit, which most gateways never get.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("").Funcs(functions).ParseFS(files, "templates/shared/*.html"))
	names, _ := fs.Glob(files, "templates/*.html")
	byName := make(map[string]*template.Template)
	for _, name := range names {
		byName[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(files, name))
	}
	return byName
})

func (c *console) render(v *visit, shown view, data any) error {
	p := page{Title: shown.title, Viewer: v.viewer, Org: v.org, BaseURL: c.baseURL(v), Simulated: c.Simulated, Data: data}
	if p.Org == nil && p.Viewer != nil {
		p.Org = p.Viewer.Account
	}
	menu := []view{orgsView}
	if p.Org != nil {
		p.Root, menu = orgPath(p.Org.ID), orgMenu
	}
	for _, entry := range menu {
		item := link{Title: entry.title, Path: p.Root + "/" + entry.template, Icon: entry.template}
		item.Current = entry.template == cmp.Or(shown.under, shown.template)
		if item.Current && v.Method == http.MethodPost {
			p.Address = item.Path
		}
		p.Menu = append(p.Menu, item)
	}

	status := http.StatusOK
	if v.refused != nil {
		status, p.Problem, p.Typed = v.refused.status, v.refused.message, v.PostForm
	}
	return v.writeHTML(status, shown.template, "page", p)
}

// writeHTML writes all of a template or, if it fails, nothing.
func (v *visit) writeHTML(status int, file, name string, data any) error {
	var html bytes.Buffer
	if err := templates()[file].ExecuteTemplate(&html, name, data); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = html.WriteTo(v.w)
	return nil
}

func (v *visit) download(mediaType, name string) {
	v.w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+name+`"`)
}
