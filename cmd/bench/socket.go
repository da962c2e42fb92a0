package main

import (
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
)

// unixSocket relays a Unix socket to the stack's Postgres, which listens only on
// TCP, and returns pgloader's URL for it. Over TCP, pgloader waits out a delayed
// acknowledgement after each bad record, which says nothing of its work.
func (b *bench) unixSocket() (target string, stop func()) {
	server := must(url.Parse(os.Getenv("DATACALL_ADMIN_URL")))
	listener := must(net.Listen("unix", b.path(".s.PGSQL."+server.Port())))
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from) // A break shows as the peer's failure.
		to.Close()
	}
	go func() {
		for peer, err := listener.Accept(); err == nil; peer, err = listener.Accept() {
			if postgres, err := net.Dial("tcp", server.Host); err != nil {
				peer.Close()
			} else {
				go pass(postgres, peer)
				go pass(peer, postgres)
			}
		}
	}()
	return fmt.Sprintf("postgresql://%s@unix:%s:%s%s", server.User, b.dir, server.Port(), server.Path), func() { listener.Close() }
}
