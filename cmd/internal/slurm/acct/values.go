package acct

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// unitLetters are those of 1024 bytes and its powers.
const unitLetters = "KMGTP"

// units says how sizes are shown.
type units struct {
	// power is that of 1024 which --units asks for, or 0.
	power     int
	noConvert bool
}

func (u *units) set(text string) error {
	u.power = 1 + strings.Index(unitLetters, strings.ToUpper(text))
	if len(text) != 1 || u.power == 0 {
		return fmt.Errorf("%.40q is not one of the letters %s", text, unitLetters)
	}
	return nil
}

// size shows a count of the given power of 1024 bytes. Left to itself, Slurm goes up while that gives a whole or a half.
func (u units) size(count int64, power int) string {
	if count == 0 {
		return "0"
	}
	n := float64(count)
	if u.power != 0 {
		n *= math.Pow(1024, float64(power-u.power))
		power = u.power
	}
	for u.power == 0 && !u.noConvert && n >= 1024 && math.Mod(n, 512) == 0 && power < len(unitLetters) {
		n /= 1024
		power++
	}
	letter := unitLetters[max(0, power-1):power]
	if n == math.Trunc(n) {
		return fmt.Sprintf("%.0f%s", n, letter)
	}
	return fmt.Sprintf("%.2f%s", n, letter)
}

// requested is memory that was asked for or allocated, which Slurm counts in megabytes.
func (u units) requested(bytes int64) string { return u.size(slurm.Megabytes(bytes), 2) }

// measured is memory that was used, in whole kilobytes. No process takes none, so 0 means that it was not measured.
func (u units) measured(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return u.size(bytes>>10<<10, 0)
}

// tres is in alphabetical order. A step is not billed.
func (u units) tres(t show.TRES, ofStep bool) string {
	mem := t.Mem
	t.Mem = 0
	items := t.Items()
	if mem > 0 {
		items = append(items, "mem="+u.requested(mem))
	}
	if ofStep {
		items = slices.DeleteFunc(items, func(item string) bool { return item == "billing="+strconv.Itoa(t.CPUs) })
	}
	slices.Sort(items)
	return strings.Join(items, ",")
}

func wholeSeconds(d time.Duration) int64 { return int64(max(0, d) / time.Second) }

func duration(seconds int64) string { return slurm.FormatDuration(resource.Duration(seconds)) }

// minutes rounds up, since qsub's limits are in seconds.
func minutes(limit resource.Duration) int64 { return int64(limit+59) / 60 }

// cpuTime is MM:SS.mmm below an hour.
func cpuTime(d time.Duration) string {
	milliseconds := d.Milliseconds()
	if d >= time.Hour || milliseconds%1000 == 0 {
		return duration(wholeSeconds(d))
	}
	return fmt.Sprintf("%02d:%02d.%03d", milliseconds/60_000, milliseconds/1000%60, milliseconds%1000)
}
