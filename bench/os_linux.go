package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// pinSelf confines this process to one core, and returns another for the targets.
func pinSelf() (int, error) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return -1, err
	}
	if allowed.Count() < 2 {
		return -1, errors.New("only one core")
	}
	var cores []int
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, core)
		}
	}
	runtime.GOMAXPROCS(1)
	threads, err := os.ReadDir("/proc/self/task")
	for _, thread := range threads {
		id, _ := strconv.Atoi(thread.Name())
		err = errors.Join(err, pinThread(id, cores[1]))
	}
	if err != nil {
		return -1, err
	}
	return cores[0], nil
}

func pinThread(id, core int) error {
	var set unix.CPUSet
	set.Set(core)
	return unix.SchedSetaffinity(id, &set)
}

// startOn starts cmd from a thread on the given core, so that the new process
// has that core alone from its first instruction.
func startOn(core int, cmd *exec.Cmd) error {
	if core < 0 {
		return cmd.Start()
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with this goroutine
		err := pinThread(0, core)
		if err == nil {
			err = cmd.Start()
		}
		started <- err
	}()
	return <-started
}

var memoryLine = regexp.MustCompile(`(VmRSS|VmHWM):\s*(\d+) kB`)

// resourcesOf adds up a process and its descendants.
func resourcesOf(pid int) (resources, error) {
	var spent unix.Timespec
	const wholeProcessClock = 2 // as clock_getcpuclockid makes it
	if err := unix.ClockGettime(int32(^pid<<3|wholeProcessClock), &spent); err != nil {
		return resources{}, fmt.Errorf("reading the CPU time of process %d: %w", pid, err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return resources{}, err
	}
	kb := map[string]float64{}
	for _, match := range memoryLine.FindAllStringSubmatch(string(status), -1) {
		kb[match[1]], _ = strconv.ParseFloat(match[2], 64)
	}
	total := resources{cpu: time.Duration(spent.Nano()), residentKB: kb["VmRSS"], peakKB: kb["VmHWM"]}

	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child)
			if r, err := resourcesOf(id); err == nil {
				total = resources{total.cpu + r.cpu, total.residentKB + r.residentKB, total.peakKB + r.peakKB}
			}
		}
	}
	return total, nil
}
