package proc

import (
	"errors"
	"os"
	"slices"
	"syscall"
)

// The kernel's own files bypass os.File. That would double the system calls for each, and
// its poller would wait for ever after the kernel has answered EAGAIN.

// ReadFile is the content of one of the kernel's files, or nothing if it is gone.
func ReadFile(path string) []byte {
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) })
	if err != nil {
		return nil
	}
	defer syscall.Close(fd)
	var text []byte
	for {
		text = slices.Grow(text, 512)
		n, _ := uninterrupted(func() (int, error) { return syscall.Read(fd, text[len(text):cap(text)]) })
		if n <= 0 {
			return text
		}
		text = text[:len(text)+n]
	}
}

// WriteFile gives one of the kernel's files a value.
func WriteFile(path, value string) error {
	fd, err := uninterrupted(func() (int, error) { return syscall.Open(path, syscall.O_WRONLY|syscall.O_CLOEXEC, 0) })
	if err == nil {
		defer syscall.Close(fd)
		_, err = uninterrupted(func() (int, error) { return syscall.Write(fd, []byte(value)) })
	}
	if err != nil {
		return &os.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		n, err := call()
		if !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
}
