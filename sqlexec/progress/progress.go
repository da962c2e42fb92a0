// Package progress lets the steps of a long run say what they are doing, to whoever started it.
package progress

import (
	"context"
	"fmt"
)

type key struct{}

// With returns a context whose work calls report as each step starts. report must not wait.
func With(ctx context.Context, report func(step string)) context.Context {
	return context.WithValue(ctx, key{}, report)
}

// Step describes the step that starts now. A viewer may read it, so it must hold no value from the data.
func Step(ctx context.Context, format string, args ...any) {
	if report, isWanted := ctx.Value(key{}).(func(string)); isWanted {
		report(fmt.Sprintf(format, args...))
	}
}
