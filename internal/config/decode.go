package config

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/toolgate/toolgate/internal/suggest"
)

// decoder fills a Config from YAML's syntax tree. The library's own decoder
// reads prices as floats, and its errors quote values, which may be keys.
type decoder struct {
	config *Config
	getenv func(string) string
	errs   []error
}

func decode(c *Config, text string, getenv func(string) string) error {
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s is not text that can be read: save it as UTF-8", c.File)
	}
	text = strings.ReplaceAll(text, "\u00a0", " ") // as pasted from a web page
	d := &decoder{config: c, getenv: getenv}
	documents := yaml.NewDecoder(strings.NewReader(hideReferences(text)))
	for seen := false; ; {
		var document yaml.Node
		switch err := documents.Decode(&document); {
		case errors.Is(err, io.EOF):
			return errors.Join(d.errs...)
		case err != nil:
			return syntaxError(c, text, err)
		case len(document.Content) == 0 || resolve(document.Content[0]) == nil:
		case seen:
			d.fail(document.Content[0], "", "a second YAML document begins: remove the --- above it")
		default:
			seen = true
			d.value(document.Content[0], reflect.ValueOf(c).Elem(), "")
		}
	}
}

func syntaxError(c *Config, text string, err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return fmt.Errorf("%s is not valid YAML", c.File)
	}
	message, line, lines := syntax.Message, syntax.Mark.Line, strings.Split(text, "\n")
	switch written := strings.TrimLeft(lines[min(max(line, 1), len(lines))-1], " "); {
	case strings.HasPrefix(written, "\t"):
		message = "indent with spaces, not tabs"
	case strings.HasPrefix(written, "```"):
		message = "remove the ``` lines, which are Markdown"
	case strings.Contains(message, "unknown anchor"): // the library quotes the value
		message = "a value that begins with * must name an anchor, or be in quotes"
	case strings.Contains(message, "escape"), strings.Contains(message, "hexadecimal"):
		message = "a backslash inside double quotes begins an escape: put a Windows path in single quotes"
	case syntax.ContextMark.Line > 0 && syntax.ContextMark.Line != line:
		message += fmt.Sprintf(", %s that begins on line %d", syntax.ContextMsg, syntax.ContextMark.Line)
	}
	return fmt.Errorf("%snot valid YAML: %s", c.at(line), message)
}

func (d *decoder) fail(node *yaml.Node, path, format string, args ...any) {
	if path != "" {
		path += ": "
	}
	d.errs = append(d.errs, errors.New(d.config.at(node.Line)+path+fmt.Sprintf(format, args...)))
}

// resolve follows an alias. It gives nil for no value.
func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.ShortTag() == "!!null" {
		return nil
	}
	return node
}

func (d *decoder) value(node *yaml.Node, to reflect.Value, path string) {
	node = resolve(node)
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

func (d *decoder) section(node *yaml.Node, to reflect.Value, path string, merges int) {
	if node.Kind != yaml.MappingNode {
		d.fail(node, path, `expected settings written as "name: value", with a space after the colon`)
		return
	}
	if to.Kind() == reflect.Map && to.IsNil() {
		to.Set(reflect.MakeMap(to.Type()))
	}
	pairs := slices.Collect(slices.Chunk(node.Content, 2))
	if i := slices.IndexFunc(pairs, func(pair []*yaml.Node) bool { return pair[0].Value == "<<" }); i >= 0 {
		if merges == maxMerges {
			d.fail(pairs[i][0], path, "<< is nested more than %d deep", maxMerges)
		} else if base := resolve(pairs[i][1]); base != nil {
			d.section(base, to, path, merges+1)
		}
		pairs = slices.Delete(pairs, i, i+1)
	}
	firstLines := map[string]int{}
	for _, pair := range pairs {
		key := pair[0]
		if first, repeated := firstLines[key.Value]; repeated {
			d.fail(key, path, "this setting is already on line %d: keep one of the two", first)
			continue
		}
		firstLines[key.Value] = key.Line
		d.entry(key, pair[1], to, path)
	}
}

func (d *decoder) entry(key, value *yaml.Node, to reflect.Value, section string) {
	name := revealer.Replace(key.Value)
	path := strings.TrimPrefix(section+"."+name, ".")
	var target reflect.Value
	if to.Kind() == reflect.Map {
		target = reflect.New(to.Type().Elem()).Elem()
		defer to.SetMapIndex(reflect.ValueOf(name), target)
	} else if index, ok := fields(to.Type())[name]; ok {
		target = to.FieldByIndex(index)
	} else {
		d.unknown(key, section, name, slices.Sorted(maps.Keys(fields(to.Type()))))
		return
	}
	d.config.places[path] = place{line: key.Line, hasValue: resolve(value) != nil}
	d.value(value, target, path)
}

// plainName matches what is safe to repeat in a message: a key that was run
// together with its value, as in {api_key:abc}, may hold a secret.
var plainName = regexp.MustCompile(`^[\pL_ -]*(\d\d?[a-z]?)?$`)

func (d *decoder) unknown(key *yaml.Node, section, name string, known []string) {
	hint := suggest.Hint(name, known)
	if hint == "" {
		hint = " The settings here are " + strings.Join(known, ", ") + "."
	}
	switch before, _, joined := strings.Cut(name, ":"); {
	case joined && slices.Contains(known, before):
		d.fail(key, section, "put a space after %q", before+":")
	case len(name) <= 30 && plainName.MatchString(name):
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
func (d *decoder) list(node *yaml.Node, to reflect.Value, path string) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	}
	to.Set(reflect.MakeSlice(to.Type(), len(items), len(items)))
	for i, item := range items {
		itemPath := fmt.Sprintf("%s[%d]", path, i)
		d.config.places[itemPath] = place{line: item.Line, hasValue: true}
		d.value(item, to.Index(i), itemPath)
	}
}
