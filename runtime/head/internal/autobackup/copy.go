package autobackup

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
	"unicode"
)

const (
	// leastPatience is the command's time limit where backups are more frequent than that.
	leastPatience = 10 * time.Minute
	// keptOutput is how many bytes are kept of the end of what it prints.
	keptOutput = 400
)

// copyIfDue gives the newest backup to the site's command, until that has succeeded once.
func (k *Keeper) copyIfDue(ctx context.Context, now time.Time) {
	if k.settings.Command == "" || k.NoCommand || k.postponed(k.copying.retry, now) {
		return
	}
	f, _ := k.openFolder(now) // taking a backup reports a folder that cannot be read
	newest, found := f.newest()
	if !found || f.lastCopied().Equal(newest.taken) {
		return
	}
	err := k.runCommand(ctx, f.path(newest.taken))
	if ctx.Err() != nil {
		return
	}
	if err == nil {
		err = f.markCopied(newest.taken)
	}
	k.copying = k.outcome(err, now)
	if err != nil {
		k.Log.Error().Err(err).Str("output", k.commandOutput).Msg("cannot copy the backup away")
	}
}

func (k *Keeper) runCommand(ctx context.Context, file string) error {
	file, err := filepath.Abs(file)
	if err != nil {
		return err
	}
	limit := max(leastPatience, k.settings.Every.Std())
	ctx, expire := context.WithTimeoutCause(ctx, limit, fmt.Errorf("it had not finished after %s", limit))
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() { cancel(k.awaitOtherCommand(ctx)) })

	var output tail
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", k.settings.Command, "backups.command", file)
	cmd.Stdout = &output
	cmd.Stderr = &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err = cmd.Run()
	k.commandOutput = output.line()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // it may leave something running, as ssh's ControlPersist does
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

// awaitOtherCommand lets an edit of the files end a command that hangs.
func (k *Keeper) awaitOtherCommand(ctx context.Context) error {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if now := k.Settings(); now.Command != k.settings.Command || !now.Enabled {
				return errors.New("it was ended, since the settings changed")
			}
		}
	}
}

// tail is the end of some output.
type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(0, len(*t)-keptOutput):]
	return len(data), nil
}

// line is the output as printable text.
func (t tail) line() string {
	unprintable := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(string(t), " "), unprintable), " ")
}
