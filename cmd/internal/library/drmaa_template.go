package library

import (
	"context"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// template is a DRMAA job template, read.
type template struct {
	command, name, queue string
	args, env, mail      []string
	native               []string
	dir                  string
	input, output, error string // [HOST]:PATH
	hold, blockMail      bool
	join                 *bool
	start                time.Time
	walltime             resource.Duration
}

// attributeKind tells the library how to treat an attribute.
type attributeKind string

const (
	plainText attributeKind = "text"
	// checked is text that the library has checked as it is set.
	checked attributeKind = "checked"
	vector  attributeKind = "vector"
)

type templateAttribute struct {
	name string
	kind attributeKind
	// set is called once for each item of a vector.
	set func(t *template, value string) error
}

func templateAttributes() []templateAttribute {
	return []templateAttribute{
		{"drmaa_remote_command", plainText, func(t *template, v string) error { t.command = v; return nil }},
		{"drmaa_job_name", plainText, func(t *template, v string) error { t.name = v; return nil }},
		{"drmaa_job_category", plainText, func(t *template, v string) error { t.queue = v; return nil }},
		{"drmaa_wd", plainText, func(t *template, v string) error { t.dir = v; return nil }},
		{"drmaa_input_path", plainText, func(t *template, v string) error { t.input = v; return nil }},
		{"drmaa_output_path", plainText, func(t *template, v string) error { t.output = v; return nil }},
		{"drmaa_error_path", plainText, func(t *template, v string) error { t.error = v; return nil }},
		{"drmaa_native_specification", plainText, (*template).setNative},
		{"drmaa_js_state", checked, func(t *template, v string) (err error) {
			t.hold, err = either(v, "drmaa_hold", "drmaa_active")
			return err
		}},
		{"drmaa_block_email", checked, func(t *template, v string) (err error) {
			t.blockMail, err = either(v, "1", "0")
			return err
		}},
		{"drmaa_join_files", checked, func(t *template, v string) error {
			join, err := either(v, "y", "n")
			t.join = &join
			return err
		}},
		{"drmaa_start_time", checked, func(t *template, v string) (err error) {
			t.start, err = parseStartTime(v, time.Now())
			return err
		}},
		{"drmaa_wct_hlimit", checked, (*template).limit},
		{"drmaa_duration_hlimit", checked, (*template).limit},
		{"drmaa_v_argv", vector, func(t *template, v string) error { t.args = append(t.args, v); return nil }},
		{"drmaa_v_email", vector, func(t *template, v string) error { t.mail = append(t.mail, v); return nil }},
		{"drmaa_v_env", vector, func(t *template, v string) error {
			if name, _, assigned := strings.Cut(v, "="); !assigned || name == "" || strings.Contains(name, ",") {
				return invalidFormat.errorf("%.80q is not NAME=VALUE", v)
			}
			t.env = append(t.env, v)
			return nil
		}},
	}
}

func either(value, yes, no string) (bool, error) {
	if value != yes && value != no {
		return false, invalidValue.errorf("%.40q is neither %s nor %s", value, yes, no)
	}
	return value == yes, nil
}

// setNative parses the options by themselves, or a last one that lacks its value would take the next option for it.
func (t *template) setNative(text string) (err error) {
	t.native, err = shellquote.Split(text)
	if err != nil {
		return err
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings := request.DeclareSubmit(flags)
	if err := flags.Parse(request.PlainDashes(flags, t.native)); err != nil {
		return invalidValue.errorf("%v", err)
	}
	// With these the job would not be what the session waits for, or would not get the arguments.
	for _, other := range [][2]string{{"t", "drmaa_run_bulk_jobs"}, {"J", "drmaa_run_bulk_jobs"}, {"F", "drmaa_v_argv"}} {
		if _, given := request.Last(*settings, other[0]); given {
			return invalidValue.errorf("-%s cannot be given here: use %s", other[0], other[1])
		}
	}
	return nil
}

// limit sets the walltime to the lower of the two limits.
func (t *template) limit(text string) error {
	limit, err := resource.ParseDuration(text)
	if err != nil || limit <= 0 {
		// Python's drmaa turns a number into that many NUL bytes, which arrive as nothing.
		return invalidFormat.errorf(`%.40q is not [[h:]m:]s; from Python, give bytes such as b"1:30:00"`, text)
	}
	if t.walltime == 0 || limit < t.walltime {
		t.walltime = limit
	}
	return nil
}

// readTemplate takes a name and a value for each attribute, and for each item of a vector.
func readTemplate(words []string) (*template, error) {
	t := new(template)
	attributes := templateAttributes()
	for ; len(words) >= 2; words = words[2:] {
		name, value := words[0], words[1]
		i := slices.IndexFunc(attributes, func(a templateAttribute) bool { return a.name == name })
		if i < 0 {
			return nil, invalidArgument.errorf("there is no attribute %.80q", name)
		}
		if err := attributes[i].set(t, value); err != nil {
			code := drmaaCode(drmaaNumber(err))
			if code == denied {
				code = invalidFormat
			}
			return nil, code.errorf("%s: %v", name, err)
		}
	}
	return t, nil
}

// checkAttribute takes a name and a value.
func (*call) checkAttribute(_ context.Context, args []string) ([]string, error) {
	_, err := readTemplate(args)
	return nil, err
}

const startTime = `^(?:(?:(?:(\d\d)?(\d\d)/)?(\d\d?)/)?(\d\d?) +)?(\d\d?):(\d\d)(?::(\d\d))?(?: *([-+])(\d\d?):(\d\d))?$`

// parseStartTime reads [[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu], which is the time of qsub -a with a zone.
func parseStartTime(text string, now time.Time) (time.Time, error) {
	malformed := invalidFormat.errorf("%.60q is not a time of the form [[[[CC]YY/]MM/]DD] hh:mm[:ss] [{-|+}UU:uu]", text)
	match := regexp.MustCompile(startTime).FindStringSubmatch(strings.TrimSpace(text))
	if match == nil {
		return time.Time{}, malformed
	}
	digits := ""
	for _, field := range match[1:7] {
		if len(field) == 1 {
			digits += "0"
		}
		digits += field
	}
	if seconds := match[7]; seconds != "" {
		digits += "." + seconds
	}
	if sign := match[8]; sign != "" {
		hours, _ := strconv.Atoi(sign + match[9]) // the pattern has checked them
		minutes, _ := strconv.Atoi(sign + match[10])
		now = now.In(time.FixedZone("", hours*3600+minutes*60))
	}
	t, err := request.ParseTime(digits, now)
	if err != nil {
		return t, malformed
	}
	return t, nil
}
