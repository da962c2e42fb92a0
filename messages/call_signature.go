package messages

import "net/textproto"

// CallSignature is a requester's signature of one call for one carrier. The zero value is that of an unsigned call.
type CallSignature struct {
	// Key is the requester's public nkey, and Signature is in base64.
	Key       string `json:"key"`
	Signature string `json:"signature"`
}

// SignCall signs a call's exact bytes, which have its id and version, together with the carrier that it is for.
func (s *Signer) SignCall(org string, body []byte) CallSignature {
	return CallSignature{Key: s.key, Signature: s.sign(signedCallBytes(org, body))}
}

// signedCallBytes starts with the schema's name, so that nothing else that a key has signed can pass for a call.
func signedCallBytes(org string, body []byte) []byte {
	return append([]byte(string(SchemaCall)+"\n"+org+"\n"), body...)
}

// CallSignatureIn is the reverse of [CallSignature.Header]. It checks nothing.
func CallSignatureIn(header textproto.MIMEHeader) CallSignature {
	return CallSignature{Key: header.Get(HeaderKey), Signature: header.Get(HeaderSignature)}
}

// Header carries the signature in a message. It is empty for an unsigned call.
func (s CallSignature) Header() textproto.MIMEHeader {
	if s == (CallSignature{}) {
		return textproto.MIMEHeader{}
	}
	return textproto.MIMEHeader{HeaderKey: {s.Key}, HeaderSignature: {s.Signature}}
}

// Check refuses a signature that is not of these bytes for this carrier. An unsigned call passes.
func (s CallSignature) Check(org string, body []byte) error {
	if s == (CallSignature{}) || signatureMatches(s.Key, s.Signature, signedCallBytes(org, body)) {
		return nil
	}
	return Refuse(CodeBadSignature, "the signature is not that of this call for the carrier %s", org)
}
