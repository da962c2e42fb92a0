package mapping

import (
	"bytes"
	"cmp"

	"github.com/shopspring/decimal"

	"github.com/datacall/datacall/sqlexec/tabular"
)

// Totals count records, and add up the control amount, by what became of them.
type Totals struct {
	Sums
	// Named follow [Control.Totals].
	Named []NamedSums
	// Skipped counts headers, trailers and totals rows, which are in none of the others.
	Skipped int64
	// Stated is what the file's trailers say, or nil if it has none that can be read.
	Stated *Total
}

// Sums add up one amount, by what became of the records.
type Sums struct {
	// Refused are those of Accepted that the write then rejected.
	Accepted, Refused, Rejected, Filtered Total
}

// Read is the sum over all records.
func (s *Sums) Read() decimal.Decimal {
	return decimal.Sum(s.Accepted.Amount(), s.Rejected.Amount(), s.Filtered.Amount())
}

// Decimals is how many it takes to spell each of the sums.
func (s *Sums) Decimals() int32 { return max(0, -s.Read().Exponent(), -s.Refused.Amount().Exponent()) }

// Total is a count and an exact sum.
type Total struct {
	Records int64
	// Blank counts the records that had no amount, or none that could be read.
	Blank int64
	// recent holds, by number of decimals, what has yet to be added to sum.
	recent [smallDigits + 1]int64
	sum    decimal.Decimal
}

// smallDigits leaves room in an int64 for a thousand such amounts.
const smallDigits = 15

// add takes a number as the value parser spells it.
func (t *Total) add(amount []byte) {
	t.Records++
	if amount == nil {
		t.Blank++
		return
	}
	if len(amount) > smallDigits || bytes.IndexByte(amount, 'e') >= 0 {
		t.sum = t.sum.Add(decimal.RequireFromString(string(amount)))
		return
	}
	var units int64
	decimals := 0
	for i, c := range amount {
		if c == '.' {
			decimals = len(amount) - 1 - i
		} else if c != '-' {
			units = units*10 + int64(c-'0')
		}
	}
	if amount[0] == '-' {
		units = -units
	}
	t.recent[decimals] += units
	if t.recent[decimals] > 1e18 || t.recent[decimals] < -1e18 {
		t.sum, t.recent = t.Amount(), [smallDigits + 1]int64{}
	}
}

// Amount is the sum.
func (t *Total) Amount() decimal.Decimal {
	sum := t.sum
	for decimals, units := range t.recent {
		if units != 0 {
			sum = sum.Add(decimal.New(units, int32(-decimals)))
		}
	}
	return sum
}

// trailer is a [Trailer], compiled. Either variable may be nil.
type trailer struct {
	recordType    string
	count, amount *variable
}

func (c *compiler) compileControl() (err error) {
	if name := c.Control.Amount; name != "" {
		c.amount, err = c.find(c.record, name)
		if err != nil {
			return err
		} else if c.amount == nil || !c.amount.isNumber() {
			return wrong("control.amount must name a field or column with a numeric type, and %q is none", name)
		}
		c.amount.wanted = true
	}
	stated := c.Control.Trailer
	if stated == nil {
		return nil
	}
	statesNothing := stated.Count == "" && stated.Amount == "" && len(stated.Totals) == 0
	if stated.Type == "" || statesNothing || stated.Amount != "" && c.amount == nil {
		return wrong("control.trailer needs a type, and a count or an amount or totals; an amount also needs control.amount")
	}
	c.trailer = &trailer{recordType: stated.Type}
	s := newScope(nil, nil, nil)
	if stated.Count != "" {
		c.trailer.count, err = c.define(s, stated.Count, Field{Type: "bigint", Required: true}, false)
	}
	if stated.Amount != "" && err == nil {
		c.trailer.amount, err = c.define(s, stated.Amount,
			Field{Type: "numeric", Required: true, ValueOptions: c.Fields[c.Control.Amount].ValueOptions}, false)
	}
	return err
}

func (p *Program) amountOf(r *record) []byte {
	if p.amount == nil {
		return nil
	}
	return r.values[p.amount.index]
}

// skip counts a record that is not data, and adds up what a trailer states.
func (p *Program) skip(r *record, source *tabular.Record) {
	p.Totals.Skipped++
	if p.trailer == nil || source.Type != p.trailer.recordType {
		return
	}
	r.restart(source)
	read := func(v *variable) decimal.Decimal {
		if v == nil {
			return decimal.Zero
		}
		v.take(r, v.gather(r, source))
		number, _ := decimal.NewFromString(string(r.values[v.index])) // A fault is in r.
		return number
	}
	count, amount := read(p.trailer.count), read(p.trailer.amount)
	named := make([]decimal.Decimal, len(p.named))
	for i, total := range p.named {
		named[i] = read(total.stated)
	}
	if r.faulty {
		return
	}
	for i, total := range p.named {
		if sums := &p.Totals.Named[i]; total.stated != nil {
			sums.Stated = new(named[i].Add(*cmp.Or(sums.Stated, &decimal.Zero)))
		}
	}
	if p.Totals.Stated == nil {
		p.Totals.Stated = new(Total)
	}
	p.Totals.Stated.Records += count.IntPart()
	p.Totals.Stated.sum = p.Totals.Stated.sum.Add(amount)
}
