package library

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// A message is its length in four bytes, most significant first, and then strings that each end in NUL.
// The limits are those of cmd/libs/helper.c.
const (
	maxRequest = 64 << 20
	maxAnswer  = 1 << 30
)

func readMessage(r io.Reader) ([]string, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxRequest {
		return nil, fmt.Errorf("the request is larger than %d MiB", maxRequest>>20)
	}
	body, err := io.ReadAll(io.LimitReader(r, int64(size)))
	if err != nil {
		return nil, err
	}
	text, whole := strings.CutSuffix(string(body), "\x00")
	if !whole || len(body) < int(size) {
		return nil, errors.New("the request is cut short")
	}
	return strings.Split(text, "\x00"), nil
}

func writeMessage(w io.Writer, words []string) error {
	message := make([]byte, 4)
	for _, word := range words {
		// A NUL in a user's text would shift every string after it.
		message = append(message, strings.ReplaceAll(word, "\x00", " ")...)
		message = append(message, 0)
	}
	if len(message) > maxAnswer {
		return fmt.Errorf("the answer is larger than %d MiB", maxAnswer>>20)
	}
	binary.BigEndian.PutUint32(message, uint32(len(message)-4))
	_, err := w.Write(message)
	return err
}
