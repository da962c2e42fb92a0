package model

import (
	"github.com/datacall/datacall/messages"
)

// Archived proves that the caller has a segment's archive.
type Archived struct {
	Digest messages.Digest `json:"digest" doc:"Of the archive's content, once it is uncompressed"`
}
