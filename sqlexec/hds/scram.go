package hds

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"golang.org/x/text/secure/precis"
)

// These are Postgres's own defaults.
const (
	scramIterations = 4096
	scramSaltBytes  = 16
)

// PasswordVerifier returns the salted SCRAM-SHA-256 form of a password (RFC
// 5802), which CREATE ROLE takes in its place, so that the password itself
// reaches no log or script.
func PasswordVerifier(password string) (string, error) {
	// Clients normalise a password where they can, and otherwise use its bytes.
	if normalised, err := precis.OpaqueString.String(password); err == nil {
		password = normalised
	}
	salt := make([]byte, scramSaltBytes)
	_, _ = rand.Read(salt) // never fails
	salted, err := pbkdf2.Key(sha256.New, password, salt, scramIterations, sha256.Size)
	if err != nil {
		return "", err
	}
	deriveKey := func(label string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(label))
		return mac.Sum(nil)
	}
	storedKey := sha256.Sum256(deriveKey("Client Key"))
	encode := base64.StdEncoding.EncodeToString
	serverKey := deriveKey("Server Key")
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", scramIterations, encode(salt), encode(storedKey[:]), encode(serverKey)), nil
}
