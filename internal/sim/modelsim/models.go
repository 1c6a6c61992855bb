package modelsim

import (
	"regexp"
	"strconv"
	"strings"
)

type vendor int

const (
	otherVendor vendor = iota
	anthropic
	openAI
	gemini
	deepSeek
	kimi
	glm
)

// model holds what a model's name says about its rules. A name that matches no
// vendor gets the rules of the protocol alone.
type model struct {
	vendor  vendor
	family  string // haiku, sonnet, opus or fable
	version int    // 4.5 is 405
	routed  bool   // named vendor/model, as on OpenRouter
}

var (
	claudeName = regexp.MustCompile(`^claude-(haiku|sonnet|opus|fable)-(\d+)(?:[-.](\d)\b)?`)
	otherName  = regexp.MustCompile(`^(gpt-|o|gemini-|kimi-k|glm-)(\d+)(?:\.(\d+))?`)
	vendors    = map[string]vendor{"gpt-": openAI, "o": openAI, "gemini-": gemini, "kimi-k": kimi, "glm-": glm}
)

func modelNamed(name string) model {
	slash := strings.LastIndex(name, "/")
	m := model{routed: slash >= 0}
	name = strings.ToLower(name[slash+1:])
	if match := claudeName.FindStringSubmatch(name); match != nil {
		m.vendor, m.family, m.version = anthropic, match[1], version(match)
	} else if match := otherName.FindStringSubmatch(name); match != nil {
		m.vendor, m.version = vendors[match[1]], version(match)
		if match[1] == "o" {
			m.version = 500 // the o series has the rules of GPT-5
		}
	} else if strings.HasPrefix(name, "deepseek") {
		m.vendor = deepSeek
	}
	return m
}

func version(match []string) int {
	major, _ := strconv.Atoi(match[2])
	minor, _ := strconv.Atoi(match[3])
	return major*100 + minor
}

func (m model) from(v vendor, version int) bool { return m.vendor == v && m.version >= version }

// outputCap is 0 when no cap is known.
func (m model) outputCap() int64 {
	switch {
	case m.from(anthropic, 406), m.from(openAI, 500):
		return 128_000
	case m.vendor == anthropic:
		return 64_000
	case m.from(openAI, 401):
		return 32_768
	case m.vendor == openAI:
		return 16_384
	}
	return 0
}

func (m model) newestClaude() bool {
	return m.family == "fable" && m.version >= 501 || m.family != "haiku" && m.from(anthropic, 505)
}

func (m model) bindsThinking() bool { return m.family == "fable" && m.version >= 501 }

func (m model) takesSystemMessages() bool { return m.vendor != anthropic || m.version >= 408 }

func (m model) takesThinking(kind, effort string) bool {
	if m.vendor != anthropic {
		return true
	}
	switch kind {
	case "enabled":
		return m.version < 407
	case "adaptive":
		return m.version >= 406
	case "between_tools":
		return m.version >= 505
	}
	if m.family == "fable" || m.newestClaude() {
		return false
	}
	deep := effort == "xhigh" || effort == "max"
	return !deep || m.version < 500 || m.family == "sonnet"
}
