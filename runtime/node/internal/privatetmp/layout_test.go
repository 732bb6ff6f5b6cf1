package privatetmp

import "testing"

func TestLocate(t *testing.T) {
	l := NewLayout("/scratch", "7", []string{"", "/", "/tmp/", "/tmp/work", "/home/alice"})
	for path, want := range map[string]string{
		"/tmp/in":          "/scratch/7.tmp/tmp/in",
		"/tmp/":            "/scratch/7.tmp/tmp/",
		"/tmp/worker/*":    "/scratch/7.tmp/tmp/worker/*",
		"/tmp/work/../out": "/scratch/7.tmp/tmp/out",
		"/dev/shm/in":      "/dev/shm/7.shm/shm/in",
		"/tmp/work/in":     "/tmp/work/in",
		"/tmpfiles/in":     "/tmpfiles/in",
		"/home/alice/in":   "/home/alice/in",
	} {
		got, folder := l.Locate(path)
		if got != want || (folder == nil) != (path == want) {
			t.Errorf("%s is at %s in %v, want %s", path, got, folder, want)
		}
	}
}
