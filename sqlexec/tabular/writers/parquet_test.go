package writers_test

import (
	"bytes"
	"fmt"
	"io"
	"math/big"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/tabular"
	"github.com/datacall/datacall/sqlexec/tabular/writers"
)

func parquetOf(t *testing.T, result *messages.Result, about ...writers.Fact) *parquet.File {
	t.Helper()
	data := written(t, result, writers.ResultOptions{Format: tabular.Parquet, About: about})
	file, err := parquet.OpenFile(strings.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// storedValues gives the first column's values, with a wide decimal as its units.
func storedValues(file *parquet.File) (values []string) {
	reader := parquet.NewReader(file)
	defer reader.Close()
	for rows := make([]parquet.Row, 1); ; {
		if count, _ := reader.ReadRows(rows); count == 0 {
			return values
		}
		value := rows[0][0]
		if value.Kind() != parquet.FixedLenByteArray {
			values = append(values, value.String())
			continue
		}
		units := new(big.Int).SetBytes(value.ByteArray())
		if units.Bit(127) == 1 {
			units.Sub(units, new(big.Int).Lsh(big.NewInt(1), 128))
		}
		values = append(values, units.String())
	}
}

func TestParquetKeepsTypesAndValues(t *testing.T) {
	const nines = "999999999999999999999999999999999999"
	for _, c := range []struct{ kind, values, stored, want string }{
		{"text", "06102|", "STRING", "06102|"},
		{"integer", "-2147483648", "INT(32,true)", "-2147483648"},
		{"bigint", "9007199254740993", "INT(64,true)", "9007199254740993"},
		{"boolean", "t|f", "BOOLEAN", "true|false"},
		{"numeric(5,2)", "-0.05|999.99", "DECIMAL(5,2)", "-5|99999"},
		{"numeric(14,2)", "-123456789012.34", "DECIMAL(14,2)", "-12345678901234"},
		{"numeric", "1|-0.25|-" + nines + ".5", "DECIMAL(38,2)", "100|-25|-" + nines + "50"},
		{"numeric", "1|" + nines + ".125", "STRING", "1|" + nines + ".125"},
		{"numeric(5,2)", "1.00|NaN", "STRING", "1.00|NaN"},
		{"numeric(5,2)[]", "{1.00}", "STRING", "{1.00}"},
		{"date", "1969-12-31|2024-02-29", "DATE", "-1|19782"},
		{"date", "2024-02-29|infinity", "STRING", "2024-02-29|infinity"},
		{"timestamp with time zone", "1970-01-01 00:00:01.5+00|1970-01-01 01:00:00+01", "isAdjustedToUTC=true", "1500000|0"},
		{"timestamp(0) without time zone", "1970-01-01 00:01:00", "isAdjustedToUTC=false", "60000000"},
	} {
		set := testSet{columns: []messages.Column{{Name: "z", Type: c.kind}, {Name: "a", Type: "text"}}}
		for value := range strings.SplitSeq(c.values, "|") {
			set.rows = append(set.rows, []string{value, "x"})
		}
		file := parquetOf(t, resultOf(t, set))
		first := file.Schema().Fields()[0]
		if first.Name() != "z" || !strings.Contains(first.Type().String(), c.stored) {
			t.Errorf("%s %s is stored as %s %s", c.kind, c.values, first.Name(), first.Type())
		}
		equal(t, strings.Join(storedValues(file), "|"), c.want)
	}
}

func TestParquetFindsAScaleThatOnlyTheLastRowGroupHas(t *testing.T) {
	set := testSet{columns: columnsOf("amount numeric", "filler text")}
	filler := strings.Repeat("x", 500<<10)
	for i := range 40 {
		set.rows = append(set.rows, []string{fmt.Sprint(i), filler})
	}
	set.rows = append(set.rows, []string{"0.001", ""})
	file := parquetOf(t, resultOf(t, set))
	values := storedValues(file)
	equal(t, fmt.Sprint(len(file.RowGroups()), len(values), values[39:]), "2 41 [39000 1]")
}

func TestParquetHasTheManifestAndOneSet(t *testing.T) {
	result := resultOf(t, testSet{columns: columnsOf("n integer")})
	result.Excluded = 2
	manifest := &messages.Manifest{Org: "acme"}
	file := parquetOf(t, result, writers.ManifestFacts(manifest, "d")...)
	excluded, _ := file.Lookup("datacall.excluded")
	stored, _ := file.Lookup("datacall.manifest")
	if excluded != "2" || !bytes.Equal([]byte(stored), messages.Encode(manifest)) {
		t.Errorf("the metadata has %q and %q", excluded, stored)
	}
	err := writers.WriteResult(t.Context(), io.Discard, twoSets(t), writers.ResultOptions{Format: tabular.Parquet})
	if !strings.Contains(fmt.Sprint(err), "--set") {
		t.Errorf("two sets gave %v", err)
	}
}
