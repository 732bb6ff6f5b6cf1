package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Ulimits is the kernel's limits on each process of a job, under the names of limits.conf.
type Ulimits struct {
	AS         *Ulimit `json:"as,omitempty"`
	Core       *Ulimit `json:"core,omitempty"`
	CPU        *Ulimit `json:"cpu,omitempty"`
	Data       *Ulimit `json:"data,omitempty"`
	FSize      *Ulimit `json:"fsize,omitempty"`
	Locks      *Ulimit `json:"locks,omitempty"`
	MemLock    *Ulimit `json:"memlock,omitempty"`
	MsgQueue   *Ulimit `json:"msgqueue,omitempty"`
	NoFile     *Ulimit `json:"nofile,omitempty"`
	NProc      *Ulimit `json:"nproc,omitempty"`
	RTPrio     *Ulimit `json:"rtprio,omitempty"`
	SigPending *Ulimit `json:"sigpending,omitempty"`
	Stack      *Ulimit `json:"stack,omitempty"`
}

// Ulimit is a limit as the site wrote it: one value for the soft and the hard limit, or "SOFT:HARD".
type Ulimit string

// UnmarshalJSON accepts a number as well as a string.
func (u *Ulimit) UnmarshalJSON(data []byte) error {
	if strings.HasPrefix(string(data), `"`) {
		return json.Unmarshal(data, (*string)(u))
	}
	*u = Ulimit(data)
	return nil
}

// Unlimited is the value of a ProcessLimit that does not bind.
const Unlimited uint64 = math.MaxUint64

// ProcessLimit is one of Ulimits in the kernel's units.
type ProcessLimit struct {
	Name       string
	Soft, Hard uint64
}

type ulimitField struct {
	name   string
	value  *Ulimit
	isSize bool
	// least is what a login shell needs in order to start.
	least uint64
}

func (u Ulimits) fields() []ulimitField {
	return []ulimitField{
		{"as", u.AS, true, 16 << 20},
		{"core", u.Core, true, 0},
		{"cpu", u.CPU, false, 1},
		{"data", u.Data, true, 4 << 20},
		{"fsize", u.FSize, true, 0},
		{"locks", u.Locks, false, 0},
		{"memlock", u.MemLock, true, 0},
		{"msgqueue", u.MsgQueue, true, 0},
		{"nofile", u.NoFile, false, 16},
		{"nproc", u.NProc, false, 2},
		{"rtprio", u.RTPrio, false, 0},
		{"sigpending", u.SigPending, false, 0},
		{"stack", u.Stack, true, 256 << 10},
	}
}

// List gives the limits that are set, of a configuration that has passed its checks.
func (u Ulimits) List() (limits []ProcessLimit) {
	for _, f := range u.fields() {
		if f.value == nil {
			continue
		}
		if limit, err := f.parse(); err == nil {
			limits = append(limits, limit)
		}
	}
	return limits
}

func (u Ulimits) check(at place) {
	for _, f := range u.fields() {
		if f.value == nil {
			continue
		}
		if _, err := f.parse(); err != nil {
			at.at(f.name).errorf("%v", err)
		}
	}
}

func (f ulimitField) parse() (ProcessLimit, error) {
	softText, hardText, both := strings.Cut(string(*f.value), ":")
	if !both {
		hardText = softText
	}
	soft, err := f.parseValue(softText)
	if err != nil {
		return ProcessLimit{}, err
	}
	hard, err := f.parseValue(hardText)
	if err != nil {
		return ProcessLimit{}, err
	}
	if soft > hard {
		return ProcessLimit{}, errors.New("the soft limit is above the hard one")
	}
	return ProcessLimit{Name: f.name, Soft: soft, Hard: hard}, nil
}

func (f ulimitField) parseValue(text string) (uint64, error) {
	if text == "unlimited" || text == "infinity" {
		return Unlimited, nil
	}
	if !f.isSize {
		count, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return 0, fmt.Errorf(`%.40q is neither "unlimited" nor a whole number up to %d`, text, uint32(math.MaxUint32))
		}
		if count < f.least {
			return 0, fmt.Errorf("no job could run with %s below %d", f.name, f.least)
		}
		return count, nil
	}
	size, err := resource.ParseSize(text)
	if err != nil {
		return 0, fmt.Errorf(`%w, or "unlimited"`, err)
	}
	bytes := uint64(size.Bytes())
	if bytes < f.least {
		return 0, fmt.Errorf("no job could run with %s below %s; a number without a unit is bytes", f.name, resource.Bytes(int64(f.least)))
	}
	return bytes, nil
}
