package resource

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// MaxGPUType bounds the length of a GPU type's name.
const MaxGPUType = 48

// gpuTypePrefix cannot begin the name of a site's resource.
const gpuTypePrefix = "gpu:"

// GPUsOfType is the name among Amounts of the GPUs of one type. They also count under GPUs.
func GPUsOfType(gpuType string) string { return gpuTypePrefix + gpuType }

// GPUTypeOf reverses GPUsOfType.
func GPUTypeOf(name string) (gpuType string, ok bool) { return strings.CutPrefix(name, gpuTypePrefix) }

// WithoutGPUs is the amounts of the site's own resources.
func (a Amounts) WithoutGPUs() Amounts {
	own := a.Without(GPUs)
	for amount := range a.All() {
		if _, isType := GPUTypeOf(amount.Name); isType {
			own = own.Without(amount.Name)
		}
	}
	return own
}

// CountGPUTypes is how many there are of each type. GPUs whose type is "" are left out.
func CountGPUTypes(types []string) Amounts {
	var all Amounts
	for _, gpuType := range types {
		if gpuType != "" {
			all = all.Plus(Of(GPUsOfType(gpuType), Count(1)))
		}
	}
	return all
}

// ParseGPUType reads a type such as "A100" or "1g.10gb". Letter case does not count.
func ParseGPUType(text string) (string, error) {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	gpuType := strings.ToLower(text)
	if len(text) > MaxGPUType || !strings.ContainsAny(gpuType, letters) || strings.Trim(gpuType, letters+"0123456789._-") != "" {
		return "", fmt.Errorf("%.40q is not a type of GPU, such as a100", text)
	}
	return gpuType, nil
}

// parseGPUs reads "2", "a100", "a100:2" or "2:a100". TORQUE's mode, as in "2:shared", is no type.
func parseGPUs(text string) (n int, gpuType string, err error) {
	first, second, both := strings.Cut(text, ":")
	both = both && !isGPUMode(second)
	if gpuType, err = ParseGPUType(first); err == nil {
		if !both {
			return 1, gpuType, nil
		}
		n, err = parsePositive("the number of GPUs", second)
		return n, gpuType, err
	}
	if !both {
		n, err = parseCount(first)
		return n, "", err
	}
	n, err = parsePositive("the number of GPUs", first)
	if err != nil {
		return 0, "", err
	}
	gpuType, err = ParseGPUType(second)
	return n, gpuType, err
}

// gpuRequest is the value of gpus=, which may also give the type.
type gpuRequest List

func (r *gpuRequest) set(text string) error {
	n, gpuType, err := parseGPUs(text)
	r.GPUs = n
	r.GPUType = cmp.Or(gpuType, r.GPUType)
	return err
}

func (r *gpuRequest) text() string { return (*count)(&r.GPUs).text() }

type gpuTypeName string

func (t *gpuTypeName) set(text string) error {
	gpuType, err := ParseGPUType(text)
	*t = gpuTypeName(gpuType)
	return err
}

func (t *gpuTypeName) text() string { return string(*t) }

// namesGPUType reports whether a key in a chunk is one of the spellings of the type.
func namesGPUType(key string) bool {
	return slices.Contains([]string{"gputype", "gpu_type", "gpu_model"}, key)
}

func (c *Chunk) setGPUs(text string) error {
	n, gpuType, err := parseGPUs(text)
	c.Named = c.Named.Without(GPUs).Plus(Of(GPUs, Count(n)))
	c.GPUType = cmp.Or(gpuType, c.GPUType)
	return err
}

// setGPUType asks for one GPU, unless the chunk says how many.
func (c *Chunk) setGPUType(text string) (err error) {
	c.GPUType, err = ParseGPUType(text)
	c.Named = c.Named.Over(Of(GPUs, Count(1)))
	return err
}

// chunkItems splits a chunk at its colons, except that of gpus=a100:2.
func chunkItems(text string) []string {
	var items []string
	afterGPUType := false
	for item := range strings.SplitSeq(text, ":") {
		if afterGPUType && item != "" && strings.Trim(item, "0123456789") == "" {
			items[len(items)-1] += ":" + item
			afterGPUType = false
			continue
		}
		items = append(items, item)
		key, value, _ := strings.Cut(item, "=")
		afterGPUType = (key == "gpus" || key == "ngpus") && strings.Trim(value, "0123456789") != ""
	}
	return items
}

// cutTypedGPUs takes an item such as "gpu:a100:2" out of a gres= list, and returns its "a100:2".
// Without a type, gpu may be a licence of the site's.
func cutTypedGPUs(gres string) (rest, gpus string) {
	for start := 0; start < len(gres); {
		end := len(gres)
		if length := strings.IndexAny(gres[start:], "%,+"); length >= 0 {
			end = start + length
		}
		asked, isGPUs := strings.CutPrefix(gres[start:end], gpuTypePrefix)
		first, _, _ := strings.Cut(asked, ":")
		if isGPUs && strings.Trim(first, "0123456789") != "" {
			return gres[:start] + gres[end:], asked
		}
		start = end + 1
	}
	return gres, ""
}

// withGPUsSpelledOut is the list with GPUs and GPUType saying all that it asks of GPUs outside its chunks.
func (l List) withGPUsSpelledOut() (List, error) {
	rest, gpus := cutTypedGPUs(l.Gres)
	if _, more := cutTypedGPUs(rest); more != "" {
		return l, fmt.Errorf("gres names GPUs twice: for two types ask for two chunks, as in select=1:ngpus=%.40s+1:ngpus=%.40s", gpus, more)
	}
	if gpus != "" {
		if err := (*gpuRequest)(&l).set(gpus); err != nil {
			return l, fmt.Errorf("gres: %w", err)
		}
	}
	if l.GPUs != 0 && l.TotalGPUs != 0 {
		if gpus == "" || l.GPUs != 1 {
			return l, errors.New("gpus is for each node and ngpus for the whole job: use one of them")
		}
		l.GPUs = 0 // gres gave only the type
	}
	if l.GPUType == "" {
		return l, nil
	}
	l.GPUType = strings.ToLower(l.GPUType)
	if l.GPUs == 0 && l.TotalGPUs == 0 {
		shape, _ := l.chunks() // the caller reports bad ones
		if shape.GPUs() == 0 {
			l.GPUs = 1
		}
	}
	return l, nil
}

// sharingGPUs deals the job's total to the pieces that name no GPUs of their own. The earlier ones get what is left over.
func (s Shape) sharingGPUs(all int) (Shape, error) {
	if all == 0 {
		return s, nil
	}
	left, pieces := all-s.GPUs(), 0
	for _, c := range s {
		if c.Named.Get(GPUs) == 0 {
			pieces += c.Count
		}
	}
	if left < 0 || left > 0 && pieces == 0 {
		return nil, fmt.Errorf("ngpus=%d is for the whole job, but its parts ask for %d", all, s.GPUs())
	}
	if left == 0 {
		return s, nil
	}
	each, over := left/pieces, left%pieces
	var dealt Shape
	deal := func(c Chunk, count, gpus int) {
		if count > 0 {
			c.Count = count
			c.Named = c.Named.Plus(Of(GPUs, Count(gpus)))
			dealt = append(dealt, c)
		}
	}
	for _, c := range s {
		if c.Named.Get(GPUs) > 0 {
			dealt = append(dealt, c)
			continue
		}
		larger := min(over, c.Count)
		over -= larger
		deal(c, larger, each+1)
		deal(c, c.Count-larger, each)
	}
	return dealt, nil
}
