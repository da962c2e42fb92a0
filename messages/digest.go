package messages

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Digest is a SHA-256 sum in lower-case hex.
type Digest string

// DigestOf returns the digest of data.
func DigestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(hex.EncodeToString(sum[:]))
}

// digestOfJSON hashes our own encoding of value, so the key order and spacing
// that a sender chose do not matter.
func digestOfJSON[T Pattern | approval | Call](value *T) Digest {
	return DigestOf(mustMarshal(value))
}

// mustMarshal is for this package's types, which hold nothing that can fail to encode.
func mustMarshal[T any](value T) []byte {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return data.Bytes()[:data.Len()-1]
}
