package messages

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/nats-io/nkeys"
)

// The headers of a manifest message.
const (
	HeaderKey       = "Datacall-Key"
	HeaderSignature = "Datacall-Signature"
)

// SignedManifest is a manifest's exact bytes with the carrier's signature.
type SignedManifest struct {
	Body []byte
	// Key is the signer's public nkey.
	Key string
	// Signature is the Ed25519 signature of Body, in base64.
	Signature string
}

// Signer signs manifests with a carrier's key.
type Signer struct {
	// private is expanded once, where an nkeys pair would do so for each signature.
	private ed25519.PrivateKey
	key     string
}

// NewSigner takes an nkey seed.
func NewSigner(seed []byte) (*Signer, error) {
	pair, err := nkeys.ParseDecoratedNKey(seed)
	if err != nil {
		return nil, fmt.Errorf("the signing key is not an nkey seed: %w", err)
	}
	key, keyErr := pair.PublicKey()
	encoded, seedErr := pair.Seed()
	_, raw, err := nkeys.DecodeSeed(encoded)
	if err := errors.Join(keyErr, seedErr, err); err != nil {
		return nil, err
	}
	return &Signer{private: ed25519.NewKeyFromSeed(raw), key: key}, nil
}

// Key is the public key that the node enrols.
func (s *Signer) Key() string { return s.key }

// Sign signs a manifest's bytes.
func (s *Signer) Sign(manifest []byte) SignedManifest {
	return SignedManifest{Body: manifest, Key: s.key, Signature: base64.StdEncoding.EncodeToString(ed25519.Sign(s.private, manifest))}
}

// Open checks the signature and decodes the manifest. With an empty trustedKey
// it shows only that the manifest is whole, and not who wrote it.
func (s SignedManifest) Open(trustedKey string) (*Manifest, error) {
	if trustedKey != "" && s.Key != trustedKey {
		return nil, fmt.Errorf("%w: it is signed by %.60q, and the carrier's key is %s", ErrCorrupt, s.Key, trustedKey)
	}
	signer, keyErr := nkeys.FromPublicKey(s.Key)
	signature, decodeErr := base64.StdEncoding.DecodeString(s.Signature)
	if keyErr != nil || decodeErr != nil || signer.Verify(s.Body, signature) != nil {
		return nil, fmt.Errorf("%w: the manifest's signature does not match", ErrCorrupt)
	}
	manifest := new(Manifest)
	if err := Decode(s.Body, manifest); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return manifest, nil
}
