package web

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"runtime"
	"strings"
	"syscall"
	"time"

	readability "codeberg.org/readeck/go-readability/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/toolgate/toolgate/internal/tool"
	"github.com/toolgate/toolgate/internal/tool/upstream"
)

const (
	maxPage      = 2 << 20 // bytes read, after decompression
	maxElements  = 50000
	maxRedirects = 5
)

// Reader is the backend that fetches pages from this machine, at public addresses only.
func Reader() Fetcher {
	return newReader(func(to netip.AddrPort) bool { return isPublic(to.Addr()) })
}

type reader struct {
	transport *http.Transport
	parsers   chan struct{} // bounds the parsing in progress, which cannot be interrupted
}

func newReader(mayDial func(netip.AddrPort) bool) Fetcher {
	// Control sees the very address that is about to be dialled, so neither a
	// redirect nor a name that resolves differently the second time gets past it.
	dialer := &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		if to, err := netip.ParseAddrPort(address); err != nil || !mayDial(to) {
			return refuse("the address is not on the public internet")
		}
		return nil
	}}
	r := reader{
		// It has no proxy, which would do the dialling where the guard cannot see.
		transport: &http.Transport{DialContext: dialer.DialContext, ForceAttemptHTTP2: true, DisableKeepAlives: true,
			TLSHandshakeTimeout: 10 * time.Second, MaxResponseHeaderBytes: 64 << 10},
		parsers: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)),
	}
	return Fetcher{tool.Attempt{Vendor: "builtin", PerMinute: 60, Timeout: 20 * time.Second}, tool.On, r.read}
}

func (r reader) read(ctx context.Context, t target) (document, error) {
	response, err := r.get(ctx, t)
	if err != nil {
		return document{}, networkFault(ctx, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return document{}, refuse("the site answered %d", response.StatusCode)
	}
	contentType := response.Header.Get("Content-Type")
	media, params, _ := mime.ParseMediaType(contentType)
	isHTML := media == "text/html" || media == "application/xhtml+xml" || contentType == ""
	if !isHTML && !strings.HasPrefix(media, "text/") && !strings.HasSuffix(media, "json") && !strings.HasSuffix(media, "xml") {
		return document{}, refuse("the page is %.60q, and only HTML and text can be read", media)
	}
	raw, err := io.ReadAll(io.LimitReader(response.Body, maxPage))
	if err != nil {
		return document{}, networkFault(ctx, err)
	}
	if !isHTML && params["charset"] == "" {
		contentType = "text/plain; charset=utf-8"
	}
	text, err := charset.NewReader(bytes.NewReader(raw), contentType)
	if err != nil {
		return document{}, refuse("the page is empty")
	}

	page := document{URL: response.Request.URL.String(), Truncated: len(raw) == maxPage}
	if isHTML {
		page.Title, page.Content = r.mainText(ctx, text, response.Request.URL)
	} else {
		content, _ := io.ReadAll(text) // from memory, and bad bytes are replaced
		page.Content = string(content)
	}
	if ctx.Err() != nil {
		return document{}, ctx.Err()
	}
	if page.Content = strings.TrimSpace(strings.TrimPrefix(page.Content, "\uFEFF")); page.Content == "" {
		return document{}, refuse("no text could be taken from the page; it may need JavaScript, or be too intricate")
	}
	return page, nil
}

func (r reader) get(ctx context.Context, t target) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "Mozilla/5.0 (compatible; toolgate)")
	request.Header.Set("Accept", "text/html, text/*;q=0.9, application/json;q=0.8, */*;q=0.1")
	client := http.Client{Transport: r.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return refuse("the page redirects more than %d times", maxRedirects)
		}
		if fault := t.domains.fault(next.URL.String()); fault != "" {
			return refuse("the page redirects to an address that %s", fault)
		}
		next.Header.Del("Referer")
		return nil
	}}
	return client.Do(request)
}

func networkFault(ctx context.Context, err error) error {
	if refusal, ok := errors.AsType[*tool.Refusal](err); ok {
		return refusal
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return refuse("%v", upstream.Scrub(ctx, err))
}

// mainText gives a page's title and its text without menus and scripts. Both are
// empty if it has none, or if ctx ends first.
func (r reader) mainText(ctx context.Context, source io.Reader, address *url.URL) (title, text string) {
	select {
	case r.parsers <- struct{}{}:
	case <-ctx.Done():
		return "", ""
	}
	done := make(chan document, 1)
	go func() {
		var page document
		defer func() {
			_ = recover() // a page that trips the parser must not take the gateway down
			<-r.parsers
			done <- page
		}()
		page = parse(source, address)
	}()
	select {
	case page := <-done:
		return page.Title, page.Content
	case <-ctx.Done():
		return "", ""
	}
}

func parse(source io.Reader, address *url.URL) document {
	root, err := html.Parse(source)
	if err != nil {
		return document{}
	}
	parser := readability.NewParser()
	parser.MaxElemsToParse = maxElements
	article, err := parser.ParseAndMutate(root, address)
	var text strings.Builder
	if err != nil || article.Node == nil || article.RenderText(&text) != nil {
		return document{}
	}
	return document{Title: article.Title(), Content: text.String()}
}
