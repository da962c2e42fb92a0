package worker_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/datacall/datacall/deploy/local/localtest"
	"github.com/datacall/datacall/worker/client"
)

// askFlorida makes a request of one recipient, "a", whose rows are each element for each ZIP code, and answers it.
func (c *carrier) askFlorida(name, period, elements, zips string, values ...string) {
	c.t.Helper()
	get(c.makeRequest(fmt.Sprintf("{name: %s, period: %s, elements: [%s], recipients: [{name: a, identifiers: {state: FL, zip: [%s]}}]}",
		name, period, elements, zips)))(c.t)
	c.answerRequest(name, "a", values...)
}

const zipDictionaries = `
	CREATE TABLE zip_change (old text, new text); INSERT INTO zip_change VALUES ('0', '9'), ('9', '1'), ('1', '1'), ('7', '8'), ('8', '7');
	CREATE TABLE "Place" (code text, parent text); INSERT INTO "Place"
	VALUES ('1', 'Lee'), ('2', 'Lee'), ('2', 'Lee'), ('3', 'Polk'), ('Lee', 'coast'), ('Polk', 'inland')`

const countyDelivery = `
name: losses
elements: [claims, paid, reserve, first_*]
periods: 2024-Q3..2024-Q4
by: [region, county]
translate:
  zip: {table: zip_change, from: old, to: new}
groups:
  county: {of: zip, table: Place, from: code, to: parent}
  region: {of: county, table: Place, from: code, to: parent}
summaries:
  losses_total: []
`

func TestDeliveryConvertsAlignsTranslatesAndExplains(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	c.exec(zipDictionaries)
	c.askFlorida("aug", "2024-08", "claims, paid", "1, 2", "1", "2", "100", "12345678901234567.89")
	get(c.applyCatalog("v2.yaml",
		`elements: [{name: paid, type: number, unit: thousands, scale: 1000, identifiers: [state, zip],
			combine: sum, over_time: last}]`))(t)
	c.askFlorida("sep", "2024-09", "claims, paid, reserve, first_loss", "0, 1, 3",
		"4", "8", "0", "1", "0.25", "2", "10", "", "500", "2024-09-27", "2024-09-26", "")
	c.askFlorida("oct", "2024-10-31", "paid", "3", "2.5")
	c.askFlorida("other_year", "2023", "paid", "3", "99")

	delivery := get(c.buildDelivery(countyDelivery))(t)
	equal(t, "gaps", len(delivery.Gaps), 0)
	equal(t, "rows", c.exported("losses", ""), "period,region,county,claims,paid,reserve,first_loss,incurred,severity; "+
		"2024-Q3,coast,Lee,15,12345678901235.81789,10,2024-09-26,12345678901235827.89,823045260082388.5; "+
		"2024-Q3,inland,Polk,0,2,500,,2500,; "+
		"2024-Q4,inland,Polk,,2.5,,,,")
	contains(t, c.exported("losses", "losses_total"),
		"2024-Q3,15,12345678901237.81789,510,2024-09-26,12345678901238327.89,823045260082555.2; 2024-Q4,,2.5,")
	var types string
	for _, column := range delivery.Columns {
		types += fmt.Sprint(column.Type, len(column.Versions), column.Inputs, " ")
	}
	equal(t, "columns", types, "bigint1 [] numeric2 [] numeric1 [] date1 [] numeric1 [paid reserve] numeric1 [claims paid reserve] ")

	// Lineage is that of the build, whatever has happened to the answers and dictionaries since.
	c.exec(`UPDATE "Place" SET parent = 'Polk' WHERE code = '1'`)
	c.answerRequest("aug", "a", "7", "7", "7", "7")
	equal(t, "stale", get(c.api.Deliveries(t.Context()))(t).Deliveries[0].Stale, true)
	var origins string
	for _, o := range get(c.api.Lineage(t.Context(), "losses", "incurred", []string{"period=2024-Q3", "county=Lee"}))(t).Origins {
		origins += fmt.Sprintf("%s %s %s %v %s %.6s; ", o.Identifiers["zip"], o.Value, o.Unit, o.Superseded, o.File, o.Cell)
	}
	equal(t, "origins", origins,
		"0 1 thousands false sep-a.csv line 5; 1 100 dollars true aug-a.csv line 4; 1 0.25 thousands false sep-a.csv line 6; "+
			"2 12345678901234567.89 dollars false aug-a.csv line 5; 0 10 dollars false sep-a.csv line 8; ")

	delivery = get(c.buildDelivery("{name: losses, elements: [paid, reserve], periods: 2024-Q4, by: state}"))(t)
	equal(t, "without an input", c.exported("losses", ""), "period,paid,reserve,state; 2024-Q4,2.5,,FL")
	contains(t, strings.Join(delivery.Notes, "\n"), "reserve has no values", "incurred is left out", "new columns")
	equal(t, "stale", get(c.api.Delivery(t.Context(), "losses"))(t).Stale, false)
	equal(t, "replaced values", c.count(`SELECT count(*) FROM datacall.element_values WHERE value = '100'`), 0)
	get(c.api.DropDelivery(t.Context(), "losses"))(t)
	equal(t, "tables", c.count(`SELECT count(*) FROM pg_tables WHERE tablename LIKE 'losses%'`), 0)
}

