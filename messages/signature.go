package messages

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net/textproto"

	"github.com/nats-io/nkeys"
)

// The headers of a signed message. Only events have the last two.
const (
	HeaderKey       = "Datacall-Key"
	HeaderSignature = "Datacall-Signature"
	HeaderApproval  = "Datacall-Approval"
	HeaderPattern   = "Datacall-Pattern"
)

// SignedManifest is a manifest's exact bytes with the carrier's signature.
type SignedManifest struct {
	Body []byte
	// Key is the signer's public nkey.
	Key string
	// Signature is the Ed25519 signature of Body, in base64.
	Signature string
}

// Signer signs manifests and events with a carrier's key, or calls with a requester's.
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
	return SignedManifest{Body: manifest, Key: s.key, Signature: s.sign(manifest)}
}

func (s *Signer) sign(data []byte) string {
	return base64.StdEncoding.EncodeToString(ed25519.Sign(s.private, data))
}

func signatureMatches(key, signature string, data []byte) bool {
	signer, keyErr := nkeys.FromPublicKey(key)
	decoded, decodeErr := base64.StdEncoding.DecodeString(signature)
	return keyErr == nil && decodeErr == nil && signer.Verify(data, decoded) == nil
}

// Header carries the signature in a message.
func (s SignedManifest) Header() textproto.MIMEHeader {
	return textproto.MIMEHeader{HeaderKey: {s.Key}, HeaderSignature: {s.Signature}}
}

// ManifestIn is the reverse of [SignedManifest.Header]. It checks nothing.
func ManifestIn(header textproto.MIMEHeader, body []byte) SignedManifest {
	return SignedManifest{Body: body, Key: header.Get(HeaderKey), Signature: header.Get(HeaderSignature)}
}

// Open checks the signature and decodes the manifest. With an empty trustedKey
// it shows only that the manifest is whole, and not who wrote it.
func (s SignedManifest) Open(trustedKey string) (*Manifest, error) {
	if trustedKey != "" && s.Key != trustedKey {
		return nil, fmt.Errorf("%w: it is signed by %.60q, and the carrier's key is %s", ErrCorrupt, s.Key, trustedKey)
	}
	if !signatureMatches(s.Key, s.Signature, s.Body) {
		return nil, fmt.Errorf("%w: the manifest's signature does not match", ErrCorrupt)
	}
	manifest := new(Manifest)
	if err := Decode(s.Body, manifest); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCorrupt, err)
	}
	return manifest, nil
}
