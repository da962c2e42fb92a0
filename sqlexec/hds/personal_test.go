package hds

import (
	"strings"
	"testing"
)

func TestNamesThatLookPersonal(t *testing.T) {
	const personal = `name,InsuredName,insured,LNAME2,first_name,surname,agent_name,Policy #,policy_number,POLICYNO,` +
		`pol_num,policy,member_id,street,mailing_address,addr1,streetAddress,zip4,Email,phone_no,mobile,dob,` +
		`date_of_birth,ssn,tax_id,vin,latitude,notes,drivers_license`
	for column := range strings.SplitSeq(personal, ",") {
		if personalByName(column) == "" {
			t.Errorf("%s passes", column)
		}
	}
	const impersonal = `state,state_name,company_name,zip_code,city,policy_form,policy_count,policies,insured_value,driver_age,` +
		`mobile_home,claim_identifier,written_premium,agent_no,province,long_term,license_fee,effective_date,renamed`
	for column := range strings.SplitSeq(impersonal, ",") {
		if reason := personalByName(column); reason != "" {
			t.Errorf("%s looks like %s", column, reason)
		}
	}
}

func TestValuesThatLookPersonal(t *testing.T) {
	for values, want := range map[string]string{
		"12 Elm St;4B Oak Avenue, Fargo;unknown": "street addresses",
		"701-555-0100;(701) 555-0101":            "telephone numbers",
		"000-12-3456":                            "Social Security numbers",
		"a@b.example;retail;direct":              "",
		"58501;2024-01-15;12 months":             "",
	} {
		if got := personalByValues(strings.Split(values, ";")); got != want {
			t.Errorf("%s: got %q, want %q", values, got, want)
		}
	}
}
