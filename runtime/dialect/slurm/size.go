package slurm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Megabyte is the unit in which Slurm counts memory.
const Megabyte = 1 << 20

// ParseSize reads megabytes, or a whole number with K, M, G or T and perhaps B. It gives bytes, rounded up to megabytes.
func ParseSize(text string) (int64, error) {
	unit := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(text[:len(text)-len(unit)], 10, 64)
	var scale int64
	switch strings.ToUpper(unit) {
	case "K", "KB":
		scale = 1 << 10
	case "", "M", "MB":
		scale = Megabyte
	case "G", "GB":
		scale = 1 << 30
	case "T", "TB":
		scale = 1 << 40
	}
	if err != nil || scale == 0 || n > resource.MaxBytes/scale {
		return 0, fmt.Errorf("%.40q is not a whole size such as 500M or 4G", text)
	}
	return Megabytes(n*scale) * Megabyte, nil
}

// Megabytes rounds bytes up.
func Megabytes(bytes int64) int64 { return (bytes + Megabyte - 1) / Megabyte }

// FormatSize is bytes in the largest of M, G and T that gives a whole number, or else "0".
func FormatSize(bytes int64) string {
	n, units := Megabytes(bytes), "MGT"
	if n == 0 {
		return "0"
	}
	for n%1024 == 0 && len(units) > 1 {
		n /= 1024
		units = units[1:]
	}
	return strconv.FormatInt(n, 10) + units[:1]
}
