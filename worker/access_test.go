package worker_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/messages/streams"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

func TestRolesAndTokens(t *testing.T) {
	c := newCarrier(t)
	c.publish(newCall("c", "SELECT 1"))
	c.pass("c", messages.StateOffered, messages.ActionApprove)
	c.await("c", messages.StateHeld)
	viewer, reviewer := c.as("vic", client.Viewer), c.as("rae", client.Reviewer)

	get(viewer.Call(t.Context(), "c", 0))(t)
	refused(t, viewer.Rows(t.Context(), "c", client.Preview{}, io.Discard), http.StatusForbidden)
	refused(t, viewer.Save(t.Context(), "c", client.Target{}, io.Discard), http.StatusForbidden)
	_, err := viewer.Summary(t.Context(), "c", client.Target{})
	refused(t, err, http.StatusForbidden)
	_, err = viewer.Decide(t.Context(), "c", messages.ActionSend, client.Decision{})
	refused(t, err, http.StatusForbidden, "reviewer")

	must(t, reviewer.Rows(t.Context(), "c", client.Preview{}, io.Discard))
	refused(t, reviewer.Rows(t.Context(), "c", client.Preview{Set: 2}, io.Discard), http.StatusUnprocessableEntity, "no result set 2")
	refused(t, reviewer.Save(t.Context(), "c", client.Target{}, io.Discard), http.StatusConflict, "was sent")
	_, err = reviewer.CreateToken(t.Context(), client.Caller{Name: "more", Role: client.Admin})
	refused(t, err, http.StatusForbidden, "admin")
	_, err = c.api.CreateToken(t.Context(), client.Caller{Name: "Policy", Role: client.Admin})
	refused(t, err, http.StatusUnprocessableEntity)
	_, err = c.api.CreateToken(t.Context(), client.Caller{Name: "RAE", Role: client.Admin})
	refused(t, err, http.StatusConflict)

	get(c.api.RevokeToken(t.Context(), "rae"))(t)
	_, err = reviewer.Call(t.Context(), "c", 0)
	refused(t, err, http.StatusUnauthorized)
	equal(t, "secrets in the ledger", c.count(`SELECT count(*) FROM datacall.tokens t WHERE t::text LIKE '%`+c.config.Token+`%'`), 0)
}

func TestEveryRouteInTheDescriptionNeedsAToken(t *testing.T) {
	c := newCarrier(t)
	_, description := c.fetch("/openapi.json")
	var api struct {
		Paths map[string]map[string]json.RawMessage
	}
	must(t, json.Unmarshal([]byte(description), &api))
	contains(t, description, "/v1/calls/{id}/{action}")
	for path, methods := range api.Paths {
		for method := range methods {
			request := get(
				http.NewRequestWithContext(t.Context(), strings.ToUpper(method),
					c.url+strings.NewReplacer("{", "", "}", "").Replace(path), nil),
			)(t)
			request.Close = true
			response, err := http.DefaultClient.Do(request)
			must(t, err)
			response.Body.Close()
			equal(t, method+" "+path, response.StatusCode, http.StatusUnauthorized)
		}
	}
}

func writeFile(t *testing.T, name string, content []byte) string {
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned makes a certificate that is its own authority, for loopback servers and clients alike.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	certificate := get(x509.CreateCertificate(rand.Reader, template, template, public, private))(t)
	return writeFile(t, "cert.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		writeFile(t, "key.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: get(x509.MarshalPKCS8PrivateKey(private))(t)}))
}

func TestAPIOverTLS(t *testing.T) {
	cert, key := selfSigned(t)
	c := newCarrier(t, func(config *worker.Config) { config.API.Cert, config.API.Key = cert, key })
	secure := strings.Replace(c.url, "http:", "https:", 1)
	trusting := get(client.New(secure, c.config.Token, cert))(t)
	defer trusting.Close()
	equal(t, "org", get(trusting.Carrier(t.Context()))(t).Org, "acme")
	_, err := get(client.New(secure, c.config.Token, ""))(t).Carrier(t.Context())
	contains(t, fmt.Sprint(err), "certificate")
}

// startBroker runs a JetStream server with the given configuration, and returns its address.
func startBroker(t *testing.T, configuration string) string {
	options := get(server.ProcessConfigFile(writeFile(t, "nats.conf", []byte(configuration))))(t)
	options.Host = "127.0.0.1"
	options.Port = -1
	options.JetStream = true
	options.StoreDir = t.TempDir()
	options.NoSigs = true
	broker := get(server.NewServer(options))(t)
	broker.Start()
	t.Cleanup(func() {
		broker.Shutdown()
		broker.WaitForShutdown()
	})
	equal(t, "the broker is up", broker.ReadyForConnections(patience), true)
	return broker.Addr().String()
}

func TestBrokerCredentials(t *testing.T) {
	newKey := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair := get(create())(t)
		return pair, get(pair.PublicKey())(t)
	}
	user, userKey := newKey(nkeys.CreateUser)
	operator, operatorKey := newKey(nkeys.CreateOperator)
	account, accountKey := newKey(nkeys.CreateAccount)
	_, systemKey := newKey(nkeys.CreateAccount)
	accountClaims := jwt.NewAccountClaims(accountKey)
	accountClaims.Limits.DiskStorage = jwt.NoLimit
	accountClaims.Limits.MemoryStorage = jwt.NoLimit
	seed := get(user.Seed())(t)
	cert, key := selfSigned(t)

	for name, method := range map[string]struct {
		server string
		client streams.Connection
	}{
		"nkey": {fmt.Sprintf(`authorization {users: [{nkey: %s}]}`, userKey), streams.Connection{NKey: writeFile(t, "user.nk", seed)}},
		"mutual TLS": {
			fmt.Sprintf(`tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 20}`, cert, key),
			streams.Connection{CA: cert, Cert: cert, Key: key},
		},
		"credentials": {
			fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {%[2]s: %q, %s: %q}",
				get(jwt.NewOperatorClaims(operatorKey).Encode(operator))(t),
				systemKey, get(jwt.NewAccountClaims(systemKey).Encode(operator))(t),
				accountKey, get(accountClaims.Encode(operator))(t)),
			streams.Connection{Credentials: writeFile(t, "user.creds",
				get(jwt.FormatUserConfig(get(jwt.NewUserClaims(userKey).Encode(account))(t), seed))(t))},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			method.client.URL = "nats://" + startBroker(t, method.server)
			if _, err := (streams.Connection{URL: method.client.URL, CA: method.client.CA}).Connect("anonymous"); err == nil {
				t.Fatal("the broker let a client in without its credentials")
			}
			c := joinBroker(t, method.client.URL, "acme", gatesOpen, func(config *worker.Config) { config.NATS.Connection = method.client })
			c.publish(newCall("c", "SELECT 1 AS one"))
			_, csv := c.receive("c")
			equal(t, "result", csv, "one\n1\n")
		})
	}
}
