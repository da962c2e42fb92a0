package doctor

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"time"
)

// renewalWarning is how long before its end a certificate is reported.
const renewalWarning = 21 * 24 * time.Hour

// isLocal reports whether what is sent to an address stays on this machine.
func isLocal(network, address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return network == "unix" || net.ParseIP(host).IsLoopback()
}

func (n *Notes) certificate(whose string, certificate *x509.Certificate) {
	const fix = "Renew it, and restart what serves or presents it."
	until := certificate.NotAfter.UTC().Format(time.DateOnly)
	left := time.Until(certificate.NotAfter)
	switch {
	case left < 0:
		n.Add(Problem, fmt.Sprintf("%s expired on %s", whose, until), fix)
	case time.Now().Before(certificate.NotBefore):
		n.Add(Problem, whose+" is not valid yet", "Check this machine's clock.")
	case left < renewalWarning:
		n.Add(Warning, fmt.Sprintf("%s expires on %s", whose, until), fix)
	default:
		n.OK("%s is valid until %s", whose, until)
	}
}

// KeyPair checks the files that two settings name, if either is set.
func (n *Notes) KeyPair(section, certFile, keyFile string) {
	if certFile == "" && keyFile == "" {
		return
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if n.Passed(err, fmt.Sprintf("Point %[1]s.cert and %[1]s.key at a PEM certificate and its own key, readable by this user.", section)) {
		n.certificate(section+".cert", pair.Leaf)
	}
}
