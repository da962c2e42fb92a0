package worker_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/worker"
	"github.com/datacall/datacall/worker/client"
)

// The rows of each template are claims, paid and first_loss for two ZIP codes each, then open_office and cause.
const stormRequest = `
name: storm
period: 2024-09
due: 2024-10-15
instructions: Hurricane claims only.
elements: [claims, paid, first_loss, open_office, cause]
open: claim
recipients:
  - {name: north, identifiers: {state: MA, zip: [02134, 02135]}}
  - {name: south, identifiers: {state: FL, zip: [33901, 33903]}}
`

func newStormCarrier(t *testing.T) *carrier {
	c := newCarrier(t).withStormCatalog()
	get(c.makeRequest(stormRequest))(t)
	return c
}

func (c *carrier) answerStates() (states string) {
	for _, recipient := range get(c.api.Requests(c.t.Context(), "storm"))(c.t).Requests[0].Recipients {
		states += fmt.Sprint(recipient.Name, " ", recipient.State, " ", recipient.Submissions, "; ")
	}
	return states
}

func rejectsOf(collection *client.Collection) (lines string) {
	for _, reject := range collection.Rejects {
		lines += reject.String() + "\n"
	}
	return lines
}

func TestAnAnswerIsCheckedAgainstAnother(t *testing.T) {
	c := newCarrier(t)
	const catalog = `elements:
- {name: reported, type: integer, identifiers: zip}
- {name: closed, type: integer, identifiers: zip, at_most: reported}
- {name: paid, type: number, identifiers: zip}
- {name: incurred, type: number, unit: thousands, scale: 1000, identifiers: zip, at_least: paid}`
	for from, want := range map[string]string{"at_most: reported": "no other element", "identifiers: zip}": "the same identifiers"} {
		_, err := c.applyCatalog(
			"c.yaml",
			strings.Replace(catalog, from, strings.NewReplacer("reported", "x", "zip", "z").Replace(from), 1),
		)
		refused(t, err, http.StatusUnprocessableEntity, want)
	}
	get(c.applyCatalog("c.yaml", catalog))(t)
	get(c.makeRequest(`{name: r, period: 2024, elements: [reported, closed, paid, incurred],
		recipients: [{name: a, identifiers: {zip: [1, 2, 3]}}]}`))(t)

	answer := c.answerRequest("r", "a", "10", "10", "", "50", "10", "50", "1500", "1500", "1500", "1.5", "1.4", "2")
	equal(t, "stored", answer.Values, 9)
	contains(t, rejectsOf(answer), "is over the reported of", "is under the paid of")
}

func TestTemplateWorkbooksGuideAndComeBack(t *testing.T) {
	c := newStormCarrier(t)
	book := get(excelize.OpenReader(bytes.NewReader(c.templateFile("storm", "north", tabular.XLSX))))(t)
	var validations string
	for _, v := range get(book.GetDataValidations("Answers"))(t) {
		validations += fmt.Sprint(v.Sqref, " ", v.Type, " ", v.Formula1, "; ")
	}
	equal(t, "validations", validations,
		`F2:F3 whole 0; F4:F5 decimal -1E+300; F6:F7 date 45292; F8:F8 list "yes,no"; F9:F9 list "wind,flood"; `)
	contains(t, fmt.Sprint(get(book.GetRows("Instructions"))(t)), "For north", "Hurricane claims only.", "Blank is not zero")
	equal(t, "a description", get(book.GetCellValue("Answers", "B4"))(t)+get(book.GetCellFormula("Answers", "B4"))(t), "=Paid, to date")
	contains(t, string(c.templateFile("storm", "north", tabular.CSV)), `"'=Paid, to date"`)

	must(t, book.SetSheetCol("Answers", "F2", &[]any{0, -1, 1234.56, "lots", time.Date(2024, 9, 26, 0, 0, 0, 0, time.UTC), nil, true}))
	collection := get(c.api.Collect(t.Context(), client.Upload{Name: "north.xlsx", Body: get(book.WriteToBuffer())(t)},
		client.CollectOptions{}))(t)
	contains(t, rejectsOf(collection), "Answers!F3: claims state=MA zip=02135: ", "Answers!F5: paid state=MA zip=02135: is not a number")
	equal(t, "blank", collection.Blank, 2)
	equal(t, "values", c.storedValues(),
		"claims state:MA,zip:02134=0; first_loss state:MA,zip:02134=2024-09-26; open_office state:MA=t; paid state:MA,zip:02134=1234.56")
	equal(t, "states", c.answerStates(), "north partial 1; south waiting 0; ")
}

