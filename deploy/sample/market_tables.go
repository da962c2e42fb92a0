package sample

import (
	"context"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

// marketForm is one way to write a market's terms, claims and events.
type marketForm struct {
	// names and headers are those of the three tables or files.
	names, headers [3]string
	term           func(t *term) []string
	claim          func(t *term, c claim) []string
	event          func(t *term, c claim, sequence int, e event) []string
}

func (t *term) coverageAmount() string { return strconv.Itoa(t.thousandsInsured() * 1000) }

func (e event) amount() string {
	if !e.hasAmount() {
		return ""
	}
	return dollars(e.cents)
}

// asStored is the form of the market pack's tables.
var asStored = marketForm{
	names: [3]string{"policy_term", "claim", "claim_event"},
	headers: [3]string{
		"company_code,policy_identifier,effective_date,line,state,zip_code,policy_form,expiration_date,end_date,end_reason," +
			"written_premium,coverage_amount,deductible_amount",
		"company_code,claim_identifier,line,policy_identifier,state,zip_code,policy_form,peril,catastrophe_code,loss_date,reported_date",
		"company_code,claim_identifier,sequence,event_date,kind,amount",
	},
	term: func(t *term) []string {
		return []string{t.company, t.identifier(), t.effective.format(time.DateOnly), t.line, t.state.postal, t.zip(), t.form,
			t.expiration.format(time.DateOnly), t.ended.format(time.DateOnly), t.endReason, dollars(t.cents), t.coverageAmount(), "1000"}
	},
	claim: func(t *term, c claim) []string {
		return []string{t.company, c.identifier, t.line, t.identifier(), t.state.postal, t.zip(), t.form,
			c.peril, c.catastrophe, c.loss.format(time.DateOnly), c.reported.format(time.DateOnly)}
	},
	event: func(t *term, c claim, sequence int, e event) []string {
		return []string{t.company, c.identifier, strconv.Itoa(sequence), e.on.format(time.DateOnly), e.kind, e.amount()}
	},
}

// ExtractNames are those of the files that [Market.WriteExtract] writes, in the order to load them.
var ExtractNames = [3]string{"policies.csv", "claims.csv", "claim-activity.csv"}

const americanDate = "01/02/2006"

// systemCodes are the systems' own words for ours.
var systemCodes = map[string]string{
	"homeowners": "HO", "auto": "PA",
	"nonpayment": "NP", "company": "UW", "insured": "IR", "nonrenewal": "NR",
	"payment": "PAY", "reserve": "RES", "close": "CLS", "reopen": "REO",
}

// asExtracted is the form that the example feeds read, with the systems' own names, codes and dates.
var asExtracted = marketForm{
	names: ExtractNames,
	headers: [3]string{
		"Company,Policy No,Named Insured,Product,Form,Risk State,Risk ZIP,Term Start,Term End,Cancel Date,Reason,Net " +
			"Premium,Limit,Deductible",
		"Company,Claim No,Policy No,Product,Form,Loss State,Loss ZIP,Cause,Cat Code,Date of Loss,Date Reported",
		"Company,Claim No,Seq,Posted,Activity,Amount",
	},
	term: func(t *term) []string {
		return []string{t.company, t.identifier(), "Insured " + strconv.Itoa(t.number), systemCodes[t.line], t.form,
			t.state.postal, t.zip() + "-0001", t.effective.format(americanDate), t.expiration.format(americanDate),
			t.ended.format(americanDate), systemCodes[t.endReason], dollars(t.cents), t.coverageAmount(), "1000"}
	},
	claim: func(t *term, c claim) []string {
		return []string{t.company, c.identifier, t.identifier(), systemCodes[t.line], t.form, t.state.postal, t.zip(),
			strings.ToUpper(c.peril), c.catastrophe, c.loss.format(americanDate), c.reported.format(americanDate)}
	},
	event: func(t *term, c claim, sequence int, e event) []string {
		activity := systemCodes[e.kind]
		if e.cents < 0 {
			activity, e.cents = "REC", -e.cents
		}
		return []string{t.company, c.identifier, strconv.Itoa(sequence), e.on.format(americanDate), activity, e.amount()}
	},
}

// rows are what a term gives each of the three tables.
func (f marketForm) rows(t *term) (rows [3][][]string) {
	rows[0] = append(rows[0], f.term(t))
	for _, c := range t.claims {
		rows[1] = append(rows[1], f.claim(t, c))
		for i, e := range c.events {
			rows[2] = append(rows[2], f.event(t, c, i+1, e))
		}
	}
	return rows
}

func (m Market) tables(form marketForm) []table {
	var tables []table
	for i, name := range form.names {
		rows := func(yield func([]string) bool) {
			for t := range m.terms() {
				for _, row := range form.rows(t)[i] {
					if !yield(row) {
						return
					}
				}
			}
		}
		tables = append(tables, table{name: name, columns: strings.Split(form.headers[i], ","), rows: rows})
	}
	return tables
}

// WriteCSV writes the rows of policy_term, claim and claim_event, each under a header of column names.
func (m Market) WriteCSV(terms, claims, events io.Writer) error {
	return writeTables(m.tables(asStored), terms, claims, events)
}

// WriteExtract writes the file that has a place in [ExtractNames].
func (m Market) WriteExtract(place int, w io.Writer) error {
	return m.tables(asExtracted)[place].write(w)
}

// Load is [Book.Load] for the market pack's tables.
func (m Market) Load(ctx context.Context, conn *pgx.Conn, baseSchema string) error {
	return loadTables(ctx, conn, baseSchema, m.tables(asStored))
}
