package compare

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/resultfile"
	"github.com/datacall/datacall/worker/model"
)

// resultOf reads sets apart at ";", rows at " " and values at ",". A set's first row has its columns, as name:type,
// with a star before a key. The value ~ is null.
func resultOf(t *testing.T, text string) *messages.Result {
	t.Helper()
	file := resultfile.New(nil)
	t.Cleanup(file.Close)
	var keys [][]string
	for set := range strings.SplitSeq(text, ";") {
		rows := strings.Fields(set)
		var columns []messages.Column
		keys = append(keys, nil)
		for heading := range strings.SplitSeq(rows[0], ",") {
			name, kind, _ := strings.Cut(strings.TrimPrefix(heading, "*"), ":")
			columns = append(columns, messages.Column{Name: name, Type: strings.ReplaceAll(cmp.Or(kind, "numeric"), "_", " ")})
			if heading[0] == '*' {
				keys[len(keys)-1] = append(keys[len(keys)-1], name)
			}
		}
		must(t, file.BeginSet(columns))
		for _, row := range rows[1:] {
			values := bytes.Split([]byte(row), []byte(","))
			for i, value := range values {
				if string(value) == "~" {
					values[i] = nil
				}
			}
			must(t, file.Row(values))
		}
	}
	result, err := file.Result()
	must(t, err)
	for i := range keys {
		result.Sets[i].Keys = keys[i]
	}
	return result
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type recorder struct{ rows []string }

func (*recorder) BeginSet([]messages.Column) error { return nil }

func (r *recorder) Row(values [][]byte) error {
	r.rows = append(r.rows, string(bytes.Join(values, []byte(","))))
	return nil
}

func diffOf(t *testing.T, earlier, later *messages.Result) (*model.Diff, []string) {
	t.Helper()
	changes := new(recorder)
	diff, err := Results(t.Context(), earlier, later, Options{Sink: changes})
	must(t, err)
	return diff, changes.rows
}

func TestChangesAreListedLargestFirst(t *testing.T) {
	for _, c := range []struct{ name, earlier, later, want string }{
		{
			"by keys", "*k:text,loss,n:bigint a,1100000.00,3 b,50,1 c,7,1", "*k:text,loss,n:bigint d,60,~ c,7.0,1 a,5100000.00,2",
			"a,loss,changed,1100000.00,5100000.00,4000000.00,363.64 d,loss,came,,60,60, b,loss,went,50,,-50,-100.00 " +
				"a,n,changed,3,2,-1,-33.33 b,n,went,1,,-1,-100.00",
		},
		{"from zero, null and below zero", "*k,v 1,0 2,~ 3,-10", "*k,v 1,9 2,8 3,-5", "1,v,changed,0,9,9, 2,v,changed,,8,8, " +
			"3,v,changed,-10,-5,5,50.00"},
		{"null and empty keys", "*k:text,v ~,1 ,2", "*k:text,v ,2 ~,3", ",v,changed,1,3,2,200.00"},
		{"keys written another way", "*k,v 1.0,5", "*k,v 1.00,6", "1.00,v,changed,5,6,1,20.00"},
		{"no number", "*k,v 1,NaN 2,1", "*k,v 1,4 2,3", "1,v,changed,NaN,4,, 2,v,changed,1,3,2,200.00"},
		{"text", "*k,name:text 1,a", "*k,name:text 1,b", "1,name,changed,a,b,,"},
		{"guessed keys", "year:integer,s:text,n:integer 2024,ND,5", "year:integer,s:text,n:integer " +
			"2024,ND,6", "2024,ND,n,changed,5,6,1,20.00"},
		{"one figure", "n:integer 5", "n:integer 6", "n,changed,5,6,1,20.00"},
		{"only keys", "s:text a b", "s:text b c", "a,,went,,,, c,,came,,,,"},
		{"a repeated key with one change", "*k,v 1,5 1,5 1,7", "*k,v 1,5 1,8 1,5", "1,v,changed,7,8,1,14.29"},
		{"a repeated key with more", "*k,v 1,5 1,7", "*k,v 1,9", "1,v,came,,9,9, 1,v,went,7,,-7,-100.00 1,v,went,5,,-5,-100.00"},
		{"other columns", "*k,old,v 1,9,5", "v,*k,new 6,1,9", "1,v,changed,5,6,1,20.00"},
		{"another set", "*k,v 1,5", "*k,v 1,5;*j,w 2,3", "2,w,came,,3,3,"},
	} {
		diff, got := diffOf(t, resultOf(t, c.earlier), resultOf(t, c.later))
		if strings.Join(got, " ") != c.want || diff.Same {
			t.Errorf("%s: got %q, and same is %v", c.name, got, diff.Same)
		}
	}
}

func TestFiguresAreTheSameOnlyIfEachValueIs(t *testing.T) {
	result := func(sets string) *messages.Result {
		const heading = "code:text,sum,mean:double_precision "
		return resultOf(t, heading+strings.ReplaceAll(sets, ";", ";"+heading))
	}
	sent := result("1.0,100,0.3 b,0,~;c,5,~")
	digest, err := DigestOf(t.Context(), sent)
	must(t, err)
	for now, same := range map[string]bool{
		"b,0.00,~ 1.0,100.0,0.30000000000000004;c,5,~": true,
		"1,100,0.3 b,0,~;c,5,~":                        false,
		"1.0,10,0.3 b,0,~;c,5,~":                       false,
		"1.0,100,0.3 b,~,~;c,5,~":                      false,
		"1.0,100,0.31 b,0,~;c,5,~":                     false,
		"1.0,0,0.3 b,100,~;c,5,~":                      false,
		"1.0,100,0.3;b,0,~ c,5,~":                      false,
		"1.0,100,0.3 b,0,~;c,5,~ c,5,~ c,5,~":          false,
		"1.0,100,0.3 b,0,~":                            false,
	} {
		diff, _ := diffOf(t, sent, result(now))
		other, err := DigestOf(t.Context(), result(now))
		if diff.Same != same || (other == digest) != same || err != nil {
			t.Errorf("%s: same is %v by keys and %v by digest, with %v", now, diff.Same, other == digest, err)
		}
	}
}

func TestABlankedFigureIsNoFallToZero(t *testing.T) {
	earlier, later := resultOf(t, "*k:text,v a,900 b,5 ~,905"), resultOf(t, "*k:text,v a,~ b,5 ~,905 ~,900")
	later.Sets[0].Suppression = messages.Suppression{Figures: 1, Rows: 1, Columns: []string{"v"}, Remainder: true}
	diff, got := diffOf(t, earlier, later)
	if !slices.Equal(got, []string{"a,v,blanked,900,,,"}) || len(diff.Sets[0].Moved) > 0 {
		t.Fatalf("got %q and %+v", got, diff.Sets[0])
	}
}

func TestMovementsDoNotCancel(t *testing.T) {
	for later, want := range map[string]string{
		"*k,v,w 1,105,0 2,95,0":        "",
		"*k,v,w 1,150,0 2,50,0":        "v has moved by more than 10%",
		"*k,v,w 1,100,0 2,100,0 3,1,0": "",
		"*k,v,w 1,100,0":               "v has moved by more than 10%",
		"*k,v,w 1,100,1 2,100,0":       "w has moved by more than 10%",
		"*k,v 1,100 2,100":             "the columns of result set 1 are not the same",
	} {
		diff, _ := diffOf(t, resultOf(t, "*k,v,w 1,100,0 2,100,0"), resultOf(t, later))
		if got := MovedOver(diff, 10); got != want {
			t.Errorf("%s: got %q, want %q", later, got, want)
		}
	}
}

func TestTheChangesLeadFromOneResultToTheOther(t *testing.T) {
	must(t, flag.Set("rapid.seed", "1"))
	rows := rapid.SliceOfN(rapid.StringMatching(`[abc],[1-4]`), 0, 12)
	rapid.Check(t, func(r *rapid.T) {
		earlier, later := rows.Draw(r, "earlier"), rows.Draw(r, "later")
		diff, changes := diffOf(t, resultOf(t, "*k:text,v "+strings.Join(earlier, " ")), resultOf(t, "*k:text,v "+strings.Join(later, " ")))
		balance := map[string]int{}
		for _, row := range earlier {
			balance[row]++
		}
		for _, row := range later {
			balance[row]--
		}
		for _, change := range changes {
			values := strings.Split(change, ",")
			if values[3] != "" {
				balance[values[0]+","+values[3]]--
			}
			if values[4] != "" {
				balance[values[0]+","+values[4]]++
			}
		}
		maps.DeleteFunc(balance, func(_ string, count int) bool { return count == 0 })
		set := diff.Sets[0]
		counted := fmt.Sprint(set.Went+set.Changed+set.Unchanged, set.Came+set.Changed+set.Unchanged)
		if len(balance) > 0 || counted != fmt.Sprint(len(earlier), len(later)) {
			r.Fatalf("%q leave %v, with %+v", changes, balance, set)
		}
	})
}
