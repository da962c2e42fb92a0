package elements

import (
	"fmt"
	"maps"
	"slices"

	"github.com/datacall/datacall/worker/model"
)

// keyChoices stands for every combination of the values that it gives its identifiers.
type keyChoices map[string]OneOrMany[string]

func (r requestDefinition) templateFor(recipient recipientDefinition, elements []model.Element, found *Problems) *template {
	t := &template{request: r.Name, recipient: recipient.Name, elements: elements, keys: map[string][]packedKey{}}
	for _, element := range elements {
		group := GroupOf(element)
		if _, known := t.keys[group]; !known {
			keys, err := r.keysFor(recipient, element)
			found.Check("recipient "+recipient.Name, err)
			t.keys[group] = keys
		}
		t.rows += len(t.keys[group])
	}
	if t.rows > maxTemplateRows {
		found.Add("recipient %s: %v", recipient.Name, errManyRows)
	}
	return t
}

var errManyRows = fmt.Errorf("a template has at most %d rows", maxTemplateRows)

// keysFor lists each combination of the element's identifiers once. An open identifier is left empty.
func (r requestDefinition) keysFor(recipient recipientDefinition, element model.Element) ([]packedKey, error) {
	blocks := recipient.Identifiers
	if len(blocks) == 0 {
		blocks = []keyChoices{nil}
	}
	var keys []packedKey
	seen := map[packedKey]packedKey{}
	for _, own := range blocks {
		choices := keyChoices{recipientIdentifier: {recipient.Name}}
		maps.Copy(choices, r.Identifiers)
		maps.Copy(choices, own)
		combinations, err := choices.combinations(element, r.Open)
		if err != nil {
			return nil, err
		}
		for _, next := range combinations {
			packed, loose := next.pack(), next.packLoosely()
			if twin, known := seen[loose]; !known {
				seen[loose], keys = packed, append(keys, packed)
			} else if twin != packed {
				return nil,
					fmt.Errorf("%s and %s differ only in case or leading zeros, which a spreadsheet can lose", twin.values(),
						packed.values())
			}
		}
		if len(keys) > maxTemplateRows {
			return nil, errManyRows
		}
	}
	return keys, nil
}

func (c keyChoices) combinations(element model.Element, open []string) ([]key, error) {
	keys := []key{nil}
	for _, identifier := range element.Identifiers {
		values := c[identifier]
		switch {
		case len(values) == 0 && slices.Contains(open, identifier):
			values = []string{""}
		case len(values) == 0:
			return nil, fmt.Errorf("%s hangs on %s: give its values under identifiers, or list it under open", element.Name, identifier)
		case len(values)*len(keys) > maxTemplateRows:
			return nil, errManyRows
		default:
			for _, value := range values {
				if err := checkKey(value); err != nil {
					return nil, fmt.Errorf("the %s %.80q %w", identifier, value, err)
				}
			}
		}
		longer := make([]key, 0, len(keys)*len(values))
		for _, shorter := range keys {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(shorter), keyPart{identifier, value}))
			}
		}
		keys = longer
	}
	return keys, nil
}
