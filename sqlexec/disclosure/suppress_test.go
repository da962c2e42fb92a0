package disclosure

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/datacall/datacall/messages"
	"github.com/datacall/datacall/sqlexec/session"
)

// claim is one subject's only record.
type claim struct {
	bucket     int
	zip, peril string
	paid, owed int
}

// book is a [Prober] for a report of claims, in which each set has a row for each group of each of its groupings.
type book struct {
	claims []claim
	sets   [][]grouping
	// total is the label of a key that a row is not broken down by.
	total []byte
}

type grouping struct{ byZIP, byPeril bool }

func (*book) Kinds() int { return 1 }

func (*book) ByRecord() []string { return nil }

func (*book) Occupied(_, of int) (all []int, err error) {
	for bucket := range of {
		all = append(all, bucket)
	}
	return all, nil
}

func (b *book) Probe(part Part, sink session.Sink) error {
	b.report(sink, func(c claim) bool { return slices.Contains(part.Buckets, c.bucket%part.Of) })
	return nil
}

var claimColumns = []messages.Column{
	{Name: "zip", Type: "text"}, {Name: "peril", Type: "text"},
	{Name: "paid", Type: "bigint"}, {Name: "owed", Type: "bigint"}, {Name: "incurred", Type: "bigint"},
}

// report returns the claims behind each row of each set, by their places.
func (b *book) report(sink session.Sink, takes func(claim) bool) (behind [][][]int) {
	for _, groupings := range b.sets {
		_ = sink.BeginSet(claimColumns) // No sink here fails.
		var rows [][]int
		for _, by := range groupings {
			rows = append(rows, b.group(sink, by, takes)...)
		}
		behind = append(behind, rows)
	}
	return behind
}

func (b *book) group(sink session.Sink, by grouping, takes func(claim) bool) (rows [][]int) {
	places := map[string]int{}
	for i, c := range b.claims {
		id := fmt.Sprint(b.keys(by, c))
		if _, found := places[id]; !found && takes(c) {
			places[id] = len(rows)
			rows = append(rows, nil)
		}
		if takes(c) {
			rows[places[id]] = append(rows[places[id]], i)
		}
	}
	for _, members := range rows {
		var paid, owed int
		for _, i := range members {
			paid += b.claims[i].paid
			owed += b.claims[i].owed
		}
		_ = sink.Row(append(b.keys(by, b.claims[members[0]]), fmt.Append(nil, paid), fmt.Append(nil, owed), fmt.Append(nil, paid+owed)))
	}
	return rows
}

func (b *book) keys(by grouping, c claim) [][]byte {
	keys := [][]byte{b.total, b.total}
	if by.byZIP {
		keys[0] = []byte(c.zip)
	}
	if by.byPeril {
		keys[1] = []byte(c.peril)
	}
	return keys
}

func newBook(random *rand.Rand) *book {
	b := new(book)
	for zip := range 5 {
		for peril := range 4 {
			for range []int{0, 2, 14, 20, 25, 30, 30}[random.IntN(7)] {
				c := claim{
					bucket: random.IntN(Fine),
					zip:    fmt.Sprint("z", zip),
					peril:  fmt.Sprint("p", peril),
					paid:   1000 + random.IntN(9000),
				}
				if random.IntN(2) == 0 {
					c.owed = 1000 + random.IntN(9000)
				}
				b.claims = append(b.claims, c)
			}
		}
	}
	return b
}

// terms writes a figure as a sum of the claims' amounts: first all that are paid, then all that are owed.
func (b *book) terms(members []int, column int) []float64 {
	terms := make([]float64, 2*len(b.claims))
	for _, i := range members {
		if column != 3 {
			terms[i] = 1
		}
		if column != 2 && b.claims[i].owed != 0 {
			terms[len(b.claims)+i] = 1
		}
	}
	return terms
}

// span holds all that can be worked out from some figures by adding and subtracting them.
type span [][]float64

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

// rest is the part of a figure that cannot be worked out, or nil.
func (s span) rest(terms []float64) []float64 {
	for _, known := range s {
		share := dot(terms, known) / dot(known, known)
		for i := range terms {
			terms[i] -= share * known[i]
		}
	}
	if math.Sqrt(dot(terms, terms)) < 1e-6 {
		return nil
	}
	return terms
}

