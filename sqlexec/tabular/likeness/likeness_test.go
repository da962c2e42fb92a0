package likeness

import "testing"

func TestOf(t *testing.T) {
	for _, c := range []struct {
		heading, column string
		want            float64
	}{
		{"Agent #", "agent_no", 1},
		{"WrittenPrem ($)", "written_premium", 1},
		{"DOB", "birth_date", 1},
		{"Paid loss", "incurred_loss", 0.5},
		{"In", "incurred", 0},
		{"", "", 0},
	} {
		if got := Of(Words(c.heading), Words(c.column)); got != c.want {
			t.Errorf("%q and %q: got %v, want %v", c.heading, c.column, got, c.want)
		}
	}
}
