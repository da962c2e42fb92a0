package console

import (
	"maps"
	"net/url"
	"strconv"
	"strings"
)

// link is an address within the console.
type link struct {
	path  string
	query url.Values
}

func linkTo(segments ...string) link {
	escaped := make([]string, len(segments))
	for i, segment := range segments {
		escaped[i] = url.PathEscape(segment)
	}
	return link{path: root + strings.Join(escaped, "/")}
}

// with sets a parameter, or removes it for an empty value.
func (l link) with(name, value string) link {
	query := url.Values{}
	maps.Copy(query, l.query)
	query.Del(name)
	if value != "" {
		query.Set(name, value)
	}
	return link{l.path, query}
}

func (l link) String() string {
	if len(l.query) == 0 {
		return l.path
	}
	return l.path + "?" + l.query.Encode()
}

// spell leaves zero out of an address.
func spell[N int | int64](number N) string {
	if number == 0 {
		return ""
	}
	return strconv.FormatInt(int64(number), 10)
}

// pager links to the first and the next page of a list, where there are such.
type pager struct{ First, Next string }

// pagerAt takes the name of the list's cursor, its value on this page, and its value on the next.
func pagerAt(list link, cursor, current, next string) (p pager) {
	if current != "" {
		p.First = list.String()
	}
	if next != "" {
		p.Next = list.with(cursor, next).String()
	}
	return p
}