func TestDeliveryTakesOldAndNewKeysForOneThing(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	c.exec(zipDictionaries)
	get(c.applyCatalog("more.yaml", `elements: [{name: staff, type: integer, identifiers: state, over_time: last}]`))(t)
	c.askFlorida("aug", "2024-08", "claims, paid, reserve", "0, 9", "1", "2", "100", "50", "7", "")
	c.askFlorida("sep", "2024-09", "claims, paid, reserve, staff", "1", "4", "170", "8", "3")
	const translated = "name: d, periods: 2024, by: state, translate: {zip: {table: zip_change, from: old, to: new}}"

	get(c.buildDelivery("{elements: [claims, paid, staff], " + translated + "}"))(t)
	equal(t, "rows", c.exported("d", ""), "period,state,claims,paid,staff; 2024,FL,7,170,3")
	origins := get(c.api.Lineage(t.Context(), "d", "paid", []string{"state=FL"}))(t).Origins
	equal(t, "superseded", fmt.Sprint(origins[0].Superseded, origins[1].Superseded, origins[2].Superseded), "true false true")
	_, err := c.buildDelivery("{elements: reserve, " + translated + "}")
	refused(t, err, http.StatusConflict, "They are for different periods")
}

func TestDeliveryRefusesWhatWouldBeWrong(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	c.exec(zipDictionaries + `; CREATE TABLE forks AS SELECT '1' AS a, b FROM unnest('{x,y}'::text[]) AS b`)
	var wide strings.Builder
	for i := range 1600 {
		fmt.Fprintf(&wide, "wide%d,integer,zip\n", i)
	}
	get(c.applyCatalog("wide.csv", "name,type,identifiers\nratio,number,zip\n"+wide.String()))(t)
	c.askFlorida("jan", "2024-01", "reserve, ratio, claims", "1, 7", "1", "2", "3", "4", "5", "6")
	c.askFlorida("feb", "2024-02", "reserve", "1", "1")
	c.askFlorida("q1", "2024-Q1", "claims", "1", "1")
	c.askFlorida("wide", "2025", "wide*", "1", strings.Fields(strings.Repeat("1 ", 1600))...)
	get(c.buildDelivery("{name: d, elements: reserve, periods: 2024-01, by: state}"))(t)

	for rest, want := range map[string]string{
		"elements: reserve, periods: 2024, by: zip": "line 2, column value of jan-a.csv (a) and in " +
			"line 2, column value of feb-a.csv (a). They are for different periods",
		"elements: claims, periods: 2024, by: zip":                                                           "Both report the same thing",
		"elements: ratio, periods: 2024":                                                                     "different identifiers",
		"elements: ratio, periods: 2024, by: state":                                                          "cannot be given by state",
		"elements: ratio, periods: [2024, 2024-Q1]":                                                          "overlap",
		"elements: ratio, periods: 2022":                                                                     "no value of these elements",
		"elements: ratio, periods: 2024, requests: x":                                                        `"x" is not a request`,
		"elements: wide*, periods: 2025":                                                                     "1603 columns",
		"elements: [wide1*, wide2*, wide3*, wide4*], periods: 2025":                                          "row is too big",
		"elements: ratio, periods: 2024, by: zip, translate: {zip: {table: zip_change, from: old, to: new}}": `"7" goes round in a circle`,
		"elements: ratio, periods: 2024, by: zip, translate: {zip: {table: forks, from: a, to: b}}":          "more than one value",
		"elements: ratio, periods: 2024, by: zip, translate: {zpi: {table: forks, from: a, to: b}}":          "hangs on zpi",
		"elements: ratio, periods: 2024, by: g, groups: {g: {of: zip, table: forks, from: a, to: b}}":        `"7" is missing`,
		"elements: ratio, periods: 2024, by: g, groups: {g: {of: zip, table: forks, from: a, to: source}}":   "does not exist",
		"elements: reserve, periods: 2024-02, by: zip, summaries: {forks: []}":                               "forks exists and is not",
		"elements: reserve, periods: 2024-02, summaries: {" + strings.Repeat("s", 64) + ": []}":              "Postgres allows a name 63",
	} {
		if _, err := c.buildDelivery("{name: d, " + rest + "}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rest, err, want)
		}
	}
	equal(t, "after the failures", c.exported("d", ""), "period,state,reserve; 2024-01,FL,3")

	get(c.buildDelivery("{name: d, elements: claims, periods: 2024, requests: q1}"))(t)
	get(c.makeRequest("{name: late, period: 2024-01-31, elements: claims, recipients: [{name: b, identifiers: {state: GA, zip: 5}}]}"))(t)
	gaps := get(c.buildDelivery("{name: d, elements: claims, periods: 2024-01}"))(t).Gaps
	equal(t, "gaps", strings.Join(gaps, "; "), "b has not answered late; q1 is for 2024-Q1, which cannot be split into 2024-01")
}

