package source

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
)

// A standIn speaks enough of SQL Server's protocol, TDS, for the real driver. It cannot encrypt.
type standIn struct {
	// snapshots are the database's snapshot_isolation_state and is_read_committed_snapshot_on.
	snapshots []int32
	// answers are to the feed's query, in turn. One that is not finished is followed by a broken connection.
	answers [][]byte

	mutex sync.Mutex
	// isolation is the level of the last transaction, and request the last query with its values.
	isolation byte
	request   []byte
}

const (
	packetReply       = 4
	packetAttention   = 6
	packetTransaction = 14
	packetLogin       = 16
	packetPrelogin    = 18
	packetHeaderBytes = 8
	snapshotIsolation = 5
)

// listen returns the server's URL, which ends in its options.
func (s *standIn) listen(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return "sqlserver://feed:secret@" + listener.Addr().String() + "?database=crm"
}

func (s *standIn) serve(conn net.Conn) {
	defer conn.Close()
	for {
		header := make([]byte, packetHeaderBytes)
		if _, err := io.ReadFull(conn, header); err != nil {
			return
		}
		request := make([]byte, binary.BigEndian.Uint16(header[2:])-packetHeaderBytes)
		if _, err := io.ReadFull(conn, request); err != nil {
			return
		}
		reply, finished := s.answer(header[0], request)
		header = []byte{packetReply, 0, 0, 0, 0, 0, 1, 0}
		if finished {
			header[1] = 1
		}
		binary.BigEndian.PutUint16(header[2:], uint16(packetHeaderBytes+len(reply)))
		if _, err := conn.Write(append(header, reply...)); err != nil || !finished {
			return
		}
	}
}

func (s *standIn) answer(kind byte, request []byte) (reply []byte, finished bool) {
	const begin, encryptionNotSupported = 5, 2
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case kind == packetPrelogin:
		return []byte{1, 0, 6, 0, 1, 0xff, encryptionNotSupported}, true
	case kind == packetAttention:
		// The driver cancels a query whose rows are closed before it has read their end.
		return tdsCancelled, true
	case kind == packetLogin:
		acknowledgement := []byte{0xad, 10, 0, 1, 0x74, 0, 0, 4, 0, 16, 0, 0, 0}
		return slices.Concat(acknowledgement, tdsDone), true
	case kind == packetTransaction:
		if body := request[binary.LittleEndian.Uint32(request):]; body[0] == begin {
			s.isolation = body[2]
			begun := []byte{0xe3, 11, 0, 8, 8, 1, 0, 0, 0, 0, 0, 0, 0, 0}
			return slices.Concat(begun, tdsDone), true
		}
	case bytes.Contains(request, ucs2("sys.databases")):
		return slices.Concat(tdsColumns("a", "b"), tdsRow(s.snapshots...), tdsDone), true
	case bytes.Contains(request, ucs2("agents")):
		reply = s.answers[0]
		s.answers = s.answers[1:]
		s.request = request
		return reply, bytes.HasSuffix(reply, tdsDone)
	}
	return tdsDone, true
}

func ucs2(ascii string) []byte {
	var text []byte
	for _, c := range []byte(ascii) {
		text = append(text, c, 0)
	}
	return text
}

func tdsEnd(status byte) []byte { return append([]byte{0xfd, status}, make([]byte, 11)...) }

var (
	tdsDone      = tdsEnd(0)
	tdsMore      = tdsEnd(1)
	tdsCancelled = tdsEnd(0x20)
)

// tdsColumns starts a result set of integers.
func tdsColumns(names ...string) []byte {
	token := []byte{0x81, byte(len(names)), 0}
	for _, name := range names {
		token = slices.Concat(token, make([]byte, 6), []byte{0x38, byte(len(name))}, ucs2(name))
	}
	return token
}

func tdsRow(values ...int32) []byte {
	token := []byte{0xd1}
	for _, value := range values {
		token = binary.LittleEndian.AppendUint32(token, uint32(value))
	}
	return token
}

func tdsSet(ids ...int32) []byte {
	set := tdsColumns("id")
	for _, id := range ids {
		set = append(set, tdsRow(id)...)
	}
	return set
}

// tdsError is as within a procedure, where only the procedure's end says that it failed.
func tdsError(message string) []byte {
	body := slices.Concat([]byte{1, 0, 0, 0, 1, 16, byte(len(message)), 0}, ucs2(message), make([]byte, 6))
	endInProcedure := append([]byte{0xff, 3}, make([]byte, 11)...)
	return slices.Concat([]byte{0xaa, byte(len(body)), 0}, body, endInProcedure)
}

func tdsStatus(status byte) []byte { return []byte{0x79, status, 0, 0, 0} }
