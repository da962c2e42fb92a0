package main

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
)

// spinner shows on a terminal what is being waited for, and for how long. Work of under a second shows nothing.
type spinner struct {
	step    atomic.Pointer[string]
	stopped chan struct{}
	turning sync.WaitGroup
}

func startSpinner(step string) *spinner {
	s := &spinner{stopped: make(chan struct{})}
	s.describe(step)
	if isTerminal(os.Stderr) {
		s.turning.Go(s.turn)
	}
	return s
}

func (s *spinner) describe(step string) { s.step.Store(&step) }

func (s *spinner) turn() {
	if !s.pause(time.Second) {
		return
	}
	bar := progressbar.NewOptions(-1, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionClearOnFinish(),
		progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetElapsedTime(true))
	for s.pause(100 * time.Millisecond) {
		bar.Describe(*s.step.Load())
		_ = bar.Add(1) // A spinner that cannot be drawn changes nothing about the work.
	}
	_ = bar.Finish()
}

// pause reports false if the spinner is stopped first.
func (s *spinner) pause(length time.Duration) bool {
	select {
	case <-s.stopped:
		return false
	case <-time.After(length):
		return true
	}
}

// stop returns once the line is clear.
func (s *spinner) stop() {
	close(s.stopped)
	s.turning.Wait()
}
