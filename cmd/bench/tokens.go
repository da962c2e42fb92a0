package main

import (
	"fmt"
	"os/exec"
)

func (b *bench) tokens() {
	for _, count := range b.usualAndTenfold(200) {
		b.value(
			fmt.Sprintf(
				`INSERT INTO datacall.tokens SELECT md5(n::text), 'copy-' || n, 'viewer', now(), 'bench' FROM generate_series(1, %d) n
					ON CONFLICT DO NOTHING`,
				count,
			),
		)
		const list = `SELECT name, role, created_at, created_by, revoked_at FROM datacall.tokens ORDER BY created_at`
		b.compare(fmt.Sprintf("With %d tokens", count), b.floor("psql, the list", func() *exec.Cmd { return b.psql(list) }),
			b.command(b.printed(count, "copy-"), "tokens", "list"), b.command(b.printed(1, "dc_"), "tokens", "create", "visitor"),
			b.command(b.printed(1, "is revoked"), "tokens", "revoke", "visitor"), b.command(b.printed(1, "/console/sign-in#"), "console"))
	}
	b.value(`DELETE FROM datacall.tokens WHERE created_by = 'bench'`)
}
