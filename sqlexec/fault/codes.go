package fault

// The SQLSTATEs that the sandbox tells apart.
const (
	NullValueNotAllowed   = "22004"
	InvalidDate           = "22007"
	DateOutOfRange        = "22008"
	DivisionByZero        = "22012"
	InvalidParameterValue = "22023"
	InvalidText           = "22P02"
	InsufficientPrivilege = "42501"
	SyntaxError           = "42601"
	UndefinedTable        = "42P01"
	LockNotAvailable      = "55P03"
	QueryCanceled         = "57014"
	AdminShutdown         = "57P01"
	cannotConnectNow      = "57P03"
)
