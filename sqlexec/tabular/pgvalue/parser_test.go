package pgvalue_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/datacall/datacall/sqlexec/tabular/badinput"
	"github.com/datacall/datacall/sqlexec/tabular/pgvalue"
)

// parsed gives a field's canonical text, or "null", "reject: reason" or "set setting".
func parsed(t testing.TB, postgresType string, options pgvalue.ValueOptions, field pgvalue.Field) string {
	t.Helper()
	parser, err := pgvalue.NewParser(postgresType, options)
	must(t, err)
	const earlier = "kept|"
	out, isNull, err := parser.Append([]byte(earlier), field)
	text, kept := strings.CutPrefix(string(out), earlier)
	if !kept || text != "" && (isNull || err != nil) {
		t.Fatalf("%q left the buffer as %q", field.Text, out)
	}
	var (
		ambiguous *badinput.AmbiguousError
		rejected  *badinput.ValueError
	)
	switch {
	case errors.As(err, &ambiguous):
		return "set " + ambiguous.Setting
	case errors.As(err, &rejected):
		return "reject: " + rejected.Reason
	case isNull:
		return "null"
	}
	must(t, err)
	return text
}

// A spelling maps inputs to what [parsed] gives. "reject: x" matches any reason with x in it.
type spellings struct {
	postgresType string
	options      pgvalue.ValueOptions
	cases        map[string]string
}

func checkSpellings(t *testing.T, all []spellings) {
	t.Helper()
	for _, s := range all {
		for input, want := range s.cases {
			got := parsed(t, s.postgresType, s.options, pgvalue.Field{Text: []byte(input)})
			reason, rejects := strings.CutPrefix(want, "reject")
			if got != want && (!rejects || !strings.HasPrefix(got, "reject") || !strings.Contains(got, strings.TrimPrefix(reason, ": "))) {
				t.Errorf("%s %+v: %.60q gave %q, want %q", s.postgresType, s.options, input, got, want)
			}
		}
	}
}

type valueOptions = pgvalue.ValueOptions

func TestNumbers(t *testing.T) {
	checkSpellings(t, []spellings{
		{"numeric(7,2)", valueOptions{}, map[string]string{
			"$1,234.50": "1234.50", "(107.00)": "-107.00", "($1,107.5)": "-1107.50", "$ (7)": "-7.00", "-$5": "-5.00", "$-5": "-5.00",
			"107.00-": "-107.00", "\u22127": "-7.00", "+.5": "0.50", "5.": "5.00", "007": "7.00", "-0": "0.00", "1.2e3": "1200.00",
			"1\u00a0234.5": "1234.50", "$25,000": "25000.00", "1.5000": "1.50", "99999.99": "99999.99", " ": "null", "": "null",
			"1.234": "reject: rounded", "100000": "reject: too large", "NaN": "reject", "Infinity": "reject", "-(5)": "reject",
			"--5":    "reject",
			"1,23.4": "reject", "1 234": "reject", "12%": "reject", "$": "reject", "()": "reject", ".": "reject", "1e": "reject",
			"107}": "reject",
			"0x10": "reject", "1_000": "reject", "5\x00": "reject: NUL", "1e9999": "reject: digits",
			" $-   ": "0.00", "$ -": "0.00", "-": "reject: nulls", "-$-": "reject",
			"12,5": "set decimal", "1,234": "set decimal", "1.234,50": "set decimal", "25.000": "set decimal", "$25.000": "25.00",
		}},
		{"numeric", valueOptions{Decimal: pgvalue.DecimalPoint}, map[string]string{
			"1,234": "1234", "12,5": "reject", "0,123": "reject", "25.000": "25.000", "1.50e1": "15.0", "1e-3": "0.001", "0.00": "0.00",
			"5.": "5",
			"12345678901234567890.123456789012345678901": "12345678901234567890.123456789012345678901",
		}},
		{"numeric", valueOptions{Decimal: pgvalue.DecimalComma}, map[string]string{
			"1.234,5": "1234.5", "25.000": "25000", "1\u202f234,50": "1234.50", "12.5": "reject",
		}},
		{"numeric", valueOptions{Overpunch: true, ImpliedDecimals: 2}, map[string]string{
			"000001070}": "-107.00", "   -107.00": "-107.00", "000005523C": "552.33", "10700   ": "107.00", "00000{": "0.00", "R": "-0.09",
			"0000012E": "1.25", "1.2E": "1.25", "-12A": "reject", "12S": "reject", "1 2A": "reject", "00001E5": "reject",
		}},
		{"smallint", valueOptions{}, map[string]string{
			"32767": "32767", "-32768": "-32768", "32768": "reject: range", "12.0": "12", "12.5": "reject: whole", "1,234": "1234",
			"1.000": "set decimal",
		}},
		{"bigint", valueOptions{}, map[string]string{
			"9223372036854775807": "9223372036854775807", "9223372036854775808": "reject: range", "1e3": "1000",
			"1.23457E+15": "reject: shortened",
		}},
		{"numeric(15,0)", valueOptions{}, map[string]string{"1.23457E+14": "reject: shortened", "1.23456789012345E+14": "123456789012345"}},
		{"numeric", valueOptions{}, map[string]string{"1.23457E+14": "reject: shortened", "1e6": "1000000"}},
		{"money", valueOptions{}, map[string]string{
			"($1,250)": "-1250.00", "10.005": "reject: rounded", "12,50": "set decimal", "1.23457E+14": "reject: shortened", "": "null",
			"92233720368547758.07": "92233720368547758.07", "92233720368547758.08": "reject: range", "0.05": "0.05",
		}},
		{"money", valueOptions{Decimal: pgvalue.DecimalComma}, map[string]string{"12,50": "12.50"}},
		{"money", valueOptions{ImpliedDecimals: 2}, map[string]string{"0001250": "12.50"}},
		{"oid", valueOptions{}, map[string]string{"010": "10", "-1": "reject: range"}},
		{"point", valueOptions{}, map[string]string{"(1.5,-2)": "(1.5,-2)", "(9007199254740993,0)": "reject: digits"}},
		{"real", valueOptions{},
			map[string]string{"0.1": "0.1", "1000000": "1e+06", "16777217": "reject", "1e39": "reject", "1e-60": "reject"}},
		{"double precision", valueOptions{},
			map[string]string{"0.10000000000000001": "0.1", "0.00001": "1e-05", "1e14": "100000000000000", "1e15": "1e+15",
				"9007199254740993": "reject"}},
	})
}

