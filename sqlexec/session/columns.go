package session

import (
	"fmt"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/datacall/datacall/messages"
)

// firstUserOID is where the objects that come with Postgres end.
const firstUserOID = 16384

type columnType struct {
	oid      uint32
	modifier int32
}

// typeNames remembers the names of built-in types, which never change.
type typeNames struct {
	mutex sync.Mutex
	names map[columnType]string
}

func (n *typeNames) get(of columnType) string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.names[of]
}

func (n *typeNames) put(of columnType, name string) {
	// Modifiers such as numeric(p,s) make the number of names large.
	const maxNames = 4096
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.names == nil || len(n.names) >= maxNames {
		n.names = map[columnType]string{}
	}
	n.names[of] = name
}

// nameColumns asks in the transaction, which alone sees the types that the pattern created.
func (t *Transaction) nameColumns(fields []pgproto3.FieldDescription) ([]messages.Column, error) {
	columns := make([]messages.Column, len(fields))
	var unknown []int
	var calls []string
	for i, field := range fields {
		columns[i] = messages.Column{Name: string(field.Name), Type: t.Role.types.get(columnType{field.DataTypeOID, field.TypeModifier})}
		if columns[i].Type == "" {
			unknown = append(unknown, i)
			calls = append(calls, fmt.Sprintf("pg_catalog.format_type('%d', '%d')", field.DataTypeOID, field.TypeModifier))
		}
	}
	if len(unknown) == 0 {
		return columns, nil
	}
	t.SendOwn("SELECT "+strings.Join(calls, ", "), func(names [][]byte) error {
		for at, i := range unknown {
			columns[i].Type = string(names[at])
			// A built-in name is qualified only where the pattern has shadowed it.
			if field := fields[i]; field.DataTypeOID < firstUserOID && !strings.Contains(columns[i].Type, ".") {
				t.Role.types.put(columnType{field.DataTypeOID, field.TypeModifier}, columns[i].Type)
			}
		}
		return nil
	})
	err := t.syncChecked()
	return columns, err
}
