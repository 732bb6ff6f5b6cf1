package history

import (
	"bytes"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// A search for words passes over a block by the filter in its head, and over a table by its texts.

// fewNames is the most names of one kind that it pays to look for among a table's texts.
const fewNames = 8

func foldNodes(parts []job.Part) string {
	if len(parts) == 1 {
		return parts[0].Node
	}
	names := make([]string, len(parts))
	for i := range parts {
		names[i] = parts[i].Node
	}
	return strings.Join(hostlist.Fold(names), " ")
}

func (r *Row) texts() [6]string {
	return [...]string{r.Name, r.Owner, r.Group, r.Account, r.Queue, r.QOS}
}

// Mentions reports whether the word is a part of the row's name, user, group, account, queue or QOS, or is one of its nodes.
func (r *Row) Mentions(w *keyword.Word) bool {
	for _, text := range r.texts() {
		if keyword.In(w, text) {
			return true
		}
	}
	return w.Among([]byte(r.Hosts))
}

// mentions is Row.Mentions for a row that is still in its columns.
func (t *table) mentions(c *columns, w *keyword.Word) bool {
	for _, column := range [...]int{colName, colOwner, colGroup, colAccount, colQueue, colQOS} {
		if keyword.In(w, t.text(c[column])) {
			return true
		}
	}
	return w.Among(t.text(c[colHosts]))
}

func (t *table) mentionsAll(c *columns, words []keyword.Word) bool {
	for i := range words {
		if !t.mentions(c, &words[i]) {
			return false
		}
	}
	return true
}

// mayHave is false if the open table lacks a text that every wanted row has.
func (t *table) mayHave(f *filter) bool {
	for _, names := range f.oneOfEach {
		if !slices.ContainsFunc(names, func(name []byte) bool { return bytes.Contains(t.allTexts, name) }) {
			return false
		}
	}
	if len(f.words) > 0 {
		t.flat = keyword.Flatten(t.flat, t.allTexts)
	}
	for i := range f.words {
		if !f.words[i].MayBeIn(t.flat) {
			return false
		}
	}
	return true
}

// asStored is each of the lists that is short, with its names as a table has them.
func asStored(lists ...[]string) (stored [][][]byte) {
	for _, names := range lists {
		if len(names) == 0 || len(names) > fewNames || slices.Contains(names, "") {
			continue
		}
		var texts [][]byte
		for _, name := range names {
			texts = append(texts, appendString(nil, name))
		}
		stored = append(stored, texts)
	}
	return stored
}

func (h *head) mayMention(words []keyword.Word) bool {
	for i := range words {
		if !h.words.MayHave(&words[i]) {
			return false
		}
	}
	return true
}
