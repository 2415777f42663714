package cdc

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go"

	"github.com/tidemark/tidemark/internal/cast"
	"github.com/tidemark/tidemark/internal/columns"
)

// Image says which side of a change a value comes from.
type Image uint8

// The images. They differ only in a shape with Before.
const (
	After         Image = iota
	AfterOrBefore       // Before where After has no row
	BeforeOrAfter       // After where Before has no value
)

// Want asks for a column, in its Type, which may be wider than the changelog's.
type Want struct {
	Column
	Image Image
	// Partial asks which rows leave the value to an earlier event.
	Partial bool
}

// Projection turns the fields that it needs from a file into changes.
type Projection struct {
	// Fields is what to read.
	Fields  []iceberg.NestedField
	binding *Binding
	// inside has the fields to read within the lists of a message with many rows.
	inside  [2][]iceberg.NestedField
	outputs []output
	// The first outputs are the wanted ones. These index the rest, or are -1.
	op, deleteWhen, ignoreWhen, partialTruncateWhen int
	wanted                                          int
}

// place is where a read lands: in Fields, or in the after or before list.
type place struct{ list, index int }

const inFields = -1

type output struct {
	Want
	after, before place
	hasBefore     bool
	convert       *cast.Cast
}

// Batch is decoded changes.
type Batch struct {
	Rows  int
	Kinds []Kind
	// Columns and Missing have an entry per Want. Missing is nil where no row
	// lacks the value; a row that does has a null in Columns.
	Columns []arrow.Array
	Missing [][]bool
	// Faults are values that could not be cast, and are null.
	Faults []Fault
	// Ops is the op column, or nil.
	Ops arrow.Array
	// Messages has each row's place among the messages, if they differ.
	Messages []int32
}

// Fault is a value that could not be read.
type Fault struct {
	Want, Row int
	Value     string
	Err       error
}

// Project prepares to decode the wanted columns.
func (b *Binding) Project(wants []Want) (*Projection, error) {
	p := &Projection{binding: b, wanted: len(wants)}
	wants = slices.Clone(wants)
	extra := func(c *Column) int {
		wants = append(wants, Want{Column: *c, Image: AfterOrBefore})
		return len(wants) - 1
	}
	p.op, p.deleteWhen, p.ignoreWhen, p.partialTruncateWhen = -1, -1, -1, -1
	if b.op != nil {
		p.op = extra(b.op)
	}
	for index, c := range map[*int]*condition{&p.deleteWhen: b.deleteWhen, &p.ignoreWhen: b.ignoreWhen, &p.partialTruncateWhen: b.partialTruncateWhen} {
		if c != nil {
			*index = extra(&c.Column)
		}
	}
	for _, want := range wants {
		out, field := output{Want: want}, want.NestedField
		if want.Cast != "" {
			var err error
			if out.convert, err = newConverter(want.stored, want.Type, want.Cast); err != nil {
				return nil, err
			}
			field.Type = want.stored
		}
		if want.ID > 0 {
			out.after = p.read(field, want.inRow, 0)
		}
		if want.inRow && want.Image != After && b.before != nil {
			if earlier, ok := find(fieldsIn(b.before.Type, true), want.Path, false); ok {
				out.before, out.hasBefore = p.read(inShapeOf(field, earlier), true, 1), true
			}
		}
		p.outputs = append(p.outputs, out)
	}
	for list, image := range []*iceberg.NestedField{b.after, b.before} {
		if b.Explodes() && image != nil {
			if typ, ok := image.Type.(*iceberg.ListType); ok {
				field := *image
				field.Type = &iceberg.ListType{ElementID: typ.ElementID, Element: &iceberg.StructType{FieldList: p.inside[list]}}
				p.Fields = append(p.Fields, field)
			}
		}
	}
	return p, nil
}

// inShapeOf gives a field of the after image the ids of its namesake in the before image.
func inShapeOf(field, other iceberg.NestedField) iceberg.NestedField {
	field.ID, field.InitialDefault = other.ID, nil
	if nested, ok := field.Type.(iceberg.NestedType); ok {
		var inside []iceberg.NestedField
		for _, child := range nested.Fields() {
			namesake, _ := find(columns.Children(other.Type), child.Name, false)
			inside = append(inside, inShapeOf(child, namesake))
		}
		field.Type = columns.WithChildren(field.Type, inside)
	}
	return field
}

func (p *Projection) read(field iceberg.NestedField, inRow bool, list int) place {
	fields := &p.Fields
	if inRow && p.binding.Explodes() {
		fields = &p.inside[list]
	} else {
		list = inFields
	}
	i := slices.IndexFunc(*fields, func(f iceberg.NestedField) bool { return f.ID == field.ID && f.Type.Equals(field.Type) })
	if i < 0 {
		i, *fields = len(*fields), append(*fields, field)
	}
	return place{list, i}
}

