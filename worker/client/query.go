package client

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
)

// queryOf encodes the fields of options that have a query tag, by which the worker reads
// them too. A zero is left out, and a list gives its parameter once for each item.
func queryOf[T any](options T) url.Values {
	query := url.Values{}
	value := reflect.ValueOf(options)
	for _, field := range reflect.VisibleFields(value.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("query"), ",")
		item := value.FieldByIndex(field.Index)
		if name == "" || item.IsZero() {
			continue
		}
		if item.Kind() != reflect.Slice {
			query.Set(name, fmt.Sprint(item))
			continue
		}
		for _, each := range item.Seq2() {
			query.Add(name, fmt.Sprint(each))
		}
	}
	return query
}
