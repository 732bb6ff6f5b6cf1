package sched

// heap has its first item on top. container/heap would allocate for each item.
type heap[T any] struct {
	items  []T
	before func(a, b *T) bool
}

// newHeap takes the items over.
func newHeap[T any](items []T, before func(a, b *T) bool) heap[T] {
	h := heap[T]{items, before}
	for i := len(items)/2 - 1; i >= 0; i-- {
		h.sink(i)
	}
	return h
}

func (h *heap[T]) empty() bool { return len(h.items) == 0 }

func (h *heap[T]) top() *T { return &h.items[0] }

// sink puts an item where it belongs, after a change that did not move it ahead of those above it.
func (h *heap[T]) sink(i int) {
	items := h.items
	for child := 2*i + 1; child < len(items); i, child = child, 2*child+1 {
		if child+1 < len(items) && h.before(&items[child+1], &items[child]) {
			child++
		}
		if !h.before(&items[child], &items[i]) {
			return
		}
		items[i], items[child] = items[child], items[i]
	}
}

func (h *heap[T]) push(item T) {
	h.items = append(h.items, item)
	items := h.items
	for i := len(items) - 1; i > 0 && h.before(&items[i], &items[(i-1)/2]); i = (i - 1) / 2 {
		items[i], items[(i-1)/2] = items[(i-1)/2], items[i]
	}
}

// pop removes the top.
func (h *heap[T]) pop() {
	last := len(h.items) - 1
	h.items[0] = h.items[last]
	h.items = h.items[:last]
	h.sink(0)
}
