package format

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
)

// Options are those that squeue and sinfo have alike.
type Options struct {
	Short, Long, Sort, Clusters string
	Wide, NoHeading             bool
	Every                       time.Duration
}

// Declare lists them.
func (o *Options) Declare() []getopt.Option {
	format := func(to *string) func(string) error {
		return func(text string) error {
			*to = text
			if text == "" {
				return errors.New("it is empty")
			}
			return nil
		}
	}
	return []getopt.Option{
		{Names: "format o", Value: "FORMAT", Help: "the columns, by letter: %[.][WIDTH]LETTER", Set: format(&o.Short)},
		{Names: "Format O", Value: "FIELDS", Help: "the columns, by name: NAME[:[.][WIDTH][SUFFIX]],...", Set: format(&o.Long)},
		getopt.Flag("long l", "more columns", &o.Wide),
		getopt.Flag("noheader h", "no line of headings", &o.NoHeading),
		getopt.Text("sort S", "KEYS", "letters of the format to sort by; - before one reverses it", &o.Sort),
		{Names: "iterate i", Value: "SECONDS", Help: "print again this often", Set: o.setEvery},
		getopt.Text("clusters M cluster", "NAME", "this cluster's name, or all", &o.Clusters),
		getopt.Implied("all a", ""), getopt.Implied("hide", ""), getopt.Implied("local", ""), getopt.Implied("federation", ""),
		getopt.Implied("verbose v", ""),
		getopt.Absent("json", "", "qstat and pbsnodes have --json"), getopt.Absent("yaml", "", "qstat and pbsnodes have --json"),
	}
}

func (o *Options) setEvery(text string) error {
	seconds, err := strconv.ParseUint(text, 10, 31)
	if err != nil || seconds == 0 {
		return fmt.Errorf("%.40q is not a number of seconds", text)
	}
	o.Every = time.Duration(seconds) * time.Second
	return nil
}

// Choose reads the format and the order that the options give, or else the usual ones.
// The variables PREFIX_FORMAT and PREFIX_FORMAT2 come between, unless prefix is empty.
func Choose[R any](o *Options, fields []Field[R], prefix, usualFormat, usualOrder string) (Format[R], Order[R], error) {
	short, long := o.Short, o.Long
	if short != "" && long != "" {
		return Format[R]{}, nil, errors.New("-O (--Format) is incompatible with -o (--format)")
	}
	if short == "" && long == "" && prefix != "" && !o.Wide {
		short = os.Getenv(prefix + "_FORMAT")
		long = os.Getenv(prefix + "_FORMAT2")
	}
	f, err := Parse(fields, cmp.Or(short, usualFormat))
	name := "format"
	if short == "" && long != "" {
		f, err = ParseLong(fields, long)
		name = "Format"
	}
	if err != nil {
		return f, nil, &getopt.ValueError{Name: name, Err: err}
	}
	order, err := ParseOrder(fields, cmp.Or(o.Sort, usualOrder))
	if err != nil {
		return f, nil, &getopt.ValueError{Name: "sort", Err: err}
	}
	return f, order, nil
}

// Print writes a table with what goes above it. cluster is empty unless --clusters was given.
func Print[R any](c *cli.Call, o *Options, cluster string, f Format[R], rows []R) {
	f.Fit(rows)
	if !o.NoHeading {
		if o.Wide || o.Every > 0 {
			fmt.Fprintln(c.Stdout, time.Now().Format(time.ANSIC))
		}
		if cluster != "" {
			fmt.Fprintln(c.Stdout, "CLUSTER:", cluster)
		}
		f.WriteHeading(c.Stdout)
	}
	for _, r := range rows {
		f.Write(c.Stdout, r)
	}
}

// Repeat prints once, or with --iterate until that fails.
func (o *Options) Repeat(ctx context.Context, c *cli.Call, once func() error) error {
	for {
		if err := once(); err != nil || o.Every == 0 {
			return err
		}
		fmt.Fprintln(c.Stdout)
		if err := c.Stdout.Flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(o.Every):
		}
	}
}
