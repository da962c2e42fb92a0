package feeds

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/robfig/cron/v3"
)

func (s Schedule) parseCron() (*cron.SpecSchedule, error) {
	const weekdayField = 4
	if strings.Contains(s.Cron, "TZ=") {
		return nil, errors.New("give the zone as time_zone")
	}
	fields := strings.Fields(s.Cron)
	if len(fields) > weekdayField {
		days := strings.Split(fields[weekdayField], ",")
		for i := range days {
			days[i] = withSundayFirst(days[i])
		}
		fields[weekdayField] = strings.Join(days, ",")
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	spec, isSpec := parsed.(*cron.SpecSchedule)
	if err == nil && !isSpec {
		err = errors.New("give an interval as every")
	}
	return spec, err
}

var (
	weekdayNames = []string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}
	untilSunday  = regexp.MustCompile(`^(\w+)-(7|sun)(?:/([1-7]))?$`)
)

// withSundayFirst spells out a day or a range that ends the week on Sunday, as cron allows. The library has only 0 for it.
func withSundayFirst(days string) string {
	const lastDay = 7
	if days == "7" {
		return "0"
	}
	parts := untilSunday.FindStringSubmatch(strings.ToLower(days))
	if parts == nil {
		return days
	}
	first, err := strconv.Atoi(parts[1])
	if err != nil {
		first = slices.Index(weekdayNames, parts[1])
	}
	if first < 0 || first > lastDay || first == 0 && parts[2] == "sun" {
		return days
	}
	step, _ := strconv.Atoi(parts[3]) // There may be none.
	var listed []string
	for day := first; day <= lastDay; day += max(step, 1) {
		listed = append(listed, strconv.Itoa(day%lastDay))
	}
	return strings.Join(listed, ",")
}
