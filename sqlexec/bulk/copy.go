package bulk

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/datacall/datacall/sqlexec/bulk/pgcopy"
	"github.com/datacall/datacall/sqlexec/bulk/spool"
)

// copyStream is the data of a COPY: one target's rows, of the records under a cursor.
type copyStream struct {
	*spool.Cursor
	target int
	// encoders has one for each value of a row. If any is nil, the rows go as text.
	encoders []pgcopy.Encoder
	// number gives the "#n" of a record's rows, or zero to leave them out. It is sent, before their values, only if numbered is set.
	number   func(*spool.Record) int64
	numbered bool
	// size is the number of values that is sent, or zero for text.
	size         int
	data, unread []byte
}

// copyIn returns the number of rows.
func (s *session) copyIn(into string, c *copyStream) int64 {
	if s.err != nil {
		return 0
	}
	format, data := "text", io.Reader(c)
	if !slices.ContainsFunc(c.encoders, func(e pgcopy.Encoder) bool { return e == nil }) {
		const header, trailer = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00", "\xff\xff"
		format, data = "binary", io.MultiReader(bytes.NewBufferString(header), c, bytes.NewBufferString(trailer))
		c.size = len(c.encoders)
		if c.numbered {
			c.size++
		}
	}
	tag, err := s.conn.PgConn().CopyFrom(s.ctx, data, "COPY "+into+" FROM STDIN (FORMAT "+format+")")
	s.err = err
	return tag.RowsAffected()
}

func (c *copyStream) Read(p []byte) (int, error) {
	for len(c.unread) == 0 {
		block, err := c.Cursor.Read()
		if err == nil {
			err = c.render(block)
		}
		if err != nil {
			return 0, err
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *copyStream) render(b spool.Block) error {
	c.data = c.data[:0]
	for r := range b.Records() {
		number := c.number(r)
		for target, text := range r.Rows() {
			switch {
			case number == 0 || target != c.target:
			case c.size == 0:
				c.data = append(c.data, text...)
			case !c.appendBinary(number, text):
				return fmt.Errorf("line %d has a value that did not come from its column's parser", r.Line)
			}
		}
	}
	c.unread = c.data
	return nil
}

func (c *copyStream) appendBinary(number int64, text []byte) (ok bool) {
	const null = 1<<32 - 1
	dst := binary.BigEndian.AppendUint16(c.data, uint16(c.size))
	if c.numbered {
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, 8), uint64(number))
	}
	for _, encode := range c.encoders {
		if text[0] == '\\' && text[1] == 'N' {
			dst, text = binary.BigEndian.AppendUint32(dst, null), text[len(pgcopy.Null):]
			continue
		}
		end, start := bytes.IndexByte(text, '\t'), len(dst)+4
		if end < 0 {
			end = len(text) - 1
		}
		dst, ok = encode(append(dst, 0, 0, 0, 0), text[:end])
		if !ok {
			return false
		}
		binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		text = text[end+1:]
	}
	c.data = dst
	return true
}
