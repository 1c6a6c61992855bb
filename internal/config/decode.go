package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/suggest"
)

// decoder fills a Config from YAML's syntax tree. The library's own decoder
// stops at the first mistake, reads prices as floats, and quotes the lines
// around an error, which may hold keys.
type decoder struct {
	config  *Config
	getenv  func(string) string
	anchors map[string]ast.Node
	errs    []error
}

func decode(c *Config, text string, getenv func(string) string) error {
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s is not text that can be read: save it as UTF-8", c.File)
	}
	file, err := parser.ParseBytes([]byte(hideReferences(strings.ReplaceAll(text, "\r\n", "\n"))), 0)
	if err != nil {
		return syntaxError(c, err)
	}
	d := &decoder{config: c, getenv: getenv, anchors: map[string]ast.Node{}}
	documents := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool {
		return doc.Body == nil || doc.Body.Type() == ast.DirectiveType
	})
	if len(documents) > 1 {
		return fmt.Errorf("%sa second YAML document begins: remove the --- above it", c.at(line(documents[1].Body)))
	}
	for _, doc := range documents {
		for _, node := range ast.Filter(ast.AnchorType, doc.Body) {
			anchor := node.(*ast.AnchorNode)
			d.anchors[anchor.Name.GetToken().Value] = anchor.Value
		}
		d.value(doc.Body, reflect.ValueOf(c).Elem(), "")
	}
	return errors.Join(d.errs...)
}

func syntaxError(c *Config, err error) error {
	syntax, ok := errors.AsType[yaml.Error](err)
	if !ok || syntax.GetToken() == nil {
		return fmt.Errorf("%s is not valid YAML", c.File)
	}
	message := revealer.Replace(syntax.GetMessage())
	switch {
	case strings.Contains(message, "\t"):
		message = "indent with spaces, not tabs"
	case strings.Contains(message, "escape"):
		message += " (put a Windows path in single quotes)"
	}
	return fmt.Errorf("%snot valid YAML: %s", c.at(syntax.GetToken().Position.Line), message)
}

func line(node ast.Node) int { return node.GetToken().Position.Line }

func (d *decoder) fail(node ast.Node, path, format string, args ...any) {
	if path != "" {
		path += ": "
	}
	d.errs = append(d.errs, errors.New(d.config.at(line(node))+path+fmt.Sprintf(format, args...)))
}

// resolve looks through anchors, aliases and tags. It gives nil for no value.
func (d *decoder) resolve(node ast.Node, path string) ast.Node {
	switch n := node.(type) {
	case *ast.AnchorNode:
		return d.resolve(n.Value, path)
	case *ast.TagNode:
		return d.resolve(n.Value, path)
	case *ast.AliasNode:
		target := d.anchors[n.Value.GetToken().Value]
		if target == nil || target.Type() == ast.AliasType || target.Type() == ast.TagType {
			d.fail(n, path, "a value that begins with * must name an anchor, or be in quotes")
			return nil
		}
		return d.resolve(target, path)
	case *ast.NullNode:
		return nil
	}
	return node
}

func (d *decoder) value(node ast.Node, to reflect.Value, path string) {
	node = d.resolve(node, path)
	if to.Kind() == reflect.Pointer {
		// A section with nothing in it is still there, as in "tako:".
		if node == nil && to.Type().Elem().Kind() != reflect.Struct {
			return
		}
		to.Set(reflect.New(to.Type().Elem()))
		to = to.Elem()
	}
	if node == nil {
		return
	}
	switch to.Kind() {
	case reflect.Struct, reflect.Map:
		d.section(node, to, path, 0)
	case reflect.Slice:
		d.list(node, to, path)
	default:
		d.scalar(node, to, path)
	}
}

// maxMerges bounds a chain of "<<" keys, which an anchor can make endless.
const maxMerges = 4

func (d *decoder) section(node ast.Node, to reflect.Value, path string, merges int) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		d.fail(node, path, `expected settings written as "name: value", with a space after the colon`)
		return
	}
	if to.Kind() == reflect.Map && to.IsNil() {
		to.Set(reflect.MakeMap(to.Type()))
	}
	for _, pair := range mapping.Values {
		if !pair.Key.IsMergeKey() {
			continue
		}
		if merges == maxMerges {
			d.fail(pair.Key, path, "<< is nested more than %d deep", maxMerges)
		} else if base := d.resolve(pair.Value, path); base != nil {
			d.section(base, to, path, merges+1)
		}
	}
	for _, pair := range mapping.Values {
		if !pair.Key.IsMergeKey() {
			d.entry(pair, to, path)
		}
	}
}

