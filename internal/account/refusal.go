package account

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/toolgate/toolgate/internal/money"
	"github.com/toolgate/toolgate/internal/store"
)

// The kinds of refusal, for [errors.Is]. The text of such an error is fit to show.
var (
	ErrUnknownKey = errors.New("the key is unknown or revoked")
	ErrNotFound   = errors.New("not found")
	ErrExists     = errors.New("already exists")
	ErrInvalid    = errors.New("not valid")
)

// Refusal returns an error of the given kind that reads as the message alone.
func Refusal(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

// orNotFound explains a query's finding nothing.
func orNotFound(err error, format string, args ...any) error {
	if errors.Is(err, store.ErrNoRows) {
		return Refusal(ErrNotFound, format, args...)
	}
	return err
}

func checkCap(limit *money.Nanos) error {
	if limit != nil && *limit < 0 {
		return Refusal(ErrInvalid, "a monthly cap cannot be negative")
	}
	return nil
}

// CleanText trims one line of text, such as a label or a note, and refuses it if
// it is too long or has characters that a terminal would act on.
func CleanText(what, text string, limit int) (string, error) {
	text = strings.TrimSpace(text)
	if utf8.RuneCountInString(text) > limit {
		return "", Refusal(ErrInvalid, "%s can have at most %d characters", what, limit)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return "", Refusal(ErrInvalid, "%s must be one line of UTF-8 text, with no control characters", what)
	}
	return text, nil
}

const maxName = 100

func cleanName(name string) (string, error) {
	name, err := CleanText("a name", name, maxName)
	if err == nil && strings.Trim(name, ".") == "" { // dots alone cannot be part of a URL's path
		err = Refusal(ErrInvalid, "a name is required")
	}
	return name, err
}
