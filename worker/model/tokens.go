package model

import (
	"slices"
	"time"
)

// Role is what a token may do. Each includes those before it.
type Role string

// The roles.
const (
	// Viewer sees states, counts and SQL, and never a value from the data.
	Viewer Role = "viewer"
	// Reviewer also sees held rows, and decides.
	Reviewer Role = "reviewer"
	// Admin also loads data, and manages feeds and tokens.
	Admin Role = "admin"
)

// Roles lists the roles, least first.
var Roles = []Role{Viewer, Reviewer, Admin}

// The actors in an audit trail that are not people. No token can have these names.
const (
	ActorNode   = "node"
	ActorWorker = "worker"
	ActorPolicy = "policy"
)

// Caller is the holder of a token. Every operation checks its caller itself,
// so the API and the console cannot differ.
type Caller struct {
	Name string `json:"name"`
	Role Role   `json:"role" enum:"viewer,reviewer,admin"`
}

// Has reports whether the caller has at least this role.
func (c Caller) Has(role Role) bool { return slices.Index(Roles, c.Role) >= slices.Index(Roles, role) }

// Need refuses a caller who does not have at least this role.
func (c Caller) Need(role Role) error {
	if c.Has(role) {
		return nil
	}
	return Forbidden("this needs the %s role, and the token %q has the %s role", role, c.Name, c.Role)
}

// Token describes a token.
type Token struct {
	Caller
	CreatedAt time.Time  `json:"created_at"`
	CreatedBy string     `json:"created_by"`
	RevokedAt *time.Time `json:"revoked_at,omitempty"`
	Secret    string     `json:"token,omitempty" doc:"Shown once, when the token is created"`
}

// TokenList is every token, revoked ones included.
type TokenList struct {
	Tokens []Token `json:"tokens"`
}

// Carrier says whose worker this is, and who is asking.
type Carrier struct {
	Org        string `json:"org"`
	SigningKey string `json:"signing_key" doc:"The public key that the node enrols"`
	Caller     Caller `json:"caller"`
}
