package loads

import (
	"context"
	"slices"
	"sync"
)

// turns lines up this worker's writers by table, in the order of their coming.
// One that waits here holds no slot and no connection, so other tables' writers pass it.
type turns struct {
	mu   sync.Mutex
	line []*turn
}

type turn struct {
	tables []string
	over   chan struct{}
}

// wait returns once no earlier writer of any of the tables is left. Call leave when done, also after an error.
func (t *turns) wait(ctx context.Context, tables []string) (leave func(), err error) {
	own := &turn{tables: tables, over: make(chan struct{})}
	leave = func() { t.leave(own) }
	for _, earlier := range t.join(own) {
		select {
		case <-earlier.over:
		case <-ctx.Done():
			return leave, ctx.Err()
		}
	}
	return leave, nil
}

// join returns the turns that must be over first.
func (t *turns) join(own *turn) (ahead []*turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	wanted := func(table string) bool { return slices.Contains(own.tables, table) }
	for _, earlier := range t.line {
		if slices.ContainsFunc(earlier.tables, wanted) {
			ahead = append(ahead, earlier)
		}
	}
	t.line = append(t.line, own)
	return ahead
}

func (t *turns) leave(own *turn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.line = slices.DeleteFunc(t.line, func(other *turn) bool { return other == own })
	close(own.over)
}
