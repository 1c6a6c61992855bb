package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// slackAtStart is read before any init runs, so it is what the runtime's own threads inherited.
var slackAtStart = timerSlack()

func TestOnlyAServerOnOneCoreStartsOverWithMoreSlack(t *testing.T) {
	if os.Getenv("TOOLGATE_TEST_SLACK") != "" {
		fmt.Println(os.Getpid(), slackAtStart, os.Args[2:])
		return
	}
	for _, tt := range []struct {
		name, cores, command string
		given, want          time.Duration
	}{
		{"one core", "1", "serve", usualSlack, oneCoreSlack},
		{"two cores", "2", "serve", usualSlack, usualSlack},
		{"another command", "1", "check", usualSlack, usualSlack},
		{"the operator's own slack", "1", "serve", time.Microsecond, time.Microsecond},
	} {
		t.Run(tt.name, func(t *testing.T) {
			runtime.LockOSThread() // never unlocked, so the thread and its slack end with this test
			if err := unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(tt.given), 0, 0, 0); err != nil {
				t.Skip("this kernel has no timer slack: ", err)
			}
			cmd := exec.Command(os.Args[0], "-test.run=^TestOnlyAServerOnOneCore", tt.command, "two words")
			cmd.Env = append(os.Environ(), "TOOLGATE_TEST_SLACK=1", "GOMAXPROCS="+tt.cores)
			out, err := cmd.Output()
			if err != nil {
				t.Fatal(err)
			}
			if want := fmt.Sprintln(cmd.Process.Pid, tt.want, cmd.Args[2:]); !strings.HasPrefix(string(out), want) {
				t.Errorf("its process id, slack and arguments were %q, want %q", out, want)
			}
		})
	}
}
