package hds

import (
	"fmt"
	"strings"
)

// DeliveryMark, followed by a delivery's name, is the comment of each table that the delivery has built.
const DeliveryMark = "Built by datacall for the delivery "

// CheckNotDelivered refuses a change to a table whose comment has the [DeliveryMark]. The delivery's gaps,
// summaries and lineage would go on describing the rows as they were built.
func CheckNotDelivered(table, comment string) error {
	if delivery, built := strings.CutPrefix(comment, DeliveryMark); built {
		return fmt.Errorf(
			"%s is built by the delivery %s, and only a build may change it: correct the answers or the definition, and build it again",
			table,
			delivery,
		)
	}
	return nil
}
