package console

import (
	"bytes"
	"net/url"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// markdown renders what a model wrote, which a web page may have dictated.
// Its parser has no rules for HTML, so tags stay text.
var markdown = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
		parser.WithASTTransformers(util.Prioritized(safeLinks{}, 100)),
	)),
	goldmark.WithExtensions(
		// The default aligns with a style attribute, which the content security policy forbids.
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough,
		extension.Linkify,
	),
)

const maxMarkdown = 128 << 10

// affordable reports whether text is cheap to render. Parsing is quadratic in
// the length of a line, a short reference repeats a long address, and a table
// pads every row to its header's width. Prose comes nowhere near these bounds.
func affordable(source []byte) bool {
	var lines, longest, columns int
	for line := range bytes.Lines(source) {
		lines++
		longest, columns = max(longest, len(line)), max(columns, bytes.Count(line, []byte("|")))
	}
	return longest <= 8<<10 && longest*(lines+bytes.Count(source, []byte("["))) <= 4<<20 && columns*lines <= 100_000
}

// safeLinks keeps only http(s) links. It turns images into links, since
// loading one would tell its host whatever the model put in the address.
type safeLinks struct{}

func (safeLinks) Transform(document *ast.Document, reader text.Reader, _ parser.Context) {
	var links []ast.Node
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if kind := node.Kind(); entering && (kind == ast.KindLink || kind == ast.KindImage || kind == ast.KindAutoLink) {
			links = append(links, node)
		}
		return ast.WalkContinue, nil
	})
	for _, node := range links {
		replaceLink(node, reader.Source())
	}
}

func replaceLink(node ast.Node, source []byte) {
	link := ast.NewLink()
	switch node := node.(type) {
	case *ast.Link:
		link.Destination = node.Destination
	case *ast.Image:
		link.Destination = node.Destination
		link.AppendChild(link, ast.NewString([]byte("Image: ")))
		if !node.HasChildren() {
			link.AppendChild(link, ast.NewString(node.Destination))
		}
	case *ast.AutoLink:
		link.Destination = node.URL(source)
		link.AppendChild(link, ast.NewString(node.Label(source)))
	}
	for node.HasChildren() {
		link.AppendChild(link, node.FirstChild())
	}

	parent := node.Parent()
	if isWebURL(link.Destination) {
		link.SetAttributeString("target", []byte("_blank"))
		link.SetAttributeString("rel", []byte("noopener noreferrer"))
		parent.ReplaceChild(parent, node, link)
		return
	}
	for link.HasChildren() {
		parent.InsertBefore(parent, node, link.FirstChild())
	}
	parent.RemoveChild(parent, node)
}

// isWebURL judges a destination in the form that the renderer writes it.
func isWebURL(destination []byte) bool {
	address, err := url.Parse(string(util.URLEscape(destination, true)))
	return err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")
}
