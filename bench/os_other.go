//go:build !linux

package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"
)

func pinSelf() (int, error) { return -1, errors.New("only Linux allows it") }

func startOn(_ int, cmd *exec.Cmd) error { return cmd.Start() }

// resourcesOf asks ps, which knows no peak and counts no child process.
func resourcesOf(pid int) (resources, error) {
	out, err := exec.Command("ps", "-o", "time=,rss=", "-p", strconv.Itoa(pid)).Output()
	var minutes, seconds, kb float64
	if err == nil {
		_, err = fmt.Sscanf(string(out), "%f:%f %f", &minutes, &seconds, &kb)
	}
	if err != nil {
		return resources{}, fmt.Errorf("asking ps about process %d: %w", pid, err)
	}
	return resources{time.Duration((60*minutes + seconds) * float64(time.Second)), kb, kb}, nil
}