// Decode turns messages into changes. commit is their file's sequence number.
func (p *Projection) Decode(arrays []arrow.Array, messages int, commit int64) *Batch {
	batch := &Batch{Rows: messages, Missing: make([][]bool, p.wanted)}
	get := func(at place) arrow.Array { return arrays[at.index] }
	if p.binding.Explodes() {
		get = p.explode(arrays, batch)
	}
	values := make([]arrow.Array, len(p.outputs))
	decode := func(i int) {
		out := &p.outputs[i]
		switch out.ID {
		case StreamedID:
			values[i] = columns.Bools(batch.Rows, func(row int) bool { return batch.Kinds[row] != Snapshot })
		case DeletedID:
			values[i] = columns.Bools(batch.Rows, func(row int) bool { return batch.Kinds[row].Removes() })
		case CommitID:
			values[i] = columns.Repeat(columns.Fixed(arrow.PrimitiveTypes.Int64, []int64{commit}, nil), batch.Rows)
		case SourceID:
			values[i] = columns.Repeat(columns.Strings(p.binding.Table), batch.Rows)
		default:
			switch {
			case out.Constant != nil:
				values[i] = columns.Repeat(out.Constant, batch.Rows)
			case out.ID <= 0:
				values[i] = columns.Nulls(columns.ArrowType(out.Type), batch.Rows)
			default:
				values[i] = p.value(i, get, batch)
			}
		}
	}
	for i := p.wanted; i < len(values); i++ {
		decode(i)
	}
	p.decideKinds(values, batch)
	for i := range p.wanted {
		decode(i)
	}
	batch.Columns = values[:p.wanted]
	return batch
}

func (p *Projection) decideKinds(values []arrow.Array, batch *Batch) {
	b := p.binding
	batch.Kinds = make([]Kind, batch.Rows)
	if p.op >= 0 {
		batch.Ops = values[p.op]
		b.classify(batch.Ops, batch.Kinds)
	} else {
		kind := Upsert
		if isSet(b.Shape.OpColumn) { // optional, and absent so far
			kind = b.ops["null"]
		}
		for i := range batch.Kinds {
			batch.Kinds[i] = kind
		}
	}
	if p.deleteWhen >= 0 {
		b.deleteWhen.apply(values[p.deleteWhen], batch.Kinds, Delete, func(k Kind) bool { return k.HasRow() || k == NoRow })
	}
	if p.ignoreWhen >= 0 {
		b.ignoreWhen.apply(values[p.ignoreWhen], batch.Kinds, Ignore, func(k Kind) bool { return k != Truncate })
	}
	if p.partialTruncateWhen >= 0 {
		b.partialTruncateWhen.apply(values[p.partialTruncateWhen], batch.Kinds, PartialTruncate, func(k Kind) bool { return k == Truncate || k == Ignore })
	}
}

func (p *Projection) value(i int, get func(place) arrow.Array, batch *Batch) arrow.Array {
	out := &p.outputs[i]
	value := get(out.after)
	if out.hasBefore {
		if before := get(out.before); out.Image == BeforeOrAfter {
			value = coalesce(before, value, nil)
		} else {
			value = coalesce(value, before, batch.Kinds)
		}
	}
	if i < p.wanted {
		var marked []bool
		if marker := p.binding.Shape.UnchangedMarker; out.Partial && isSet(marker) {
			marked = findMarkers(value, marker)
		}
		if marked != nil {
			value = columns.Without(value, func(row int) bool { return marked[row] })
		}
		if flat := columns.View(value); out.Partial && isOn(p.binding.Shape.IgnoreNulls) && flat.HasNulls() {
			marked = make([]bool, flat.Len)
			for row := range marked {
				marked[row] = flat.Null(row)
			}
		}
		batch.Missing[i] = marked
	}
	if out.convert != nil {
		source, flat := value, columns.View(value)
		value = out.convert.Apply(source, func(row int, err error) {
			batch.Faults = append(batch.Faults, Fault{Want: i, Row: row, Value: strings.Clone(spell(source, &flat, row)), Err: err})
		})
	}
	return value
}

// coalesce fills first's nulls from second, except in rows whose kind has a row of its own.
func coalesce(first, second arrow.Array, kinds []Kind) arrow.Array {
	if first.NullN() == 0 || second.NullN() == second.Len() {
		return first
	}
	flat, refs := columns.View(first), make([]columns.Ref, first.Len())
	for i := range refs {
		if refs[i].Row = int32(i); flat.Null(i) && (kinds == nil || !kinds[i].HasRow()) {
			refs[i].Array = 1
		}
	}
	return columns.NewGatherer(first.DataType(), first, second).Gather(refs)
}

// explode makes a row of each element of the after list, and one of each
// message without any, so that its op is still seen.
func (p *Projection) explode(arrays []arrow.Array, batch *Batch) func(place) arrow.Array {
	var lists []*array.List
	for _, image := range []*iceberg.NestedField{p.binding.after, p.binding.before} {
		if image != nil && image.Type.Type() == "list" {
			i := slices.IndexFunc(p.Fields, func(f iceberg.NestedField) bool { return f.ID == image.ID })
			lists = append(lists, arrays[i].(*array.List))
		}
	}
	var parents []columns.Ref
	var elements [2][]columns.Ref
	for message := range batch.Rows {
		from, to := lists[0].ValueOffsets(message)
		for n := range max(to-from, 1) {
			parents, batch.Messages = append(parents, columns.Ref{Row: int32(message)}), append(batch.Messages, int32(message))
			for l, list := range lists {
				ref := columns.NullRef
				if from, to := list.ValueOffsets(message); from+n < to {
					ref = columns.Ref{Row: int32(from + n)}
				}
				elements[l] = append(elements[l], ref)
			}
		}
	}
	batch.Rows = len(parents)
	return func(at place) arrow.Array {
		switch {
		case at.list == inFields:
			return columns.Take(arrays[at.index], parents)
		case at.list >= len(lists):
			return columns.Nulls(columns.ArrowType(p.inside[at.list][at.index].Type), batch.Rows)
		}
		return columns.Take(columns.Path(lists[at.list].ListValues(), []int{at.index}), elements[at.list])
	}
}
