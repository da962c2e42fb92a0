package main

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// peakMemory is the most that a process has had resident, in bytes, or zero once it has ended.
func peakMemory(process *os.Process) (bytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	_, after, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(after, &bytes)
	return bytes << 10
}

// watchMemory samples a process until it ends, since the figure in its rusage
// is never less than this process's own.
func watchMemory(process *os.Process) (peak func() int64) {
	ended, result := make(chan struct{}), make(chan int64, 1)
	go func() {
		var most int64
		for ticks := time.Tick(20 * time.Millisecond); ; {
			select {
			case <-ticks:
				most = max(most, peakMemory(process))
			case <-ended:
				result <- most
				return
			}
		}
	}()
	return func() int64 {
		close(ended)
		return <-result
	}
}