func TestRebuildNeverLooksEmptyToARunningCall(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	c.askFlorida("sep", "2024-09", "claims, paid", "1, 2", "1", "2", "10", "20")
	get(c.buildDelivery("{name: d, elements: claims, periods: 2024, by: zip}"))(t)
	c.exec(`GRANT SELECT (claims) ON d TO ` + localtest.Value[string](t, c.db.PatternURL, `SELECT quote_ident(current_user)`))

	// Its snapshot is taken, and it has not touched the table yet.
	call := localtest.Connect(t, c.db.PatternURL)
	get(call.Exec(t.Context(), `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`))(t)
	total := func() (sum int) {
		must(t, call.QueryRow(t.Context(), `SELECT sum(claims) FROM openidl_base.d`).Scan(&sum))
		return sum
	}
	const wider = "{name: d, elements: [claims, paid], periods: 2024, by: zip}"
	c.answerRequest("sep", "a", "5", "6", "10", "20")
	get(c.buildDelivery(wider))(t)
	equal(t, "after a change of columns", total(), 3)
	c.answerRequest("sep", "a", "7", "8", "10", "20")
	get(c.buildDelivery(wider))(t)
	equal(t, "while it holds the table", total(), 3)
	_, err := c.api.DropDelivery(t.Context(), "d")
	refused(t, err, http.StatusConflict, "try again")

	get(call.Exec(t.Context(), `ROLLBACK`))(t)
	equal(t, "the next call", total(), 15)
	equal(t, "segments", len(get(c.api.Segments(t.Context(), client.SegmentFilter{Replaced: true}))(t).Segments), 3)
}

func TestDeliveriesAreInTheHistoryOfLoads(t *testing.T) {
	c := newStormCarrier(t)
	run := func(id int64) string {
		found := get(c.api.LoadRun(t.Context(), id))(t)
		return fmt.Sprint(found.Action, ": ", found.Records(), "; ", found.RowCounts, "; open ", found.OpenRejects)
	}
	const definition = "{name: d, elements: claims, periods: 2024, by: zip}"
	collected := c.answerRequest("storm", "north", "1", "x", "y", "", "", "", "yes").Run
	equal(t, "collected", run(collected),
		"collect: 8 read: 2 applied, 0 unchanged, 4 filtered, 2 rejected; 0 inserted, 0 updated, 0 deleted; open 2")
	first := get(c.buildDelivery(definition))(t).Run
	equal(t, "with gaps", run(first),
		"deliver: 4 read: 1 applied, 0 unchanged, 0 filtered, 3 rejected; 1 inserted, 0 updated, 0 deleted; open 3")

	c.answerRequest("storm", "north", "1", "2", "", "", "", "", "yes")
	c.answerRequest("storm", "south", "3", "", "", "", "", "", "yes")
	contains(t, run(get(c.buildDelivery(definition))(t).Run), "3 inserted, 0 updated, 1 deleted; open 0")
	contains(t, run(first), "open 0")
	contains(t, run(collected), "open 0")
	get(c.buildDelivery(definition))(t)
	equal(t, "versions, after a rebuild that changed nothing", c.count(`SELECT version FROM datacall.load_tables WHERE name = 'd'`), 2)
}

