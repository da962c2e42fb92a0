package sample

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
)

const (
	planLineBytes       = 183
	homeownersLineBytes = 150
)

// WritePlan writes the book as a statistical plan file, which for auto is to be loaded with year=2025.
func (b Book) WritePlan(w io.Writer) error {
	out := bufio.NewWriter(w)
	blank := bytes.Repeat([]byte(" "), planLineBytes)
	for t := range b.transactions() {
		line := planLine(append(out.AvailableBuffer(), blank...))
		var written []byte
		if b.Line == Homeowners {
			line.fillHomeowners(t)
			written = append(line[:homeownersLineBytes], "\r\n"...)
		} else {
			line.fillAuto(t)
			written = append(bytes.TrimRight(line, " "), '\n')
		}
		if _, err := out.Write(written); err != nil {
			return err
		}
	}
	return out.Flush()
}

type planLine []byte

// put writes text at a position counted from 1.
func (l planLine) put(position int, text string) { copy(l[position-1:], text) }

// fillAuto gives one policy in three plain amounts, and overpunches the rest.
func (l planLine) fillAuto(t *transaction) {
	l.put(1, personalAuto)
	l.put(3, fmt.Sprintf("%02d%d", t.booked.number(), t.booked.year()%10))
	l.put(6, t.company+t.state.planCode+t.territoryCode())
	l.put(16, string(t.code))
	if t.number%3 == 0 {
		l.put(17, fmt.Sprintf("%10s", dollars(t.cents)))
	} else {
		l.put(17, overpunch(t.cents, 10))
	}
	l.put(27, program+t.coverage+personalSubline)
	l.put(37, t.deductible.code)
	l.put(41, t.modelYear)
	l.put(44, overpunch(t.units, 5))
	l.put(81, t.zip())
	l.put(151, t.vin())
	if t.isPremium() {
		l.put(49, fmt.Sprintf("%02d", t.months))
		l.put(66, t.identifier())
		l.put(168, compactDate(t.start, t.day)+compactDate(t.end(), t.day))
		return
	}
	l.put(49, causeOfLoss)
	l.put(56, fmt.Sprintf("%02d%02d", t.accident.number(), t.accident.year()%100))
	l.put(66, t.occurrenceIdentifier())
	l.put(78, t.claimIdentifier())
}

// overpunch writes a number with its sign folded into its last digit.
func overpunch(number, width int) string {
	last := "{ABCDEFGHI"
	if number < 0 {
		number, last = -number, "}JKLMNOPQR"
	}
	return fmt.Sprintf("%0*d%c", width-1, number/10, last[number%10])
}

func compactDate(m month, day int) string {
	return fmt.Sprintf("%d%02d%02d", m.year(), m.number(), day)
}
