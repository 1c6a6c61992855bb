package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DefaultFile is read when it exists and no other file is named.
const DefaultFile = "toolgate.yaml"

const maxFileSize = 4 << 20

// Load reads the file at path, else $TOOLGATE_CONFIG, else [DefaultFile]. With
// none of those, it turns on the providers and vendors whose usual variables
// are set. The error lists every mistake, and never quotes a secret.
func Load(path string, getenv func(string) string) (*Config, error) {
	path = cmp.Or(path, getenv("TOOLGATE_CONFIG"))
	text, err := readText(cmp.Or(path, DefaultFile))
	switch {
	case path == "" && errors.Is(err, fs.ErrNotExist):
		return fromEnvironment(getenv)
	case err != nil:
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return parse(cmp.Or(path, DefaultFile), text, getenv)
}

// Parse is [Load] for the text of a file in the current directory.
func Parse(text []byte, getenv func(string) string) (*Config, error) {
	return parse("", string(text), getenv)
}

func parse(file, text string, getenv func(string) string) (*Config, error) {
	c := defaults()
	c.File = file
	if err := decode(c, text, getenv); err != nil {
		return nil, err
	}
	return finish(c, getenv)
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFileSize+1))
	if len(text) > maxFileSize {
		return "", fmt.Errorf("%s is larger than %d MB", path, maxFileSize>>20)
	}
	return string(text), err
}

// dataDir is where the system keeps a user's application data, or "" if the
// user has no home.
func dataDir(getenv func(string) string) string {
	home := homeDir(getenv)
	switch {
	case filepath.IsAbs(getenv("XDG_DATA_HOME")):
		return getenv("XDG_DATA_HOME")
	case runtime.GOOS == "windows":
		return getenv("LOCALAPPDATA")
	case home == "":
		return ""
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support")
	}
	return filepath.Join(home, ".local", "share")
}

func homeDir(getenv func(string) string) string {
	return cmp.Or(getenv("HOME"), getenv("USERPROFILE"))
}