func TestDates(t *testing.T) {
	checkSpellings(t, []spellings{
		{"date", valueOptions{}, map[string]string{
			"2024-02-29": "2024-02-29", "2024/1/5": "2024-01-05", "20240105": "2024-01-05", "5 Jan 2024": "2024-01-05",
			"05-JAN-2024": "2024-01-05",
			"05jan2024":   "2024-01-05", "Friday, January 5th, 2024": "2024-01-05", "Sept. 5 2024": "2024-09-05", "infinity": "infinity",
			"2024-01-05 00:00:00": "2024-01-05", "2024-01-05T00:00:00Z": "2024-01-05", "Jan  5 2024 12:00AM": "2024-01-05",
			"2022-06-31": "reject: exist", "1900-02-29": "reject: exist", "0000-00-00": "reject: zero", "00/00/0000": "reject: zero",
			"2024-00-00": "reject",
			"yesterday":  "reject", "2024-01-05 10:00": "reject: drop", "2024-01-05T00:00+02": "reject: drop",
			"45296":       "reject: spreadsheet",
			"2024-01-055": "reject", "Jan 2024": "reject", "01052024": "reject: date_format",
			"2024-01-05-05:00": "2024-01-05", "2024-01-05+14:00": "2024-01-05", "2024-01-05Z": "2024-01-05",
			"2024-01-05-14.30.00": "reject: drop",
			"01/02/2024":          "set date_order", "31/01/2024": "set date_order", "5-Jan-24": "set century_start",
		}},
		{"date", valueOptions{DateOrder: pgvalue.MonthFirst}, map[string]string{
			"1/2/2024": "2024-01-02", "31/01/2024": "reject: exist", "1/2/24": "set century_start", "2024-01-02": "2024-01-02",
			"01052024": "2024-01-05", "20240105": "2024-01-05",
		}},
		{"date", valueOptions{DateOrder: pgvalue.DayFirst, CenturyStart: 1950},
			map[string]string{"1.2.49": "2049-02-01", "1.2.50": "1950-02-01"}},
		{"date", valueOptions{DateOrder: pgvalue.YearFirst, CenturyStart: 2000},
			map[string]string{"24-01-02": "2024-01-02", "01/02/2024": "reject"}},
		{"date", valueOptions{DateFormat: "MMYY", CenturyStart: 1926}, map[string]string{
			"0624": "2024-06-01", "624": "reject: date_format", "1324": "reject: exist", "06245": "reject", "0000": "reject: zero",
			"2024-06-01": "2024-06-01",
		}},
		{"date", valueOptions{DateFormat: "YYYYDDD"}, map[string]string{"2024366": "2024-12-31", "2023366": "reject", "2023000": "reject"}},
		{"date", valueOptions{DateFormat: "yyyy-dd-mm"}, map[string]string{"2024-01-02": "2024-02-01", "2024-1-2": "2024-02-01"}},
		{"date", valueOptions{DateFormat: "DD MON YY"}, map[string]string{"01 Feb 24": "set century_start"}},
		{"date", valueOptions{Nulls: []string{"0000-00-00", "N/A"}}, map[string]string{"0000-00-00": "null", " N/A ": "null"}},
	})
}

