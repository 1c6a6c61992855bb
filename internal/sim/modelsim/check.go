package modelsim

import (
	"fmt"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// reader fills in a request's view and keeps the first rule that it breaks.
// It reads on after that, so that a lenient simulator still has the whole view.
type reader struct {
	*Request
	model   model
	failure *failure

	longMarkerAllowed bool // no five-minute cache marker has been seen
}

// fields is a JSON object without its nulls, which these APIs take as absent.
type fields map[string]gjson.Result

func (f fields) has(name string) bool { return f[name].Exists() }

func (f fields) text(name string) string { return f[name].Str }

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (r *reader) refuse(param, format string, args ...any) {
	if r.failure != nil {
		return
	}
	message := fmt.Sprintf(format, args...)
	if param != "" {
		message = param + ": " + message
	}
	r.failure = &failure{status: http.StatusBadRequest, message: message, param: param}
}

// at extends a path the way that the protocol's errors write it.
func (r *reader) at(path string, step any) string {
	if _, index := step.(int); index && r.Protocol != Messages {
		return fmt.Sprintf("%s[%d]", path, step)
	}
	return strings.TrimPrefix(fmt.Sprintf("%s.%v", path, step), ".")
}

// object reads v, whose keys must be among known: names separated by spaces,
// with a "!" after those that are required. A "*" admits any other key.
func (r *reader) object(path string, v gjson.Result, known string) fields {
	f := fields{}
	if !v.IsObject() {
		r.refuse(path, "Input should be an object")
		return f
	}
	names := strings.Fields(known)
	seen := map[string]bool{}
	for key, value := range v.ForEach {
		if seen[key.Str] {
			r.refuse(r.at(path, key.Str), "Duplicate key")
		}
		seen[key.Str] = true
		if !slices.ContainsFunc(names, func(n string) bool { return n == "*" || strings.TrimSuffix(n, "!") == key.Str }) {
			r.refuse(r.at(path, key.Str), "Extra inputs are not permitted")
		}
		if value.Type != gjson.Null {
			f[key.Str] = value
		}
	}
	for _, name := range names {
		if name, required := strings.CutSuffix(name, "!"); required && !f.has(name) {
			r.refuse(r.at(path, name), "Field required")
		}
	}
	return f
}

// optional is object for a field that may be absent.
func (r *reader) optional(path string, v gjson.Result, known string) fields {
	if !v.Exists() {
		return nil
	}
	return r.object(path, v, known)
}

// variant reads an object whose type chooses its keys from shapes.
func (r *reader) variant(path string, v gjson.Result, shapes map[string]string) (string, fields) {
	kind := v.Get("type").Str
	known, ok := shapes[kind]
	if !ok {
		r.refuse(r.at(path, "type"), "Input tag '%s' does not match any of the expected tags", kind)
		known = "*"
	}
	return kind, r.object(path, v, "type "+known)
}

// each visits the elements of an array that may be absent.
func (r *reader) each(path string, v gjson.Result, visit func(path string, v gjson.Result)) {
	if !v.IsArray() {
		if v.Exists() {
			r.refuse(path, "Input should be a valid list")
		}
		return
	}
	for i, element := range v.Array() {
		visit(r.at(path, i), element)
	}
}

func (r *reader) str(path string, v gjson.Result) string {
	if v.Exists() && v.Type != gjson.String {
		r.refuse(path, "Input should be a valid string")
	}
	return v.Str
}

func (r *reader) oneOf(path string, v gjson.Result, values string) string {
	if v.Exists() && !slices.Contains(strings.Fields(values), v.Str) {
		r.refuse(path, "Input should be one of: %s", values)
	}
	return v.Str
}

func (r *reader) between(path string, v gjson.Result, low, high float64) {
	if v.Exists() && (v.Type != gjson.Number || v.Num < low || v.Num > high) {
		r.refuse(path, "Input should be a number from %v to %v", low, high)
	}
}

func (r *reader) identifier(path string, v gjson.Result, limit int) string {
	if !toolName.MatchString(v.Str) {
		r.refuse(path, "String should match pattern '%s'", toolName)
	}
	return r.bounded(path, v, limit)
}

func (r *reader) bounded(path string, v gjson.Result, limit int) string {
	if n := len(r.str(path, v)); v.Exists() && (n == 0 || n > limit) {
		r.refuse(path, "String should have from 1 to %d characters, not %d", limit, n)
	}
	return v.Str
}

// top reads the fields that every protocol has.
func (r *reader) top(body gjson.Result, known string) fields {
	f := r.object("", body, "model! stream "+known)
	r.Model, r.Stream = r.str("model", f["model"]), f["stream"].Bool()
	return f
}

func (r *reader) outputLimit(f fields, name string, least int64) {
	if !f.has(name) {
		return
	}
	r.MaxTokens = f[name].Int()
	r.between(name, f[name], float64(least), math.MaxInt32)
	if most := r.model.outputCap(); most > 0 && r.MaxTokens > most {
		r.refuse(name, "%d > %d, which is the maximum allowed number of output tokens for %s", r.MaxTokens, most, r.Model)
	}
}

func (r *reader) absent(f fields, names, why string) {
	for name := range strings.FieldsSeq(names) {
		if f.has(name) {
			r.refuse(name, "%s", why)
		}
	}
}

func (r *reader) cacheMarker(path string, f fields) {
	if !f.has("cache_control") {
		return
	}
	path = r.at(path, "cache_control")
	marker := r.object(path, f["cache_control"], "type! ttl scope")
	r.oneOf(path+".type", marker["type"], "ephemeral")
	if r.oneOf(path+".ttl", marker["ttl"], "5m 1h") != "1h" {
		r.longMarkerAllowed = false
	} else if !r.longMarkerAllowed {
		r.refuse(path+".ttl", "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block")
	}
	if r.CacheMarkers++; r.CacheMarkers > 4 {
		r.refuse("", "A maximum of 4 blocks with cache_control may be provided. Found %d.", r.CacheMarkers)
	}
}

func (r *reader) offer(path string, t Tool) {
	if slices.ContainsFunc(r.Tools, func(o Tool) bool { return o.Name == t.Name && o.Namespace == t.Namespace }) {
		r.refuse(path, "Tool names must be unique.")
	}
	r.Tools = append(r.Tools, t)
}

func (r *reader) schema(path string, v gjson.Result) string {
	if kind := v.Get("type"); v.Exists() && (!v.IsObject() || kind.Exists() && kind.Str != "object") {
		r.refuse(path, `schema must be a JSON Schema of 'type: "object"'`)
	}
	return v.Raw
}

func (r *reader) choiceAgainstTools() {
	switch {
	case r.Choice != "" && len(r.Tools) == 0:
		r.refuse("tool_choice", "'tool_choice' is only allowed when 'tools' are specified.")
	case r.forcesName() && !r.offers(r.Choice):
		r.refuse("tool_choice", "Tool '%s' not found in provided tools", r.Choice)
	case r.forces() && r.model.newestClaude():
		r.refuse("tool_choice", "forced tool use is not supported for %s", r.Model)
	}
}

// pairing checks that the message after each turn of calls answers exactly those calls.
func (r *reader) pairing(path string) {
	var open []string
	unanswered := func() {
		if len(open) > 0 {
			r.refuse(path, "tool call ids were found without results immediately after: %s", strings.Join(open, ", "))
		}
	}
	for _, m := range r.Messages {
		for _, result := range m.Results {
			i := slices.Index(open, result.CallID)
			if i < 0 {
				r.refuse(path, "unexpected tool result for %s: each result must answer one call in the previous message", result.CallID)
				continue
			}
			open = slices.Delete(open, i, i+1)
		}
		unanswered()
		open = open[:0]
		for _, call := range m.Calls {
			open = append(open, call.ID)
		}
	}
	unanswered()
}

// openAISampling applies what chat and Responses share.
func (r *reader) openAISampling(f fields) {
	r.between("temperature", f["temperature"], 0, 2)
	r.between("top_p", f["top_p"], 0, 1)
	r.oneOf("service_tier", f["service_tier"], "auto default flex scale priority fast")
	if r.model.from(openAI, 500) && r.Effort != "none" && !r.model.routed {
		r.absent(f, "top_p", "Unsupported parameter with this model.")
		if f.has("temperature") && f["temperature"].Num != 1 {
			r.refuse("temperature", "Unsupported value: only the default (1) is supported with this model.")
		}
	}
	if r.model.vendor == openAI && r.model.version < 500 && r.Effort != "" {
		r.refuse("reasoning_effort", "Unsupported parameter with this model.")
	}
}

const openAIEfforts = "none minimal low medium high xhigh max"

func (r *reader) imageURL(path string, v gjson.Result) string {
	url := r.str(path, v)
	inline := strings.HasPrefix(url, "data:image/") && strings.Contains(url, ";base64,")
	if !inline && !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
		r.refuse(path, "Expected a URL or a base64 data URL with an image MIME type")
	}
	return url
}
