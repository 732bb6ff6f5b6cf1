// Package records is the layout of the server's store: every key, and the records that are read
// on demand or by something other than the state machine.
package records

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// The store's keys. Numbers have a fixed width, so that they sort.
const (
	NextKey           = "next"         // the next job number
	JobPrefix         = "job/"         // unfinished jobs, which are loaded at start
	DonePrefix        = "done/"        // finished jobs, which are read on demand
	EndedPrefix       = "ended/"       // their ids, by the time they ended
	PayloadPrefix     = "payload/"     // scripts and environments
	HostPrefix        = "host/"        // marks and keys
	DrainingPrefix    = "draining/"    // queues that have left the configuration
	RequestPrefix     = "request/"     // recent changes, by idempotency key
	AccountingPrefix  = "accounting/"  // records on their way to the files
	AccountedPrefix   = "accounted/"   // the last of them that each server host has
	MailPrefix        = "mail/"        // letters that wait to be sent
	RestoredKey       = "restored"     // the last restore from a backup
	DepartedPrefix    = "departed/"    // the marks of hosts that have lately left the configuration
	DependPrefix      = "depend/"      // unmet dependencies, by list
	AncestryPrefix    = "ancestry/"    // the jobs that each job named at its submission
	PauseKey          = "pause"        // who stopped the scheduler
	UsagePrefix       = "usage/"       // what each user, group, account, queue and QOS has used
	MembersPrefix     = "members/"     // the groups of each user
	ReservationPrefix = "reservation/" // reservations that operators have made
	RebootKey         = "reboot"       // the latest rolling reboot
	PowerPrefix       = "power/"       // the last power settings, once they have left the configuration
	ChartPrefix       = "chart/"       // the history of utilisation
	ConfigKey         = "config"       // the ConfigHead, whose writing commits the records below
	RevisionPrefix    = "revision/"    // each revision's files and spec
	HistoryPrefix     = "history/"     // and its entry in the history
	OverridesPrefix   = "overrides/"   // the overrides, with the spec that they make
)

// JobKey is that of an unfinished job.
func JobKey(id job.ID) string { return JobPrefix + idKey(id) }

// DoneKey is that of a finished job.
func DoneKey(id job.ID) string { return DonePrefix + idKey(id) }

// EndedKey is that of a finished job's id.
func EndedKey(j *job.Job) string { return TimeKey(EndedPrefix, j.Ended) + idKey(j.ID) }

func idKey(id job.ID) string {
	key := fmt.Sprintf("%015x", id.Number())
	if index, ok := id.Index(); ok {
		return fmt.Sprintf("%s/%08x", key, index)
	}
	if id.IsArray() {
		return key + "/"
	}
	return key
}

// TimeKey begins the keys of one second.
func TimeKey(prefix string, t time.Time) string {
	return fmt.Sprintf("%s%010x/", prefix, max(0, t.Unix()))
}

// PayloadKey begins the keys of a job's script and environment, which an array shares with its elements.
func PayloadKey(id job.ID) string { return fmt.Sprintf("%s%015x/", PayloadPrefix, id.Number()) }

// AncestryKey is that of the jobs that a job named, which an array shares with its elements.
func AncestryKey(id job.ID) string { return fmt.Sprintf("%s%015x", AncestryPrefix, id.Number()) }

// AccountingKey is that of an epoch's nth entry.
func AccountingKey(epoch, n int64) string {
	return fmt.Sprintf("%s%08x/%015x", AccountingPrefix, epoch, n)
}

// ListKey begins the keys of a list's dependencies.
func ListKey(list job.DependList) string { return fmt.Sprintf("%s%015x/", DependPrefix, list) }

// DependKey is that of one dependency of a list.
func DependKey(list job.DependList, serial int64) string {
	return fmt.Sprintf("%s%015x", ListKey(list), serial)
}

// Numbered is the key, or begins the keys, of a revision.
func Numbered(prefix string, n int64) string { return fmt.Sprintf("%s%012x/", prefix, n) }

// OverlayKey is that of a revision's overrides after some edits.
func OverlayKey(b api.Base) string { return Numbered(Numbered(OverridesPrefix, b.Revision), b.Edits) }
