package web

import (
	"testing"
	"time"
)

func TestTheFairsharePageFollowsTheTree(t *testing.T) {
	c := newCluster(t, time.Now(), `{"nodes": {"n1": {"np": 4}}, "accounts": {
		"arts": {}, "science": {"shares": 3}, "chem": {"parent": "science", "shares": 2}, "bio": {"parent": "science"}}}`)
	c.get("/fairshare").says("arts 0.0% 25%", "science 0.0% 75%", "bio 0.0% of science 33.33%", "chem 0.0% of science 66.67%")
}