func (s *span) add(terms []float64) {
	if rest := s.rest(terms); rest != nil {
		*s = append(*s, rest)
	}
}

var seeds = flag.Uint64("seeds", 4, "how many books to suppress in each shape")

func TestTheTotalsOfOneZIPStayWhole(t *testing.T) {
	b := &book{sets: [][]grouping{{{true, true}, {byZIP: true}, {}}}}
	for i := range 63 {
		b.claims = append(b.claims, claim{bucket: i, zip: "z", peril: fmt.Sprint("p", i/20), paid: 1000 + i})
	}
	result := checkSuppression(t, "one ZIP", b)
	if rows := result.sets[0]; rows.figure(rows.count-1, 0).blanked || rows.figure(rows.count-2, 0).blanked || !rows.figure(3, 0).blanked {
		t.Errorf("wrong blanks: %v", result.Report().Cells)
	}
}

func TestNoBlankedFigureCanBeRecovered(t *testing.T) {
	cells := grouping{true, true}
	byZIP := grouping{byZIP: true}
	byPeril := grouping{byPeril: true}
	all := grouping{}
	for name, shape := range map[string]book{
		"plain":            {sets: [][]grouping{{cells}}},
		"rollup":           {sets: [][]grouping{{cells, byZIP, all}}},
		"labelled rollup":  {sets: [][]grouping{{cells, byZIP, all}}, total: []byte("*")},
		"cube":             {sets: [][]grouping{{cells, byZIP, byPeril, all}}},
		"a total twice":    {sets: [][]grouping{{cells, byZIP, all}, {all}}},
		"totals elsewhere": {sets: [][]grouping{{byZIP}, {cells}, {byPeril}}},
	} {
		var blanked, figures int
		for seed := range *seeds {
			b := newBook(rand.New(rand.NewPCG(seed, 4)))
			b.sets, b.total = shape.sets, shape.total
			report := checkSuppression(t, fmt.Sprint(name, ", seed ", seed), b)
			blanked += report.Report().Blanked
			figures += report.Report().Figures
		}
		t.Logf("%s: %d of %d figures blanked", name, blanked, figures)
		if blanked == 0 || blanked*4 > figures*3 {
			t.Errorf("%s: %d of %d figures are blanked", name, blanked, figures)
		}
	}
}

func checkSuppression(t *testing.T, name string, b *book) *Result {
	var sent recording
	result := NewResult(DefaultRule, nil, &sent)
	behind := b.report(result, func(claim) bool { return true })
	if err := result.Measure(b); err != nil {
		t.Fatal(err)
	}
	lacking, err := result.Suppress()
	if err != nil {
		t.Fatal(err)
	}

	var known span
	var hidden [][]float64
	for number, set := range sent.sets {
		for column := 2; column < len(claimColumns); column++ {
			var blanks []int
			var shown int
			for row, members := range behind[number] {
				value := set.value(row, column)
				amount, _ := strconv.Atoi(string(value))
				shown += amount
				switch {
				case value == nil:
					blanks = append(blanks, members...)
					hidden = append(hidden, b.terms(members, column))
				case len(members) < DefaultRule.Subjects && amount != 0:
					t.Errorf("%s: a figure of %d subjects is shown", name, len(members))
				default:
					known.add(b.terms(members, column))
				}
			}
			if lacking == nil || !lacking[number].Remainder || set.value(set.count-1, column) == nil {
				continue
			}
			known.add(b.terms(blanks, column))
			remainder, _ := strconv.Atoi(string(set.value(set.count-1, column)))
			if want := b.sum(column); shown+remainder != want {
				t.Errorf("%s: a column adds up to %d, want %d", name, shown+remainder, want)
			}
		}
	}
	for _, terms := range hidden {
		if known.rest(terms) == nil {
			t.Errorf("%s: a blanked figure can be worked out", name)
			break
		}
	}
	return result
}

func (b *book) sum(column int) (sum int) {
	for _, c := range b.claims {
		sum += []int{2: c.paid, 3: c.owed, 4: c.paid + c.owed}[column]
	}
	return sum
}
