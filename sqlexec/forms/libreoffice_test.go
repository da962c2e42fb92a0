//go:build libreoffice

package forms_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/datacall/datacall/sqlexec/forms"
)

// calculated opens workbooks in LibreOffice, and returns a reader of what their sheets show, by file and sheet.
func calculated(t *testing.T, workbooks map[string]string) func(name string) string {
	const everySheetAsCSV = "csv:Text - txt - csv (StarCalc):124,34,76,1,,0,false,true,true,false,false,-1"
	folder := t.TempDir()
	arguments := []string{"-env:UserInstallation=file://" + filepath.Join(folder, "profile"), "--headless", "--convert-to", everySheetAsCSV}
	for name, content := range workbooks {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
		arguments = append(arguments, name)
	}
	office := exec.CommandContext(t.Context(), "soffice", arguments...)
	office.Dir = folder
	output, err := office.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return func(name string) string {
		shown, err := os.ReadFile(filepath.Join(folder, name+".csv"))
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(shown)
	}
}

func TestLibreOfficeShowsTheRightTotals(t *testing.T) {
	shipped, err := forms.Load("../../deploy/forms/homeowners.yaml")
	must(t, err)
	market := resultOf(t, []string{
		"state text|zip_code text|policies_in_force bigint|coverage_amount numeric|written_premium numeric|earned_premium numeric|" +
			"house_years numeric|nonrenewals bigint|nonpayment_cancellations bigint|company_cancellations bigint|" +
			"paid_claims bigint|paid_loss numeric|incurred_loss numeric",
		"NJ|07001|2|500000|1200.50|1000.00|1.50|1|0|0|1|300.25|400.00",
		"MA|02035|1|250000|-200.25|600.00|0.50|0|1|0|1|99.75|400.00",
	}, []string{
		"state text|zip_code text|peril text|paid_claims bigint|paid_loss numeric|incurred_loss numeric",
		"MA|02035|=hail|1|99.75|400.00",
		"NJ|07001|fire|1|300.25|400.00",
	})

	market.Sets[0].Name, market.Sets[1].Name = "market", "perils"

	// LibreOffice trusts a stored result, so this one would show 999 if that were left in.
	const withStoredResult = `<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData><row r="1">` +
		`<c r="A1"><f>SUM(Data!B2:C5)</f><v>999</v></c></row></sheetData></worksheet>`
	parts := unzipped(t, string(bytesOf(t, zipBook(t))))
	parts["xl/worksheets/sheet2.xml"] = withStoredResult
	stale, err := forms.New("workbook: stale.xlsx\n"+byZIP+"}", zipped(t, parts))
	must(t, err)

	shown := calculated(t, map[string]string{
		"homeowners.xlsx": written(t, fill(t, shipped, market))["homeowners.xlsx"],
		"stale.xlsx":      written(t, fill(t, stale, resultOf(t, []string{zipRows, "02035|1.5|2"})))["stale.xlsx"],
		"unfilled.xlsx":   string(stale.Workbook),
	})
	contains(t, shown("homeowners-Cover"),
		"Calendar year|2024", "Losses valued|2025-12-31", "Written premium|$1,000.25", "Loss ratio|50.0%", "agrees by peril|Yes")
	contains(t, shown("homeowners-Data"),
		"|Total||$1,000.25|$400.00|$800.00|$1,600.00|2.00|3|$750,000|1|1|0|2\n",
		"|ND|58102|$0.00|", "|NJ|07001|$1,200.50|", "|TN|37601|$0.00|", "|MA|02035|-$200.25|")
	contains(t, shown("homeowners-Perils"), "|MA|02035|=hail|1|$99.75|")
	equal(t, shown("unfilled-Cover")+shown("stale-Cover"), "999\n3.5\n")
}