// The fixture is north's template, filled in, sorted by ZIP code and saved by LibreOffice.
func TestTemplatesSavedByLibreOfficeLoad(t *testing.T) {
	c := newStormCarrier(t)
	file := get(os.ReadFile("../testdata/templates/libreoffice.xlsx"))(t)
	collection := get(c.api.Collect(t.Context(), client.Upload{Body: bytes.NewReader(file)}, client.CollectOptions{}))(t)
	equal(t, "rejects", rejectsOf(collection), "")
	equal(t, "values", c.storedValues(), "cause claim:007,state:MA=wind; claims state:MA,zip:02134=12; claims state:MA,zip:02135=0; "+
		"first_loss state:MA,zip:02134=2024-09-26; open_office state:MA=t; paid state:MA,zip:02134=1234.56; paid state:MA,zip:02135=0.3")
}

func TestCollectChecksEachRowAgainstItsTemplate(t *testing.T) {
	c := newStormCarrier(t)
	rows := c.fillTemplate("storm", "north", "1", "2", "$1,200.50", "7", "2023-12-31", "26 Sep 2024", "", "wind")
	rows.set(2, "zip", "2134")
	rows.set(5, "unit", "thousands")
	rows.set(9, "claim", "C-1")
	for _, line := range []int{3, 3, 9, 9, 9, 2} {
		rows = append(rows, slices.Clone(rows[line-1]))
	}
	rows.set(11, "zip", "33901")
	rows.set(12, "claim", "C-2")
	rows.set(12, "template", "")
	rows.set(13, "claim", "")
	rows.set(14, "claim", "C-3")
	rows.set(14, "value", "hail")
	rows.set(15, "element", "Total")
	const stored = "cause claim:C-1,state:MA=wind; cause claim:C-2,state:MA=wind; claims state:MA,zip:02134=1; " +
		"first_loss state:MA,zip:02135=2024-09-26; paid state:MA,zip:02134=1200.50"

	collection := get(c.collectRows("north.csv", rows, client.CollectOptions{}))(t)
	equal(t, "rejected", collection.Rejected, 9)
	contains(t, rejectsOf(collection),
		"line 3, column value: claims state=MA zip=02135: answers the same element and identifiers as line 10",
		"line 5, column unit: paid state=MA zip=02135: was changed",
		"line 6, column value: first_loss",
		"line 8, column value: open_office state=MA: is required",
		"line 11, column state: claims state=MA zip=33901: claims was not asked for",
		"line 13, column claim: cause claim= state=MA: is blank",
		"line 14, column value: cause",
		"line 15, column element: is not an element")
	equal(t, "values", c.storedValues(), stored)

	slices.Reverse(rows[1:])
	equal(t, "rejected when sorted", get(c.collectRows("sorted.csv", rows, client.CollectOptions{}))(t).Rejected, 9)
	equal(t, "values when sorted", c.storedValues(), stored)

	for want, spoil := range map[string]func(filledRows){
		"a file holds one template": func(rows filledRows) { rows[3] = c.fillTemplate("storm", "south")[3] },
		"was not issued here":       func(rows filledRows) { rows.set(2, "template", "storm/north/abcdefghij") },
		`column "zip"`:              func(rows filledRows) { rows.set(1, "zip", "postcode") },
		"no row names its template": func(rows filledRows) { rows.set(1, "template", "other") },
		"no cell has a good value":  func(rows filledRows) { rows.set(2, "value", "") },
		"set decimal":               func(rows filledRows) { rows.set(4, "value", "1,234") },
	} {
		rows := c.fillTemplate("storm", "north", "5")
		spoil(rows)
		_, err := c.collectRows("bad.csv", rows, client.CollectOptions{})
		refused(t, err, http.StatusUnprocessableEntity, want)
	}
	_, err := c.collectRows("south.csv", rows, client.CollectOptions{Recipient: "south"})
	refused(t, err, http.StatusUnprocessableEntity, "issued to north")
	get(c.collectRows("dry.csv", c.fillTemplate("storm", "north", "5"), client.CollectOptions{DryRun: true}))(t)
	equal(t, "values at the end", c.storedValues(), stored)
	if strings.Contains(c.logs.String(), "1200.50") {
		t.Error("the log has a value")
	}
}

