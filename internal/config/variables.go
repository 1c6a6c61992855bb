package config

import (
	"regexp"
	"strings"
)

// A reference such as ${NAME} is YAML syntax when it is unquoted inside braces.
// So its delimiters become private-use characters before parsing, and it is
// expanded afterwards, where its value cannot be read as YAML.
const (
	referenceOpen  = "\uE000"
	referenceClose = "\uE001"
)

var (
	writtenReference = regexp.MustCompile(`\$?\$\{[A-Za-z_]\w*(:-[^{}\n"']*)?\}`)
	hiddenReference  = regexp.MustCompile(referenceOpen + `(\w+)(:-.*?)?` + referenceClose)
	revealer         = strings.NewReplacer(referenceOpen, "${", referenceClose, "}")
)

func hideReferences(text string) string {
	return writtenReference.ReplaceAllStringFunc(text, func(reference string) string {
		if literal, escaped := strings.CutPrefix(reference, "$$"); escaped {
			return "$" + literal
		}
		return referenceOpen + reference[len("${"):len(reference)-len("}")] + referenceClose
	})
}

// expand replaces each reference in a value. It also names the first variable
// that is empty and has no fallback.
func expand(value string, getenv func(string) string) (expanded, unset string) {
	expanded = hiddenReference.ReplaceAllStringFunc(value, func(reference string) string {
		parts := hiddenReference.FindStringSubmatch(reference)
		if set := strings.TrimSpace(getenv(parts[1])); set != "" {
			return set
		}
		if parts[2] == "" && unset == "" {
			unset = parts[1]
		}
		return strings.TrimPrefix(parts[2], ":-")
	})
	return strings.TrimSpace(expanded), unset
}
