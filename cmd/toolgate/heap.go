package main

import "os"

// heapFloor is added to the heap that the collector paces itself by. The live
// heap is only a few megabytes, so without it a collection would follow every
// few dozen large requests. It is never written to, and so is never resident.
const heapFloor = 16 << 20

var ballast []byte

// relaxCollector raises the heap's floor, unless the operator has tuned the collector.
func relaxCollector() {
	if ballast == nil && os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, heapFloor)
	}
}
