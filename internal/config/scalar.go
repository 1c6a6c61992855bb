package config

import (
	"errors"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/toolgate/toolgate/internal/money"
)

// mayBeUnset matches the settings that an unset variable leaves empty. Anywhere
// else, a silent default could send a key or a charge to the wrong place.
var mayBeUnset = regexp.MustCompile(`^((providers|vendors)\..+\.api_key|admin\.token|oidc\.client_secret|(providers|mcp)\..+\.(headers|env)\..+)$`)

func (d *decoder) scalar(node *yaml.Node, to reflect.Value, path string) {
	if node.Kind != yaml.ScalarNode {
		d.fail(node, path, "expected one value, not a list or a section")
		return
	}
	text, unset := expand(node.Value, d.getenv)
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
