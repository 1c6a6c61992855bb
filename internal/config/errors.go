package config

import (
	"errors"
	"fmt"
	"strings"
)

// place is where a setting was written.
type place struct {
	line     int
	hasValue bool
}

// Errorf describes a mistake in the setting at path, such as "tools.disabled",
// with the file and line where it was written. Never pass it a secret.
func (c *Config) Errorf(path, format string, args ...any) error {
	return errors.New(c.locate(path) + fmt.Sprintf(format, args...))
}

func (c *Config) warnf(path, format string, args ...any) {
	c.Warnings = append(c.Warnings, c.locate(path)+fmt.Sprintf(format, args...))
}

// locate gives the prefix of a message about path. A setting that is missing is
// reported at the line of the section that lacks it.
func (c *Config) locate(path string) string {
	for section := path; section != ""; section = section[:max(strings.LastIndexAny(section, ".["), 0)] {
		if place, ok := c.places[section]; ok {
			return c.at(place.line) + path + ": "
		}
	}
	return path + ": "
}

func (c *Config) at(line int) string {
	return strings.TrimPrefix(fmt.Sprintf("%s, line %d: ", c.File, line), ", ")
}

// written reports whether the file gave the setting at path a value.
func (c *Config) written(path string) bool { return c.places[path].hasValue }