func TestTimes(t *testing.T) {
	chicago := valueOptions{TimeZone: "America/Chicago"}
	checkSpellings(t, []spellings{
		{"time(1) without time zone", valueOptions{}, map[string]string{
			"9:05": "09:05:00", "12:00 am": "00:00:00", "12:30:01.50PM": "12:30:01.5", "1:00:00.25": "reject: round",
			"23:59:60": "reject", "13:00 pm": "reject", "10:00+02": "reject: zone", "noon": "reject", "14.30.00": "14:30:00",
			"14.30": "reject",
		}},
		{"time(0) with time zone", valueOptions{}, map[string]string{
			"2:30 PM -0500": "14:30:00-05", "10:00+05:30": "10:00:00+05:30", "10:00Z": "10:00:00+00", "10:00": "reject: offset",
			"10:00:00.5Z": "reject: round", "now": "reject",
		}},
		{"timetz", valueOptions{TimeZone: "UTC"}, map[string]string{"10:00": "10:00:00+00"}},
		{"timestamp without time zone", valueOptions{}, map[string]string{
			"2024-01-05": "2024-01-05 00:00:00", "2024-01-05T10:00:00.1234560": "2024-01-05 10:00:00.123456",
			"2024-12-31 23:59:59.9999999": "2024-12-31 23:59:59.999999", "2024-01-05-14.30.00.000000": "2024-01-05 14:30:00",
			"2024-01-05-05:00": "reject", "2024-01-05 10:00+02": "set time_zone", "now": "reject",
		}},
		{"timestamp", chicago, map[string]string{"2024-01-05 10:00Z": "2024-01-05 04:00:00", "2024-03-10 02:30": "2024-03-10 02:30:00"}},
		{"timestamp", valueOptions{DateFormat: "YYYYMMDDHH24MISS"},
			map[string]string{"20240105143005": "2024-01-05 14:30:05", "20240105253005": "reject"}},
		{"timestamp with time zone", valueOptions{}, map[string]string{
			"2024-01-05 01:00 +0530": "2024-01-04 19:30:00+00", "2024-01-05 10:00": "set time_zone", "2024-01-05 10:00 CST": "reject",
			"9999-12-31 23:00-05": "reject",
		}},
		{"timestamptz", chicago, map[string]string{
			"2024-07-01 12:00": "2024-07-01 17:00:00+00", "2024-03-10 03:00": "2024-03-10 08:00:00+00",
			"2024-03-10 02:30": "reject: skips", "2024-11-03 01:30": "reject: twice", "2024-11-03 01:30-05": "2024-11-03 06:30:00+00",
		}},
	})
}

