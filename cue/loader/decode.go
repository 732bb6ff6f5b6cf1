package loader

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"cuelang.org/go/cue"

	"github.com/torsion-hpc/torsion/cue/schema"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// decode checks the user's value against its type and stores it in dst.
func (c *compiler) decode(v cue.Value, t *schema.Type, dst reflect.Value, path spec.Path) {
	v, _ = v.Default()
	if t.Kind == schema.Leaf {
		c.decodeLeaf(v, t, dst, path)
		return
	}
	if dst.Kind() == reflect.Pointer {
		dst.Set(reflect.New(dst.Type().Elem()))
		dst = dst.Elem()
	}
	if t.Kind == schema.List {
		c.decodeList(v, t, dst, path)
		return
	}
	if t.Kind == schema.Struct {
		setDefaults(t, dst)
	}
	fields, err := v.Fields()
	if err != nil || v.IncompleteKind() == cue.ListKind {
		c.mismatch(v, t, path)
		return
	}
	if t.Kind == schema.Map {
		c.decodeMap(fields, t, dst, path)
	} else {
		c.decodeStruct(v, fields, t, dst, path)
	}
}

func (c *compiler) decodeStruct(v cue.Value, fields *cue.Iterator, t *schema.Type, dst reflect.Value, path spec.Path) {
	given := map[*schema.Field]bool{}
	for fields.Next() {
		label := fields.Selector().Unquoted()
		f := t.Field(label)
		if f == nil {
			// Going on with the field that was meant spares findings that only follow from the slip.
			if f = c.unknownField(t, path, label); f == nil || given[f] || v.LookupPath(cue.MakePath(cue.Str(f.Name))).Exists() {
				continue
			}
			c.misspelt[path.With(f.Name).String()] = label
		}
		given[f] = true
		c.decode(fields.Value(), f.Type, goField(dst, f.Name), path.With(f.Name))
	}
	for _, f := range t.Fields {
		if f.Required && !given[f] {
			c.refuse(path.With(f.Name), "this is missing: it must be %s", f.Type.Want)
		}
	}
	if t.Name == schema.NodeMom {
		dropSwitchedOff(t, given, dst)
	}
}

func (c *compiler) decodeMap(fields *cue.Iterator, t *schema.Type, dst reflect.Value, path spec.Path) {
	dst.Set(reflect.MakeMap(dst.Type()))
	for fields.Next() {
		name := fields.Selector().Unquoted()
		if t.Key.Constraint != "string" {
			quoted, _ := json.Marshal(name) // a string always can be
			if c.judge(t.Key, quoted).refused {
				c.add(c.locate(path.With(name)), path, fmt.Sprintf("%.80q is not %s%s", name, t.Key.Want, didYouMean(name, t.Key.Choices)), false)
			}
		}
		entry := reflect.New(dst.Type().Elem()).Elem()
		c.decode(fields.Value(), t.Elem, entry, path.With(name))
		dst.SetMapIndex(reflect.ValueOf(name).Convert(dst.Type().Key()), entry)
	}
}

func (c *compiler) decodeList(v cue.Value, t *schema.Type, dst reflect.Value, path spec.Path) {
	items, err := v.List()
	if err != nil {
		c.mismatch(v, t, path)
		return
	}
	dst.Set(reflect.MakeSlice(dst.Type(), 0, 0))
	for i := 0; items.Next(); i++ {
		dst.Set(reflect.Append(dst, reflect.Zero(dst.Type().Elem())))
		c.decode(items.Value(), t.Elem, dst.Index(i), path.With(strconv.Itoa(i)))
	}
}

func (c *compiler) decodeLeaf(v cue.Value, t *schema.Type, dst reflect.Value, path spec.Path) {
	data, err := v.MarshalJSON()
	if err != nil || v.Kind() == cue.BytesKind {
		c.mismatch(v, t, path)
		return
	}
	verdict := c.judge(t, data)
	if verdict.refused {
		c.mismatch(v, t, path)
		return
	}
	value := reflect.New(dst.Type())
	if err := json.Unmarshal(verdict.complete, value.Interface()); err != nil {
		if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
			err = fmt.Errorf("%.60s is out of range", data)
		}
		c.refuse(path, "%v", err)
		return
	}
	dst.Set(value.Elem())
}

type verdictKey struct {
	t    *schema.Type
	data string
}

type verdict struct {
	refused  bool
	complete []byte // the value, with any defaults inside it filled in
}

// judge has CUE compare a value with a leaf's constraint, once for each distinct value.
func (c *compiler) judge(t *schema.Type, data []byte) verdict {
	key := verdictKey{t, string(data)}
	known, ok := c.verdicts[key]
	if !ok {
		complete, err := c.scope.Evaluate("(" + t.Constraint + ") & " + key.data).MarshalJSON()
		known = verdict{err != nil, complete}
		c.verdicts[key] = known
	}
	return known
}

// mismatch says why v is not a t.
func (c *compiler) mismatch(v cue.Value, t *schema.Type, path spec.Path) {
	if err := v.Err(); err != nil {
		c.reportCUE(err, path)
		c.markFaulty(path)
		return
	}
	shown := fmt.Sprintf("%.60s", fmt.Sprint(v))
	text, notText := v.String()
	switch kind := v.Kind(); {
	case kind == cue.BottomKind:
		c.addQuoting(c.locate(path), path, fmt.Sprintf("%s is not one definite value: it must be %s", shown, t.Want))
		c.markFaulty(path)
	case kind == cue.StructKind:
		c.refuse(path, "this must be %s, not a block", t.Want)
	case kind == cue.ListKind:
		c.refuse(path, "this must be %s, not a list", t.Want)
	case kind == cue.BytesKind:
		c.refuse(path, "text needs double quotes, not single ones")
	case t.Kind == schema.List && t.Elem.Kind == schema.Leaf:
		c.refuse(path, "%s is not a list; did you mean [%[1]s]?", shown)
	case notText == nil && t.Kind == schema.Leaf && json.Valid([]byte(strings.ToLower(text))) && !c.judge(t, []byte(strings.ToLower(text))).refused:
		c.refuse(path, "%s is not %s; did you mean %s, without quotes?", shown, t.Want, strings.ToLower(text))
	default:
		c.refuse(path, "%s is not %s%s", shown, t.Want, didYouMean(text, t.Choices))
	}
}

// setDefaults gives a block the values that it has when the files say nothing.
func setDefaults(t *schema.Type, dst reflect.Value) {
	for _, f := range t.Fields {
		switch {
		case f.Optional:
		case f.Default != nil:
			if err := json.Unmarshal(f.Default, goField(dst, f.Name).Addr().Interface()); err != nil {
				panic(fmt.Sprintf("schema: the default of %s: %v", f.Name, err))
			}
		case f.Type.Kind == schema.Struct:
			block := goField(dst, f.Name)
			if block.Kind() == reflect.Pointer {
				block.Set(reflect.New(block.Type().Elem()))
			}
			setDefaults(f.Type, reflect.Indirect(block))
		}
	}
}