// plainName matches what is safe to repeat in a message: a key that was run
// together with its value, as in {api_key:abc}, may hold a secret.
var plainName = regexp.MustCompile(`^[\pL_ -]{0,40}(\d{1,2}[a-z]?)?$`)

func (d *decoder) entry(pair *ast.MappingValueNode, to reflect.Value, section string) {
	name := revealer.Replace(pair.Key.GetToken().Value)
	path := strings.TrimPrefix(section+"."+name, ".")
	var target reflect.Value
	if to.Kind() == reflect.Map {
		target = reflect.New(to.Type().Elem()).Elem()
		defer to.SetMapIndex(reflect.ValueOf(name), target)
	} else if index, ok := fields(to.Type())[name]; ok {
		target = to.FieldByIndex(index)
	} else {
		d.unknown(pair.Key, section, name, slices.Sorted(maps.Keys(fields(to.Type()))))
		return
	}
	if pair.Value.Type() != ast.NullType || target.Kind() == reflect.Pointer {
		d.config.lines[path] = line(pair.Key)
	}
	d.value(pair.Value, target, path)
}

func (d *decoder) unknown(key ast.Node, section, name string, known []string) {
	hint := suggest.Hint(name, known)
	if hint == "" {
		hint = " The settings here are " + strings.Join(known, ", ") + "."
	}
	switch before, _, joined := strings.Cut(name, ":"); {
	case joined && slices.Contains(known, before):
		d.fail(key, section, "put a space after %q", before+":")
	case plainName.MatchString(name):
		d.fail(key, section, "unknown setting %q.%s", name, hint)
	default:
		d.fail(key, section, "unknown setting.%s", hint)
	}
}

// fields finds a struct's settings by name.
func fields(t reflect.Type) map[string][]int {
	byName := map[string][]int{}
	for _, field := range reflect.VisibleFields(t) {
		if name := field.Tag.Get("yaml"); name != "" {
			byName[name] = field.Index
		}
	}
	return byName
}

// list takes a lone value as a list of one.
func (d *decoder) list(node ast.Node, to reflect.Value, path string) {
	items := []ast.Node{node}
	if sequence, ok := node.(*ast.SequenceNode); ok {
		items = sequence.Values
	}
	to.Set(reflect.MakeSlice(to.Type(), len(items), len(items)))
	for i, item := range items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		d.config.lines[itemPath] = line(item)
		d.value(item, to.Index(i), itemPath)
	}
}

// mayBeUnset matches the settings that an unset variable leaves empty. Anywhere
// else, a silent default could send a key or a charge to the wrong place.
var mayBeUnset = regexp.MustCompile(`^((providers|vendors)\..+\.api_key|admin\.token|oidc\.client_secret|(providers|mcp)\..+\.(headers|env)\..+)$`)

func (d *decoder) scalar(node ast.Node, to reflect.Value, path string) {
	if literal, ok := node.(*ast.LiteralNode); ok {
		node = literal.Value
	}
	if _, ok := node.(ast.ScalarNode); !ok {
		d.fail(node, path, "expected one value, not a list or a section")
		return
	}
	text, unset := expand(node.GetToken().Value, d.getenv)
	if unset != "" {
		if !mayBeUnset.MatchString(path) {
			d.fail(node, path, "the variable %s is not set: set it, or write ${%[1]s:-fallback}", unset)
			return
		}
		d.config.warnf(path, "the variable %s is not set", unset)
	}
	if err := setScalar(to, text); err != nil {
		d.fail(node, path, "%v", err)
	}
}

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// wholeNumber allows digits in groups of three, as in 200,000 or 200_000.
var wholeNumber = regexp.MustCompile(`^(\d+|\d{1,3}([,_]\d{3})+)$`)

func setScalar(to reflect.Value, text string) error {
	switch to.Interface().(type) {
	case time.Duration:
		duration, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || duration <= 0 {
			return errors.New("expected a time above zero with its unit, like 500ms, 15s or 2m")
		}
		to.SetInt(int64(duration))
	case money.Nanos, Factor:
		amount, err := money.Parse(text)
		if err != nil || amount < 0 {
			return errors.New("expected a number from 0 to a billion, like 1.25, with no commas and at most nine decimal places")
		}
		to.SetInt(int64(amount))
	case int, int64:
		n, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "").Replace(text), 10, 32)
		if err != nil || !wholeNumber.MatchString(text) {
			return errors.New("expected a whole number from 0 to two billion, with no unit")
		}
		to.SetInt(n)
	case bool:
		truth, ok := truths[strings.ToLower(text)]
		if !ok {
			return errors.New("expected true or false")
		}
		to.SetBool(truth)
	default:
		to.SetString(text)
	}
	return nil
}