func TestOtherTypes(t *testing.T) {
	const id = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
	checkSpellings(t, []spellings{
		{"text", valueOptions{}, map[string]string{"0111": "0111", "": "", " a ": " a ", "é\x00": "reject: NUL", "\xe9": "reject: UTF-8"}},
		{"character varying(3)", valueOptions{}, map[string]string{"ééé": "ééé", "abcd": "reject: 3 characters", "abc ": "reject"}},
		{"character(3)", valueOptions{}, map[string]string{"é": "é  ", "abc  ": "abc", "abcd": "reject"}},
		{"boolean", valueOptions{}, map[string]string{"TRUE": "t", "n": "f", "1": "t", "2": "reject", "tr": "reject", "falsely": "reject"}},
		{"uuid", valueOptions{}, map[string]string{"{" + strings.ToUpper(id) + "}": id, "x" + id + "y": "reject", id[1:]: "reject"}},
		{"jsonb", valueOptions{},
			map[string]string{`{"a":1.10}`: `{"a":1.10}`, `{a}`: "reject", `"\u0000"`: "reject: NUL", `"\\u0000"`: `"\\u0000"`}},
		{"name", valueOptions{}, map[string]string{strings.Repeat("é", 32): "reject: 63 bytes"}},
		{`"char"`, valueOptions{}, map[string]string{"a": "a", "ab": "reject: 1 byte"}},
		{"bytea", valueOptions{}, map[string]string{"0x00FF": `\x00FF`, `\x00`: `\x00`, "0xygen": "0xygen"}},
		{"inet", valueOptions{}, map[string]string{"anything": "anything"}},
	})
}

func TestIntervals(t *testing.T) {
	checkSpellings(t, []spellings{
		{"interval", valueOptions{}, map[string]string{
			"8:30": "08:30:00", "1 day, 2:03:04": "1 day 02:03:04", "1h30m": "01:30:00", "-01 -02:03:04.000000": "-1 days -02:03:04",
			"-P1DT2H": "-1 days -02:00:00", "1.5 days": "1 day 12:00:00", "0": "00:00:00", "": "null", "0:00:00.1234567": "00:00:00.123456",
			"0.354": "reject: unit", "-01 02:03:04": "reject: sign", "1.5 months": "reject: fraction", "1.33 years": "reject: fraction",
			"1,000 days": "reject", "P": "reject", "8:61": "reject", "2 fortnights": "reject", "9999999999 days": "reject: range",
		}},
		{"interval", valueOptions{Decimal: pgvalue.DecimalComma}, map[string]string{
			"1,5 hours": "01:30:00", "1.000 days": "reject", "0:00:01.5": "00:00:01.5",
		}},
		{"interval day", valueOptions{}, map[string]string{"30": "30 days", "36:00": "reject: drop"}},
		{"interval minute to second(1)", valueOptions{}, map[string]string{"8:30": "00:08:30", "8:30.25": "reject: drop", "5": "reject"}},
	})
}

func TestPartsOfAValueFollowItsRules(t *testing.T) {
	dayFirst := valueOptions{DateOrder: pgvalue.DayFirst}
	checkSpellings(t, []spellings{
		{"date[]", dayFirst, map[string]string{
			"{01/02/2024}": "{2024-02-01}", `["01/02/2024", null]`: "{2024-02-01,NULL}", "{yesterday}": "reject: a part that is not a date",
			"[0:0]={1.2.2024}": "[0:0]={2024-02-01}", " ": "null", "01/02/2024": "reject: list", "{1.2.2024,}": "reject: list",
		}},
		{"date[]", valueOptions{}, map[string]string{"{01/02/2024}": "set date_order"}},
		{"numeric(5,2)[]", valueOptions{},
			map[string]string{"{{1},{2.5}}": "{{1.00},{2.50}}", "[[1],[2]]": "{{1.00},{2.00}}", "{1.005}": "reject: rounded"}},
		{"character varying(3)[]", valueOptions{}, map[string]string{"{abcd}": "reject: longer", `{"abc "}`: "reject: longer"}},
		{"text[]", valueOptions{}, map[string]string{
			`["a,b", "", "NULL", null, 1.50, "\"\\"]`: `{"a,b","","NULL",NULL,1.50,"\"\\"}`, "[]": "{}", `["\u0000"]`: "reject: NUL",
			"[a]": "reject", strings.Repeat("{", 9): "reject", "{a}b": "reject",
		}},
		{"jsonb[]", valueOptions{}, map[string]string{`["a",[1]]`: `{"\"a\"",[1]}`}},
		{"daterange", dayFirst, map[string]string{
			"[01/02/2024,)": "[2024-02-01,)", "EMPTY": "empty", "[today,)": "reject: not a date", "[1.2.2024]": "reject: range",
		}},
		{"numrange", valueOptions{Decimal: pgvalue.DecimalComma}, map[string]string{`["1,5",2]`: "[1.5,2]", "[1,5,2,5]": "reject: range"}},
		{"tstzrange", valueOptions{}, map[string]string{"[2024-01-01 10:00,)": "set time_zone"}},
		{"tsrange", valueOptions{}, map[string]string{"[2024-01-01 10:00+02,)": "set time_zone"}},
		{"datemultirange", dayFirst, map[string]string{
			"{ [1.2.2024,3.2.2024) , (,1.1.2020] }": "{[2024-02-01,2024-02-03),(,2020-01-01]}", "{}": "{}", "{empty,}": "reject",
		}},
		{"row(numeric(5,2), range(date), text)[]", dayFirst, map[string]string{
			`{"(1,\"[1.2.2024,)\",)"}`: `{"(1.00,\"[2024-02-01,)\",)"}`, `{"(1.005,,)"}`: "reject: rounded",
			`{"(1,)"}`: "reject: attribute",
		}},
	})
}

