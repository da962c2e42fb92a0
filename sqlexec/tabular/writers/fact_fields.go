package writers

import (
	"bytes"
	"encoding/json"
)

// FactsOf returns a fact for each field of a struct, as JSON has it and in its order.
func FactsOf[T any](fields *T) ([]Fact, error) {
	encoded, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	var facts []Fact
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return nil, err
		}
		fact := Fact{name: name.(string), text: string(value), literal: value[0] != '"'}
		if !fact.literal {
			_ = json.Unmarshal(value, &fact.text) // It was encoded just now.
		}
		facts = append(facts, fact)
	}
	return facts, nil
}
