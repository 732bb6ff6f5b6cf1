package state

import (
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// The store's keys. Numbers have a fixed width, so that they sort.
const (
	nextKey          = "next"        // the next job number
	jobPrefix        = "job/"        // unfinished jobs, which are loaded at start
	donePrefix       = "done/"       // finished jobs, which are read on demand
	endedPrefix      = "ended/"      // their ids, by the time they ended
	payloadPrefix    = "payload/"    // scripts and environments
	hostPrefix       = "host/"       // marks and keys
	drainingPrefix   = "draining/"   // queues that have left the configuration
	requestPrefix    = "request/"    // recent changes, by idempotency key
	accountingPrefix = "accounting/" // records on their way to the files
	accountedPrefix  = "accounted/"  // the last of them that each server host has
	mailPrefix       = "mail/"       // letters that wait to be sent
	restoredKey      = "restored"    // the last restore from a backup
)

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

func timeKey(prefix string, t time.Time) string {
	return fmt.Sprintf("%s%010x/", prefix, max(0, t.Unix()))
}

func payloadKey(id job.ID) string { return fmt.Sprintf("%s%015x/", payloadPrefix, id.Number()) }

func accountingKey(epoch, n int64) string {
	return fmt.Sprintf("%s%08x/%015x", accountingPrefix, epoch, n)
}
