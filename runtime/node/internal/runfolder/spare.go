package runfolder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// draftPrefix starts the name of a folder that is no attempt's.
const draftPrefix = "draft-"

// reused is what a spare keeps. On ext4, making a file costs far more than rewriting it.
var reused = []string{recordFile, Script, NodeFile, PipeName(Script, Stdout), PipeName(Script, Stderr)}

// Retire makes the folder of a forgotten attempt a spare, for the claim of another by the
// same owner. With a new folder for each, an array task of test/bench/workload takes a fifth more processor time.
func (f Folder) Retire() (spare Folder, err error) {
	spare = Folder(filepath.Join(filepath.Dir(string(f)), draftPrefix+f.Name()))
	if err := os.Rename(string(f), string(spare)); err != nil {
		return f, err
	}
	entries, err := os.ReadDir(string(spare))
	for _, e := range entries {
		if !slices.Contains(reused, e.Name()) || e.Name() == Script && hasOtherName(e) {
			err = errors.Join(err, os.RemoveAll(spare.File(e.Name())))
		}
	}
	return spare, err
}

// hasOtherName is true of a script that its job has kept with ln, and that the next must not overwrite.
func hasOtherName(e fs.DirEntry) bool {
	info, err := e.Info()
	return err != nil || info.Sys().(*syscall.Stat_t).Nlink > 1
}

// Write gives a file of the folder its content and mode. It never empties a spare's
// file first, which would make ext4 write the new content to the disk at once.
func (f Folder) Write(name string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(f.File(name), os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, mode)
	if err != nil && os.Remove(f.File(name)) == nil { // the owner of a spare's script may have put it to some use
		file, err = os.OpenFile(f.File(name), os.O_WRONLY|os.O_CREATE, mode)
	}
	if err != nil {
		return err
	}
	return errors.Join(overwrite(file, content, mode), file.Close())
}

func overwrite(file *os.File, content []byte, mode fs.FileMode) error {
	was, err := file.Stat()
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if was.Size() > int64(len(content)) {
		err = errors.Join(err, file.Truncate(int64(len(content))))
	}
	if was.Mode() != mode {
		err = errors.Join(err, file.Chmod(mode))
	}
	return err
}
