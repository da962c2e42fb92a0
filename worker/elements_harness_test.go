package worker_test

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker/client"
)

const stormCatalog = `elements:
  - {name: claims, type: integer, identifiers: [state, zip], min: 0, combine: sum, over_time: sum}
  - {name: paid, description: "=Paid, to date", type: number, unit: dollars, identifiers: [state, zip], combine: sum, over_time: last}
  - {name: reserve, type: number, unit: dollars, identifiers: [zip, state], combine: sum}
  - {name: first_loss, type: date, identifiers: [state, zip], min: 2024-01-01, combine: min}
  - {name: open_office, type: boolean, identifiers: [state], required: true}
  - {name: cause, type: text, identifiers: [state, claim], in: [wind, flood]}
  - {name: incurred, unit: dollars, formula: paid + reserve}
  - {name: severity, formula: "round(incurred / claims, 1)"}
`

func (c *carrier) applyCatalog(name, text string) (*client.CatalogChange, error) {
	return c.api.ApplyCatalog(c.t.Context(), client.Upload{Name: name, Body: strings.NewReader(text)}, client.CatalogOptions{})
}

// withStormCatalog returns c.
func (c *carrier) withStormCatalog() *carrier {
	get(c.applyCatalog("catalog.yaml", stormCatalog))(c.t)
	return c
}

func (c *carrier) makeRequest(definition string) (*client.ElementRequest, error) {
	return c.api.MakeRequest(c.t.Context(), strings.NewReader(definition))
}

func (c *carrier) templateFile(request, recipient string, format tabular.Format) []byte {
	var file bytes.Buffer
	must(c.t, c.api.Template(c.t.Context(), request, recipient, format, &file))
	return file.Bytes()
}

// filledRows is a recipient's template with these values in its rows, after the header.
type filledRows [][]string

func (c *carrier) fillTemplate(request, recipient string, values ...string) filledRows {
	rows := filledRows(get(csv.NewReader(bytes.NewReader(c.templateFile(request, recipient, tabular.CSV))).ReadAll())(c.t))
	for i, value := range values {
		rows.set(i+2, "value", value)
	}
	return rows
}

func (rows filledRows) set(line int, column, value string) {
	rows[line-1][slices.Index(rows[0], column)] = value
}

func (c *carrier) collectRows(name string, rows filledRows, options client.CollectOptions) (*client.Collection, error) {
	var file bytes.Buffer
	must(c.t, csv.NewWriter(&file).WriteAll(rows))
	return c.api.Collect(c.t.Context(), client.Upload{Name: name, Body: &file}, options)
}

// answerRequest collects the recipient's template with these values, as REQUEST-RECIPIENT.csv.
func (c *carrier) answerRequest(request, recipient string, values ...string) *client.Collection {
	c.t.Helper()
	return get(c.collectRows(request+"-"+recipient+".csv", c.fillTemplate(request, recipient, values...), client.CollectOptions{}))(c.t)
}

func (c *carrier) buildDelivery(definition string) (*client.Delivery, error) {
	return c.api.BuildDelivery(c.t.Context(), strings.NewReader(definition))
}

// exported is a delivery's rows without the dates of their periods, and with ; between them.
func (c *carrier) exported(name, summary string) string {
	var file bytes.Buffer
	must(c.t, c.api.ExportDelivery(c.t.Context(), name, summary, tabular.CSV, &file))
	var lines []string
	for _, row := range get(csv.NewReader(&file).ReadAll())(c.t) {
		lines = append(lines, strings.Join(slices.Delete(row, 1, 3), ","))
	}
	return strings.Join(lines, "; ")
}

// storedValues lists every value in the ledger, by element and identifiers.
func (c *carrier) storedValues() string {
	return localtest.Value[string](c.t, c.db.WorkerURL, `SELECT coalesce(string_agg(
		format('%s %s=%s', element, translate(identifiers, '{}"', ''), value), '; ' ORDER BY element, identifiers, segment), '')
		FROM datacall.element_values`)
}
