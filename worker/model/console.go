package model

import (
	"time"
)

// ConsoleSignInPath is the page of the console that takes a ticket.
const ConsoleSignInPath = "/console/sign-in"

// Ticket signs one browser in to the console, once.
type Ticket struct {
	Secret    string    `json:"ticket"`
	ExpiresAt time.Time `json:"expires_at"`
}
