package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/worker/client"
)

func TestElementsHaveVersionsThatNeverChange(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	equal(t, "unchanged", get(c.applyCatalog("again.yaml", stormCatalog))(t).Unchanged, 8)

	sheet := "Storm catalog\n\nName;Type;Unit;Scale;Identifiers;Combine;Valid from;Notes\npaid;Number;thousands;1000;zip, state;sum;1 " +
		"Oct 2024;\ntotal;integer;;;;;;ask Ann\n"
	for _, want := range []string{"1 1 0", "0 0 2"} {
		change := get(c.applyCatalog("catalog.csv", sheet))(t)
		equal(t, "added, revised, unchanged", fmt.Sprint(change.Added, len(change.Revised), change.Unchanged), want)
	}
	listed := get(c.as("vic", client.Viewer).Elements(t.Context(),
		client.ElementFilter{Search: "PAID", Identifier: "zip", Versions: true}))(t).Elements
	equal(t, "versions", fmt.Sprint(len(listed), listed[1].Version, listed[1].Scale, listed[1].ValidFrom), "2 210002024-10-01")

	const paid = "name: paid, type: number, identifiers: [state, zip]"
	for element, want := range map[string]string{
		paid + ", unit: millions":                          "needs a scale",
		paid + ", unit: dollars, scale: 10":                "a new scale needs a new unit",
		paid + ", unit: dollars, version: 1":               "make this version 3",
		paid + ", unit: dollars, version: 5":               "is 3, not 5",
		"name: paid, type: text, unit: dollars":            "cannot change from number to text",
		"name: paid, type: number, unit: dollars":          "cannot change its identifiers",
		"name: a, type: money":                             `line 3 (type): "money" is not a type`,
		"name: A b, type: text":                            "is not a name",
		"name: period, type: text":                         "reserved",
		"name: a, type: text, identifiers: value":          "reserved",
		"name: a, type: text, maximum: 3":                  `line 3: unknown key "maximum"`,
		"name: a, type: text, combine: sum":                "line 3 (combine)",
		"name: a, type: text, pattern: '('":                "pattern",
		"name: a, type: integer, min: 1.5":                 "not a whole number",
		"name: a, type: date, valid_to: 2024-02-30":        "does not exist",
		"name: fine, type: text":                           "also at line 2",
		"name: a, formula: cause * 2":                      "cause is not a number",
		"name: a, formula: pg_sleep(paid)":                 "is not arithmetic",
		"name: a, formula: paid // 2":                      "is not arithmetic",
		"name: incurred, unit: dollars, formula: severity": "depends on itself",
		"type: text, name: " + strings.Repeat("long_", 13): "Postgres allows a name 63",
	} {
		_, err := c.applyCatalog("bad.yaml", "elements:\n  - {name: fine, type: text}\n  - {"+element+"}")
		refused(t, err, http.StatusUnprocessableEntity, want)
	}
	_, err := c.applyCatalog("bad.csv", "name,type,min\na,number,ten\nb,txet,\n")
	refused(t, err, http.StatusUnprocessableEntity, "2 problems", "line 2, column min", "line 3, column type")
	equal(t, "elements", len(get(c.api.Elements(t.Context(), client.ElementFilter{}))(t).Elements), 9)
}

func TestRequestsAreCheckedAgainstTheCatalog(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	get(c.applyCatalog("old.yaml", "elements: [{name: old, type: text, valid_from: 2020-01-01, valid_to: 2024-09-15}]"))(t)
	thousand := "[" + strings.Repeat("a, ", 999) + "a]"
	for rest, want := range map[string]string{
		"elements: [claims, cliams]":                              `"cliams" is not in the catalog`,
		"elements: severity":                                      "is calculated",
		"elements: old":                                           "version 1 ends on 2024-09-15",
		"elements: claims, identifiers: {state: FL}":              "claims hangs on zip",
		"elements: open_office, identifiers: {state: [FL, null]}": "is blank",
		"elements: open_office, identifiers: {state: =A1}":        "formula",
		"elements: open_office, identifiers: {state: [01, 1]}":    "leading zeros",
		"elements: claims, identifiers: FL":                       "line 1: expected keys with values",
		"elements: [[claims]]":                                    "line 1: expected a plain value",
		"elements: claims, due: soon":                             "is not a date",
		"elements: claims, keys: {}":                              `unknown key "keys"`,
		"elements: claims, identifiers: {state: " + thousand + ", zip: " + thousand + "}": "at most 200000 rows",
	} {
		_, err := c.makeRequest("{name: r, period: 2024-09, recipients: [{name: a}], " + rest + "}")
		refused(t, err, http.StatusUnprocessableEntity, want)
	}
	equal(t, "requests", len(get(c.api.Requests(t.Context(), ""))(t).Requests), 0)
}
