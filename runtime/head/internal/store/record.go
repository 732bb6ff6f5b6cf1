package store

import (
	"encoding/json"
	"fmt"
)

// version is the first byte of every value. JSON follows, unless the record is raw.
const version = '1'

// Put writes a record.
func Put[T any](key string, record T) Op {
	text, err := json.Marshal(record)
	if err != nil {
		panic(fmt.Sprintf("record %s cannot be encoded: %v", key, err)) // a fault of the type, not of the input
	}
	return PutRaw(key, text)
}

// PutRaw writes a record that has an encoding of its own.
func PutRaw(key string, record []byte) Op {
	return Op{Key: key, Value: append([]byte{version}, record...)}
}

// Delete removes a record.
func Delete(key string) Op { return Op{Key: key} }

// DeletePrefix removes the records whose keys begin with prefix.
func DeletePrefix(prefix string) Op { return Op{Key: prefix, End: End(prefix)} }

// End is the first key after all that begin with prefix.
func End(prefix string) string {
	return prefix[:len(prefix)-1] + string(prefix[len(prefix)-1]+1)
}

// Get reads a record.
func Get[T any](r Reader, key string) (record T, err error) {
	value, err := r.Get(key)
	if err != nil {
		return record, err
	}
	return decode[T](key, value)
}

// Each reads the records whose keys begin with prefix.
func Each[T any](r Reader, prefix string, visit func(key string, record T) error) error {
	return Between(r, prefix, End(prefix), visit)
}

// Between reads the records from from up to but without end.
func Between[T any](r Reader, from, end string, visit func(key string, record T) error) error {
	return r.Scan(from, end, func(key string, value []byte) error {
		record, err := decode[T](key, value)
		if err != nil {
			return err
		}
		return visit(key, record)
	})
}

func decode[T any](key string, value []byte) (T, error) {
	return DecodeRaw(key, value, func(text []byte) (record T, err error) {
		err = json.Unmarshal(text, &record)
		return record, err
	})
}

// DecodeRaw reads the value that PutRaw wrote.
func DecodeRaw[T any](key string, value []byte, parse func([]byte) (T, error)) (record T, err error) {
	if len(value) == 0 || value[0] != version {
		return record, fmt.Errorf("record %s has format %.1q, and this release reads %q: it is damaged, or a newer release wrote it", key, value, version)
	}
	if record, err = parse(value[1:]); err != nil {
		return record, fmt.Errorf("record %s is damaged: %w, in %.80q", key, err, value[1:])
	}
	return record, nil
}
