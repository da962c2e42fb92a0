package hds

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
)

// listedFindings is how many an error's text spells out.
const listedFindings = 10

// UnsafeRoleError means that outside SQL must not run on a role.
type UnsafeRoleError struct {
	Role     string
	Findings []Finding
}

func (e *UnsafeRoleError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "role %q is not safe for outside SQL; name a new role in its URL and run datacall init, or fix this one:", e.Role)
	for _, finding := range e.Findings[:min(len(e.Findings), listedFindings)] {
		fmt.Fprintf(&text, "\n  %s\n    %s", finding.Problem, finding.Fix)
	}
	if more := len(e.Findings) - listedFindings; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more", more)
	}
	return text.String()
}

// CheckPatternRole returns an *UnsafeRoleError if the role that conn logged in
// as could change the HDS, read the ledger or anything that is not exposed, or
// act with another role's rights. conn must not be in a transaction, and is left as it was.
func CheckPatternRole(ctx context.Context, conn *pgx.Conn, schemas Schemas) error {
	return checkRole(ctx, conn, schemas, true)
}

// CheckRehearsalRole is CheckPatternRole for the role that may read nothing in the base schema.
func CheckRehearsalRole(ctx context.Context, conn *pgx.Conn, schemas Schemas) error {
	return checkRole(ctx, conn, schemas, false)
}

func checkRole(ctx context.Context, conn *pgx.Conn, schemas Schemas, mayReadBase bool) error {
	if err := schemas.Validate(); err != nil {
		return err
	}
	// The role that logged in, which a SET ROLE does not hide.
	checked := role{Name: conn.PgConn().ParameterStatus("session_authorization")}
	var findings []Finding
	err := inSession(ctx, conn, names{Schemas: schemas, Pattern: checked}, func(s session) (err error) {
		findings, err = query[Finding](ctx, s, "check_role.sql", mayReadBase)
		return err
	})
	if err != nil {
		return fmt.Errorf("check the privileges of role %q: %w", checked.Name, err)
	}
	if len(findings) > 0 {
		return &UnsafeRoleError{Role: checked.Name, Findings: findings}
	}
	return nil
}