func TestResubmissionReplacesOnlyItsOwnSegment(t *testing.T) {
	c := newStormCarrier(t)
	c.answerRequest("storm", "south", "", "9", "", "", "", "", "no")
	first := c.fillTemplate("storm", "north", "1", "2", "", "", "", "", "yes")
	for _, want := range []client.CollectOutcome{client.AnswerStored, client.AnswerUnchanged} {
		equal(t, "outcome", get(c.collectRows("first.csv", first, client.CollectOptions{}))(t).Outcome, want)
	}
	equal(t, "outcome", c.answerRequest("storm", "north", "3", "", "", "", "", "", "yes").Outcome, client.AnswerReplaced)
	equal(t, "values", c.storedValues(),
		"claims state:FL,zip:33903=9; claims state:MA,zip:02134=3; open_office state:FL=f; open_office state:MA=t")
	_, err := c.collectRows("first.csv", first, client.CollectOptions{})
	refused(t, err, http.StatusConflict, "first.csv", "use force")

	_, err = c.makeRequest(strings.Replace(stormRequest, "south", "west", 1))
	refused(t, err, http.StatusConflict, "south has answered")
	_, err = c.makeRequest(strings.Replace(stormRequest, "2024-09", "2024-10", 1))
	refused(t, err, http.StatusConflict, "another name")
	get(c.makeRequest(strings.Replace(stormRequest, "02135", "02136", 1)))(t)
	equal(t, "states", c.answerStates(), "north outdated 2; south answered 1; ")

	answers := make(chan error)
	for n := range 4 {
		rows := c.fillTemplate("storm", "north", fmt.Sprint(n), fmt.Sprint(n), "", "", "", "", "yes")
		go func() {
			_, err := c.collectRows("race.csv", rows, client.CollectOptions{})
			answers <- err
		}()
	}
	for range 4 {
		must(t, <-answers)
	}
	equal(t, "states", c.answerStates(), "north answered 6; south answered 1; ")
	equal(t, "values held", c.count(`SELECT count(*) FROM datacall."element_values_2024-09"`), 5)
	first.set(2, "value", "8")
	_, err = c.collectRows("late.csv", first, client.CollectOptions{})
	refused(t, err, http.StatusConflict, "an earlier template")
	get(c.collectRows("late.csv", first, client.CollectOptions{Force: true}))(t)
}

func TestSegmentsAreArchivedRestoredAndDropped(t *testing.T) {
	c := newStormCarrier(t)
	ctx := t.Context()
	id := c.answerRequest("storm", "north", "1", "2", "3.50", "", "", "", "yes").Segment
	const definition = "{name: d, elements: claims, periods: 2024, by: zip}"
	get(c.buildDelivery(definition))(t)
	before := c.storedValues()
	var archive bytes.Buffer
	must(t, c.api.SegmentValues(ctx, id, &archive))

	_, err := c.api.ArchiveSegment(ctx, id, client.Archived{Digest: messages.DigestOf(archive.Bytes()[1:])})
	refused(t, err, http.StatusConflict, "they stay")
	get(c.api.ArchiveSegment(ctx, id, client.Archived{Digest: messages.DigestOf(archive.Bytes())}))(t)
	equal(t, "values", c.storedValues(), "")
	_, err = c.buildDelivery(definition)
	refused(t, err, http.StatusUnprocessableEntity, "is archived")
	_, err = c.api.Lineage(ctx, "d", "claims", []string{"zip=02134"})
	refused(t, err, http.StatusConflict, "storm-north.csv", "restore")

	_, err = c.api.RestoreSegment(ctx, strings.NewReader(strings.Replace(archive.String(), "3.50", "4.50", 1)))
	refused(t, err, http.StatusUnprocessableEntity, "has been changed")
	for range 2 {
		get(c.api.RestoreSegment(ctx, bytes.NewReader(archive.Bytes())))(t)
		equal(t, "restored", c.storedValues(), before)
	}

	id = c.answerRequest("storm", "north", "5", "", "", "", "", "", "yes").Segment
	_, err = c.api.RestoreSegment(ctx, bytes.NewReader(archive.Bytes()))
	refused(t, err, http.StatusConflict, "again since")
	get(c.api.DropSegment(ctx, id))(t)
	equal(t, "dropped", c.storedValues(), "")
	equal(t, "the delivery", c.exported("d", ""), "period,zip,claims; 2024,02134,1; 2024,02135,2")
}

