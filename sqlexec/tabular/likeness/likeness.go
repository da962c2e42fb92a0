// Package likeness measures how alike two names are, for drafts that pair headings with columns.
package likeness

import (
	"regexp"
	"slices"
	"strings"
)

var word = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|\pL+|\d+|#`)

// abbreviations are those that are not simply the start of their word.
var abbreviations = map[string]string{
	"#": "number", "no": "number", "nbr": "number", "nr": "number", "id": "number", "identifier": "number",
	"amt": "amount", "dt": "date", "cd": "code", "nm": "name", "st": "state", "qty": "quantity", "pct": "percent", "mbr": "member",
	"dob": "birth date", "birthdate": "birth date", "fname": "first name", "firstname": "first name", "forename": "first name",
	"given": "first", "lname": "last name", "lastname": "last name", "surname": "last name", "family": "last", "mi": "middle name",
	"postal": "zip", "postcode": "zip code", "zipcode": "zip code", "telephone": "phone", "tel": "phone", "mail": "email",
	"e": "", "of": "", "the": "",
}

// Words splits a name at punctuation and capitals, and spells its abbreviations out.
func Words(name string) (all []string) {
	for _, part := range word.FindAllString(name, -1) {
		part = strings.ToLower(part)
		if full, ok := abbreviations[part]; ok {
			part = full
		}
		all = append(all, strings.Fields(part)...)
	}
	return all
}

// sameWord lets a word's first three letters, or more, stand for it.
func sameWord(a, b string) bool {
	return a == b || min(len(a), len(b)) >= 3 && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// Of is the share of two names' words that they have in common.
func Of(a, b []string) float64 {
	shared, rest := 0, slices.Clone(b)
	for _, one := range a {
		i := slices.IndexFunc(rest, func(other string) bool { return sameWord(one, other) })
		if i >= 0 {
			shared, rest = shared+1, slices.Delete(rest, i, i+1)
		}
	}
	return float64(2*shared) / float64(max(1, len(a)+len(b)))
}
