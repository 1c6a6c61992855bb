package vendorsim

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Each rule gives nil if its field is valid. A nil pointer is a field left out.

func require(ok bool, message string) error {
	if ok {
		return nil
	}
	return errors.New(message)
}

func notBlank(field, value string) error {
	return require(strings.TrimSpace(value) != "", field+" is required")
}

func length(field string, value *string, least, most int) error {
	if value == nil {
		return nil
	}
	return between("the length of "+field, new(utf8.RuneCountInString(*value)), least, most)
}

func between[N int | float64](field string, value *N, least, most N) error {
	if value == nil || (*value >= least && *value <= most) {
		return nil
	}
	return fmt.Errorf("%s must be from %v to %v", field, least, most)
}

func oneOf(field string, value *string, options ...string) error {
	if value == nil || slices.Contains(options, *value) {
		return nil
	}
	return fmt.Errorf("%s must be one of %v", field, options)
}

func valueOr[T any](value *T, otherwise T) T {
	if value == nil {
		return otherwise
	}
	return *value
}
