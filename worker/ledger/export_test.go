package ledger

// FreeSlots counts the slots that [Tx.Start] could take now.
func (l *Ledger) FreeSlots(kind string) int {
	runners := l.runners.Load()
	if runners == nil {
		return 0
	}
	return len((*runners)[kind].free)
}

// NextFlightBytes is how a lane sizes its flights.
var NextFlightBytes = nextFlightBytes