func TestSegmentsPastTheirRetentionAreDropped(t *testing.T) {
	c := newStormCarrier(t)
	c.answerRequest("storm", "north", "1", "", "", "", "", "", "yes")
	get(c.makeRequest("{name: future, period: 2999, elements: open_office, recipients: [{name: a, identifiers: {state: FL}}]}"))(t)
	c.answerRequest("future", "a", "no")
	c.stop()
	c.start(func(config *worker.Config) { config.Elements.Retention = 200 * time.Millisecond })
	eventually(t, func() error {
		if values := c.storedValues(); values != "open_office state:FL=f" {
			return fmt.Errorf("the values are %s", values)
		}
		return nil
	})
	equal(t, "states", c.answerStates(), "north dropped 1; south waiting 0; ")
}

func TestElementValuesNeedAnAdmin(t *testing.T) {
	c := newStormCarrier(t)
	ctx, none := t.Context(), strings.NewReader("")
	id := c.answerRequest("storm", "north", "1", "", "", "", "", "", "yes").Segment
	get(c.buildDelivery("{name: d, elements: claims, periods: 2024, by: zip}"))(t)
	viewer, reviewer := c.as("vic", client.Viewer), c.as("rae", client.Reviewer)
	get(viewer.Requests(ctx, ""))(t)
	get(viewer.Segments(ctx, client.SegmentFilter{Period: "2024"}))(t)
	get(viewer.Lineage(ctx, "d", "claims", nil))(t)
	for _, err := range []error{
		errorOf(reviewer.ApplyCatalog(ctx, client.Upload{}, client.CatalogOptions{})), errorOf(reviewer.MakeRequest(ctx, none)),
		reviewer.Template(ctx, "storm", "north", tabular.CSV, io.Discard),
		errorOf(reviewer.Collect(ctx, client.Upload{}, client.CollectOptions{})),
		reviewer.SegmentValues(ctx, id, io.Discard), errorOf(reviewer.ArchiveSegment(ctx, id, client.Archived{})),
		errorOf(reviewer.RestoreSegment(ctx, none)), errorOf(reviewer.DropSegment(ctx, id)), errorOf(reviewer.BuildDelivery(ctx, none)),
		errorOf(reviewer.Lineage(ctx, "d", "claims", []string{"zip=02134"})),
		reviewer.ExportDelivery(ctx, "d", "", tabular.CSV, io.Discard),
		errorOf(reviewer.DropDelivery(ctx, "d")),
	} {
		refused(t, err, http.StatusForbidden)
	}
}

func errorOf[T any](_ T, err error) error { return err }
func TestPercentagesAreNeverReadAsFractions(t *testing.T) {
	c := newCarrier(t)
	get(c.applyCatalog("catalog.yaml", "elements: [{name: closed, type: number, unit: percent, identifiers: zip, max: 100}]"))(t)
	get(c.makeRequest("{name: r, period: 2024, elements: closed, recipients: [{name: a, identifiers: {zip: [1, 2, 3, 4, 5]}}]}"))(t)
	book := get(excelize.OpenReader(bytes.NewReader(c.templateFile("r", "a", tabular.XLSX))))(t)
	const textFormat = 49
	equal(t, "the format of a value cell", get(book.GetStyle(get(book.GetCellStyle("Answers", "D2"))(t)))(t).NumFmt, textFormat)

	must(t, book.SetSheetCol("Answers", "D2", &[]any{"5%", "7.5", 0.05, 0, "%"}))
	collection := get(c.api.Collect(t.Context(), client.Upload{Name: "a.xlsx", Body: get(book.WriteToBuffer())(t)},
		client.CollectOptions{}))(t)
	contains(t, rejectsOf(collection), "Answers!D4: closed zip=3: is unclear", "Answers!D6: closed zip=5: is not a number")
	equal(t, "from a workbook", c.storedValues(), "closed zip:1=5; closed zip:2=7.5; closed zip:4=0")
	contains(t, rejectsOf(c.answerRequest("r", "a", "5.25 %", "6", "150%")), "zip=3: is above the maximum")
	equal(t, "from CSV", c.storedValues(), "closed zip:1=5.25; closed zip:2=6")
}
