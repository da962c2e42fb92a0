package session

import (
	"fmt"
	"strconv"

	"github.com/dustin/go-humanize"

	"github.com/datacall/datacall/sqlexec/findings"
)

// hashMultiplier is Postgres's default for hash_mem_multiplier, by which a hash table may pass work_mem.
const hashMultiplier = 2

// memorySettings are all of those by which a session can take more of the server's memory.
func memorySettings(workMem int64) map[string]string {
	size := fmt.Sprintf("%dkB", workMem>>10)
	return map[string]string{
		"work_mem":             size,
		"maintenance_work_mem": size,
		"temp_buffers":         size,
		"hash_mem_multiplier":  strconv.Itoa(hashMultiplier),
	}
}

// The server does not report a change of these, as it does of the pinned settings.
const memorySQL = `SELECT pg_catalog.pg_size_bytes(pg_catalog.current_setting('work_mem')),
	pg_catalog.pg_size_bytes(pg_catalog.current_setting('maintenance_work_mem')),
	pg_catalog.pg_size_bytes(pg_catalog.current_setting('temp_buffers')),
	pg_catalog.current_setting('hash_mem_multiplier')`

// queueMemoryCheck fails the current statement if it has left a memory setting above the limit.
func (t *Transaction) queueMemoryCheck() {
	t.SendOwn(memorySQL, func(values [][]byte) error {
		// temp_buffers is rounded to a block.
		size := float64(t.Role.workMem + 32<<10)
		limits := []float64{float64(t.Role.workMem), float64(t.Role.workMem), size, hashMultiplier}
		for i, name := range []string{"work_mem", "maintenance_work_mem", "temp_buffers", "hash_mem_multiplier"} {
			value, _ := strconv.ParseFloat(string(values[i]), 64) // Postgres wrote it.
			if value > limits[i] {
				failure := findings.Errorf("a pattern cannot raise %s", name).At(t.current.Place)
				failure.Hint = fmt.Sprintf("The carrier's limits.work_mem is %s.", humanize.IBytes(uint64(t.Role.workMem)))
				return failure
			}
		}
		return nil
	})
}
