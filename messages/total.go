package messages

// The bounds of a [Total].
const (
	// MinTotalCarriers is how many carriers must stand behind each of its figures.
	MinTotalCarriers = 3
	MaxTotalPages    = 32
)

// Total is the combination of the results that some carriers have released, which the node shares with the
// others. A call has only one, since two totals would give away the carriers that are in one and not the other.
type Total struct {
	// Approval is the [Call.ApprovalDigest] of what those carriers ran.
	Approval Digest `json:"approval"`
	// Carriers counts them. They are not named.
	Carriers int `json:"carriers"`
	// Sets are as in a [Manifest]. Each page comes in a notice of its own.
	Sets []ResultSet `json:"sets"`
}
