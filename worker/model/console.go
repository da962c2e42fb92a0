package model

import (
	"time"
)

// ConsoleSignInPath is the page of the console that takes a ticket.
const ConsoleSignInPath = "/console/sign-in"

// ConsoleCallbackPath is where the identity provider sends a browser back to.
const ConsoleCallbackPath = ConsoleSignInPath + "/callback"

// Ticket signs one browser in to the console, once.
type Ticket struct {
	Secret    string    `json:"ticket"`
	ExpiresAt time.Time `json:"expires_at"`
}
