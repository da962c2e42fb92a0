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
	if query.Del(name); value != "" {
		query.Set(name, value)
	}
	return link{l.path, query}
}

// withNumber is [link.with] where zero is empty.
func (l link) withNumber(name string, number int64) link {
	if number == 0 {
		return l.with(name, "")
	}
	return l.with(name, strconv.FormatInt(number, 10))
}

func (l link) String() string {
	if len(l.query) == 0 {
		return l.path
	}
	return l.path + "?" + l.query.Encode()
}
