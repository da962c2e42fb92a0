package loads

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
)

// HashedFile works out a file's SHA-256 while it is read.
type HashedFile struct {
	body io.Reader
	hash hash.Hash
	// ended is set once body has returned io.EOF, after which it is not asked again.
	ended bool
}

// NewHashedFile reads from body.
func NewHashedFile(body io.Reader) *HashedFile { return &HashedFile{body: body, hash: sha256.New()} }

func (f *HashedFile) Read(p []byte) (int, error) {
	if f.ended {
		return 0, io.EOF
	}
	n, err := f.body.Read(p)
	f.hash.Write(p[:n])
	f.ended = err == io.EOF
	return n, err
}

// Sum is of the whole file, so it first reads whatever follows the last record. It is empty for a source that is no file.
func (f *HashedFile) Sum() (string, error) {
	if f == nil {
		return "", nil
	}
	_, err := io.Copy(io.Discard, f)
	return hex.EncodeToString(f.hash.Sum(nil)), err
}