// Without a dictionary, a delivery by all of its identifiers is made in one pass.
func TestDeliveryInOnePassConvertsAndRefusesAlike(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	c.askFlorida("aug", "2024-08", "claims, paid", "1, 2", "1", "", "1500", "0")
	get(c.applyCatalog("catalog.yaml",
		"elements: [{name: paid, type: number, unit: thousands, scale: 1000, identifiers: [state, zip], combine: sum}]"))(t)
	c.askFlorida("sep", "2024-09", "paid", "1", "2.5")
	c.askFlorida("sep_claims", "2024-09", "claims", "1", "4")
	const definition = "{name: d, elements: [claims, paid], periods: 2024-08..2024-09, by: [zip, state]}"
	get(c.buildDelivery(definition))(t)
	equal(t, "rows", c.exported("d", ""), "period,zip,state,claims,paid; 2024-08,1,FL,1,1.5; 2024-08,2,FL,,0; 2024-09,1,FL,4,2.5")
	origins := get(c.api.Lineage(t.Context(), "d", "paid", []string{"zip=1", "period=2024-08"}))(t).Origins
	equal(t, "origins", fmt.Sprint(len(origins), " ", origins[0].Value), "1 1500")

	c.askFlorida("again", "2024-09", "paid", "1", "2.5")
	_, err := c.buildDelivery(definition)
	refused(t, err, http.StatusConflict, "two values for one cell")
}

func TestOnlyABuildChangesADeliveredTable(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	c.askFlorida("sep", "2024-09", "claims", "1, 2", "3", "4")
	get(c.buildDelivery("{name: d, elements: claims, periods: 2024, by: zip, summaries: {total: []}}"))(t)
	c.exec(`CREATE TABLE zips (zip text PRIMARY KEY); INSERT INTO zips VALUES ('1'), ('2')`)
	localtest.Exec(t, c.db.SuperuserURL, `ALTER TABLE openidl_base.d ADD FOREIGN KEY (zip) REFERENCES openidl_base.zips ON DELETE CASCADE`)

	const refusal = "is built by the delivery d"
	for _, table := range []string{"d", "total", "zips"} {
		_, err := c.api.DeleteRecords(t.Context(), table, "cql.allRecords=1", false)
		refused(t, err, http.StatusUnprocessableEntity, refusal)
	}
	_, err := c.tryLoad("total", "period,claims\n2024,100\n", client.LoadOptions{})
	refused(t, err, http.StatusUnprocessableEntity, refusal)
	_, err = c.tryFeedDefinition("name: extra\ntable: d\n")
	refused(t, err, http.StatusUnprocessableEntity, refusal)
	equal(t, "rows", c.exported("d", "")+" / "+c.exported("d", "total"), "period,zip,claims; 2024,1,3; 2024,2,4 / period,claims; 2024,7")
}

// An element with no rules, even without a value, makes a delivery take the general way.
func TestDeliveryInOnePassCombinesAsTheGeneralWayDoes(t *testing.T) {
	c := newCarrier(t).withStormCatalog()
	c.exec(zipDictionaries + `; CREATE TABLE merger AS SELECT '1' AS old, '2' AS new`)
	get(c.applyCatalog("more.yaml", `elements: [{name: bare, type: number, identifiers: [state, zip]},
		{name: latest, type: date, identifiers: [state, zip], combine: max, over_time: last}]`))(t)
	random := rand.New(rand.NewPCG(1, 0))
	for _, month := range []string{"2024-07", "2024-09", "2024-08", "2024-10"} {
		var values []string
		for _, format := range []string{"%d", "-%d.50", "2024-01-%02d"} {
			for range 3 {
				values = append(values, []string{"", fmt.Sprintf(format, 1+random.IntN(28))}[min(1, random.IntN(3))])
			}
		}
		c.askFlorida("r"+month, month, "claims, paid, latest", "1, 2, 3", values...)
	}
	const county = "groups: {county: {of: zip, table: Place, from: code, to: parent}}"
	for _, keys := range []string{
		"by: []", "by: state", "by: [zip, state]", "by: county, " + county,
		"by: zip, translate: {zip: {table: merger, from: old, to: new}}",
	} {
		for _, periods := range []string{"2024-07..2024-10", "2024-Q3..2024-Q4"} {
			rows := func(name, elements string) string {
				get(c.buildDelivery(fmt.Sprintf("{name: %s, elements: [%s], periods: %s, %s}", name, elements, periods, keys)))(t)
				defer func() { get(c.api.DropDelivery(t.Context(), name))(t) }()
				return c.exported(name, "") + ";"
			}
			equal(t, keys+" in "+periods, rows("direct", "claims, paid, latest"),
				strings.NewReplacer(",bare;", ";", ",;", ";").Replace(rows("general", "claims, paid, latest, bare")))
		}
	}
}