func TestFieldKinds(t *testing.T) {
	comma := valueOptions{Decimal: pgvalue.DecimalComma}
	equal(t, parsed(t, "numeric", comma, pgvalue.Field{Text: []byte("1.234"), Kind: pgvalue.Native}), "1.234")
	equal(t, parsed(t, "integer", valueOptions{}, pgvalue.Field{Text: []byte("25.000"), Kind: pgvalue.Native}), "25")
	failed := pgvalue.Field{Text: []byte("#N/A"), Kind: pgvalue.Failed}
	equal(t, strings.HasPrefix(parsed(t, "text", valueOptions{}, failed), "reject"), true)
	equal(t, parsed(t, "text", valueOptions{Nulls: []string{"#N/A"}}, failed), "null")
	equal(t, parsed(t, "text", valueOptions{}, pgvalue.Field{}), "null")
}

func TestWrongValueOptions(t *testing.T) {
	for setting, options := range map[string]valueOptions{
		"decimal": {Decimal: ","}, "implied_decimals": {ImpliedDecimals: -1}, "date_order": {DateOrder: "us"},
		"century_start": {CenturyStart: 50}, "time_zone": {TimeZone: "Local"}, "date_format": {DateFormat: "%Y-%m-%d"},
	} {
		wantError(t, options.Validate(), setting+" is")
		wantError(t, valueOptions{}.Or(options).Validate(), setting+" is")
	}
	equal(t, valueOptions{Decimal: pgvalue.DecimalPoint}.Or(valueOptions{Decimal: pgvalue.DecimalComma}).Decimal, pgvalue.DecimalPoint)
}

var fuzzedTypes = []string{"smallint", "bigint", "numeric", "numeric(7,2)", "numeric(3,-1)", "numeric(2,4)", "real", "double precision",
	"boolean", "date", "time(3)", "timestamp", "timestamptz(0)", "uuid", "json", "char(3)", "varchar(3)",
	"money", "timetz", "interval", "interval day to minute", "text[]", "date[]", "numrange", "int4multirange", "row(text, date)"}

// Canonical text must read back as itself, whatever it was made from.
func FuzzParser(f *testing.F) {
	for kind := range fuzzedTypes {
		for _, text := range []string{
			"($1,234.50)", "1.5e-3", "12J", "5th Jan 24, 1:30:00.5 PM -05:00", "2024-02-29", "0624",
			"1 yr -2 3:04:05.6", "P1DT.5S", `{{a,"b\""},{NULL,\ }}`, `["a",[1]]`, `{[1,"2")}`, `("a""",2024-01-02)`,
		} {
			f.Add(text, uint8(kind), uint8(kind))
		}
	}
	settings := []valueOptions{
		{}, {Decimal: pgvalue.DecimalComma, DateOrder: pgvalue.DayFirst, CenturyStart: 1950, TimeZone: "America/Chicago"},
		{Overpunch: true, ImpliedDecimals: 2, DateFormat: "MMYY", CenturyStart: 1950},
	}
	f.Fuzz(func(t *testing.T, text string, kind, setting uint8) {
		postgresType := fuzzedTypes[int(kind)%len(fuzzedTypes)]
		parser, err := pgvalue.NewParser(postgresType, settings[int(setting)%len(settings)])
		must(t, err)
		if out, isNull, err := parser.Append([]byte{}, pgvalue.Field{Text: []byte(text)}); err == nil && !isNull && len(out) < 1000 {
			equal(t, parsed(t, postgresType, valueOptions{}, pgvalue.Field{Text: out, Kind: pgvalue.Native}), string(out))
		}
	})
}
