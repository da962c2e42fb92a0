package loads

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/datacall/datacall/sqlexec/records"
	"github.com/datacall/datacall/worker/client"
)

// Without a tag, renaming a field would read what is stored as zero.
func TestEveryStoredFieldHasATag(t *testing.T) {
	stored := []reflect.Type{
		reflect.TypeFor[outcome](), reflect.TypeFor[keptJournal](), reflect.TypeFor[client.LoadRun](), reflect.TypeFor[client.LoadBasis](),
		reflect.TypeFor[client.Element](), reflect.TypeFor[client.Delivery](), reflect.TypeFor[records.Manifest](),
	}
	for _, root := range stored {
		for _, field := range untagged(root) {
			t.Errorf("%s is stored within %s, and has no json tag", field, root)
		}
	}
	type careless struct {
		Parts []*struct{ Name string } `json:"parts"`
	}
	if found := untagged(reflect.TypeFor[careless]()); len(found) != 1 {
		t.Errorf("found %q in a type with one untagged field", found)
	}
}

func untagged(stored reflect.Type) (fields []string) {
	switch stored.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return untagged(stored.Elem())
	}
	if stored.Kind() != reflect.Struct || stored.Implements(reflect.TypeFor[json.Marshaler]()) {
		return nil
	}
	for field := range stored.Fields() {
		tag := field.Tag.Get("json")
		if tag == "-" {
			continue
		}
		if !field.Anonymous && (tag == "" || tag[0] == ',') {
			fields = append(fields, stored.String()+"."+field.Name)
		}
		fields = append(fields, untagged(field.Type)...)
	}
	return fields
}
