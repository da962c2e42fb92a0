package messages

// Schema names an envelope and its version.
type Schema string
