package main

import (
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// How late the kernel may wake a sleeping thread.
const (
	usualSlack   = 50 * time.Microsecond
	oneCoreSlack = 250 * time.Microsecond
)

// After each disk sync the runtime's monitor thread polls every 20 µs, plus the
// slack. On one core that takes a fifth of the CPU from the requests. The thread
// is running before any of our code, and can only inherit another slack, so the
// process starts itself over. This is in init to be on the main thread, whose
// settings a new program keeps.
func init() {
	if runtime.GOMAXPROCS(0) > 1 || !slices.Contains(os.Args[1:], "serve") || timerSlack() != usualSlack {
		return
	}
	program, err := os.Executable()
	_ = unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(oneCoreSlack), 0, 0, 0)
	if err == nil && timerSlack() == oneCoreSlack {
		_ = syscall.Exec(program, os.Args, os.Environ()) // if it fails, this process serves
	}
}

// timerSlack gives the calling thread's, or a negative one if the kernel will not say.
func timerSlack() time.Duration {
	slack, err := unix.PrctlRetInt(unix.PR_GET_TIMERSLACK, 0, 0, 0, 0)
	if err != nil {
		return -1
	}
	return time.Duration(slack)
}
