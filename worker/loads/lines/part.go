// Package lines knows which line of which file each loaded row came from.
//
// A run keeps, for each row that it writes, the line and a fingerprint of the values
// that the line gave. [Locator] finds a row's line by the fingerprint of what the row
// holds now. So the tables need no column for it, and lines outlast a rewrite of the
// table, a dump and restore, and an undo that puts earlier values back.
//
// A row's xmin tells whether a run or plain SQL wrote it last. That catches what a
// fingerprint cannot: a copy of a row, or a change to a column that the line did not fill.
package lines

import (
	"encoding/binary"
	"errors"

	"github.com/klauspost/compress/s2"
	"github.com/zeebo/xxh3"
)

const (
	partRows         = 1 << 15
	fingerprintBytes = 8
)

// fingerprint takes a row as [bulk.TracedRow] has it. It is stored, so it cannot change.
func fingerprint(values []byte, serial int64) uint64 { return xxh3.HashSeed(values, uint64(serial)) }

// part gathers a row of load_lines.
type part struct {
	firstSerial, lastSerial int64
	fingerprints            []byte
	// steps has the distance of each line from the one before, as varints.
	steps    []byte
	lastLine int64
}

func (p *part) rows() int { return len(p.fingerprints) / fingerprintBytes }

func (p *part) add(line int64, values []byte, serial int64) {
	if p.rows() == 0 {
		p.firstSerial = serial
	}
	p.lastSerial = serial
	p.fingerprints = binary.LittleEndian.AppendUint64(p.fingerprints, fingerprint(values, serial))
	p.steps = binary.AppendVarint(p.steps, line-p.lastLine)
	p.lastLine = line
}

func (p *part) packedLines() []byte { return s2.Encode(nil, p.steps) }

var errDamaged = errors.New("the ledger's record of lines is damaged")

// unpackLines is the reverse of [part.packedLines].
func unpackLines(packed []byte, count int) ([]int64, error) {
	steps, err := s2.Decode(nil, packed)
	if err != nil {
		return nil, errDamaged
	}
	lines := make([]int64, count)
	var line int64
	for i := range lines {
		step, width := binary.Varint(steps)
		if width <= 0 {
			return nil, errDamaged
		}
		line += step
		lines[i], steps = line, steps[width:]
	}
	return lines, nil
}
