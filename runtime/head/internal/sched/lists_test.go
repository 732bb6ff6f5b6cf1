package sched

import "testing"

func TestWhoMayChargeAnAccount(t *testing.T) {
	for config, want := range map[string]bool{
		`'accounts': {'x': {}}`:                                                  true,
		`'accounts': {'x': {'users': []}}`:                                       false,
		`'accounts': {'x': {'groups': []}}`:                                      false,
		`'accounts': {'x': {'users': [], 'groups': ['users']}}`:                  true,
		`'accounts': {'x': {'users': []}, '*': {'users': ['alice']}}`:            false,
		`'accounts': {'*': {'users': []}}`:                                       false,
		`'accounts': {'x': {'users': ['alice']}, '*': {'users': []}}`:            true,
		`'accounts': {'x': {'users': []}}, 'users': {'alice': {'account': 'x'}}`: true,
	} {
		if err := newRig(t, config).policy.checkAccount("x", applicant{user: "alice", group: "users"}); (err == nil) != want {
			t.Errorf("%s: %v, want admitted to be %v", config, err, want)
		}
	}
}

func TestAnEmptyListAllowsNothing(t *testing.T) {
	for _, c := range []struct {
		config, job string
		runs        bool
	}{
		{`'users': {'*': {'allowQOS': ['hi']}, 'alice': {}}`, "qos=hi", true},
		{`'users': {'*': {'allowQOS': ['hi']}, 'alice': {'allowQOS': []}}`, "qos=hi", false},
		{`'users': {'*': {'allowQOS': ['hi']}}, 'queues': {'batch': {'onlyQOS': []}}`, "qos=hi", false},
		{`'queues': {'batch': {'onlyQOS': []}}`, "", true},
		{`'users': {'alice': {'partitions': []}}`, "", false},
		{`'users': {'*': {'partitions': ['DEFAULT']}, 'alice': {'partitions': []}}`, "", false},
		{`'users': {'alice': {'partitions': []}}, 'queues': {'batch': {'partitions': ['DEFAULT']}}`, "", true},
		{`'queues': {'batch': {'hosts': []}}`, "", false},
		{`'reservations': {'r': {}}`, "", false},
		{`'reservations': {'r': {'users': []}}`, "", false},
		{`'reservations': {'r': {'hosts': []}}`, "", true},
		{`'reservations': {'r': {'days': []}}`, "", true},
	} {
		r := newRig(t, oneSlot+`, 'qos': {'hi': {}},`+c.config)
		if err := r.Impossible(r.now, r.job(c.job).Request); (err == nil) != c.runs {
			t.Errorf("%s: job %q: %v, want it to run to be %v", c.config, c.job, err, c.runs)
		}
	}
}
