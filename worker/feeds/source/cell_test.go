package source

import (
	"testing"
	"time"
)

// These are the values that the SQL Server and Oracle drivers give, with no server to give them.
func TestCellsSpellValuesAsPostgresReadsThem(t *testing.T) {
	zone := time.FixedZone("", -5*3600)
	midnight, later := time.Date(2024, 1, 2, 0, 0, 0, 0, zone), time.Date(2024, 1, 2, 3, 4, 5, 600_000_000, zone)
	for _, test := range []struct {
		typeName string
		value    any
		want     string
	}{
		{"DATE", midnight, "2024-01-02"},
		{"DATE", later, "2024-01-02 03:04:05.6"},
		{"DATETIME2", later, "2024-01-02 03:04:05.6"},
		{"DATETIMEOFFSET", later, "2024-01-02 03:04:05.6-05:00"},
		{"TimeStampTZ_DTY", later, "2024-01-02 03:04:05.6-05:00"},
		{"TIME", later, "03:04:05.6"},
		{"REAL", float64(float32(0.1)), "0.1"},
		{"BIT", true, "true"},
		{"MONEY", []byte("12.3400"), "12.3400"},
		{"NUMBER", "12345678901234567890.5", "12345678901234567890.5"},
		{"VARBINARY", []byte{0, 255}, `\x00ff`},
		{"UNIQUEIDENTIFIER", []byte{4, 3, 2, 1, 6, 5, 8, 7, 9, 10, 11, 12, 13, 14, 15, 16}, "01020304-0506-0708-090A-0B0C0D0E0F10"},
		{"NVARCHAR", "", ""},
		{"NVARCHAR", "OH  ", "OH  "},
		{"CHAR", "OH  ", "OH"},
		{"NCHAR", "    ", ""},
		{"IntervalDS_DTY", "-01 02:03:04.000000", "-01 -02:03:04.000000"},
		{"IntervalDS_DTY", "+01 02:03:04.000000", "+01 02:03:04.000000"},
		{"SQL_VARIANT", []byte("-1.50"), "-1.50"},
	} {
		c := newCell(test.typeName)
		if err := c.Scan(test.value); err != nil || c.field.Text == nil || c.field.Unusable() || string(c.field.Text) != test.want {
			t.Errorf("%s: got %q, %v; want %q", test.typeName, c.field.Text, err, test.want)
		}
	}
}

func TestOracleKeepsTheSpacesOfAVarchar(t *testing.T) {
	c := newOracleCell("NCHAR")
	if err := c.Scan("OH  "); err != nil || string(c.field.Text) != "OH  " {
		t.Errorf("got %q, %v", c.field.Text, err)
	}
}

func TestValuesWithoutTextAreNotPassedOffAsText(t *testing.T) {
	for typeName, value := range map[string]any{
		"HIERARCHYID": []byte{0x58}, "GEOGRAPHY": []byte{1, 2}, "SQL_VARIANT": []byte{0x58}, "OCIFileLocator": struct{}{},
	} {
		c := newCell(typeName)
		if err := c.Scan(value); err != nil || !c.field.Unusable() {
			t.Errorf("%s: got %+v, %v", typeName, c.field, err)
		}
	}
}
