package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/datacall/datacall/messages/streams"
)

// systemUser has the node's password in the broker's system account, where it may do nothing but ask for a reload.
const systemUser = "node-reload"

const systemAccount = `
  "$SYS": {
    users: [{user: "` + systemUser + `", password: %s, permissions: {publish: "$SYS.REQ.SERVER.*.RELOAD", subscribe: "_INBOX.>"}}]
  }
`

// ErrMustReload reports a broker that a person must have read its accounts.
var ErrMustReload = errors.New("have each of the broker's servers read it, twice: nats-server --signal reload")

// Reload has a broker that runs on a file from [Accounts] read it again. It does so twice,
// since the server starts an account's imports only at the reload after the one that added it.
func Reload(ctx context.Context, connection streams.Connection) error {
	address, err := url.Parse(connection.URL)
	if err != nil || address.User.Username() != NodeUser {
		return ErrMustReload
	}
	password, _ := address.User.Password()
	address.User = url.UserPassword(systemUser, password)
	connection.URL = address.String()
	conn, err := connection.Connect("datacall node")
	if err != nil {
		return ErrMustReload
	}
	defer conn.Close()
	if conn.ConnectedClusterName() != "" {
		return ErrMustReload
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for range 2 {
		reply, err := conn.RequestWithContext(ctx, "$SYS.REQ.SERVER."+conn.ConnectedServerId()+".RELOAD", nil)
		if err != nil {
			return ErrMustReload
		}
		var answer struct{ Error *struct{ Description string } }
		if err := json.Unmarshal(reply.Data, &answer); err != nil {
			return err
		}
		if answer.Error != nil {
			return fmt.Errorf("the broker keeps its earlier accounts, since it cannot read the new ones: %s", answer.Error.Description)
		}
	}
	return nil
}
