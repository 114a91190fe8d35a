package value

import "strings"

// Decoder reads what an Encoder wrote. Mutable objects are made anew, but sealed items are not copied.
type Decoder struct {
	table *Table
	bytes string
	at    int

	// objects has the mutable objects of this encoding, and spare those of earlier ones.
	objects, spare []*object
}

// NewDecoder returns a decoder for what was encoded with the table.
func NewDecoder(table *Table, encoded string) Decoder { return Decoder{table: table, bytes: encoded} }

// Reset starts on a new encoding. It reuses the objects of the last one, unless they have since been shared.
func (d *Decoder) Reset(encoded string) {
	for _, o := range d.objects {
		if o.id == 0 {
			d.spare = append(d.spare, o)
		}
	}
	d.bytes, d.at, d.objects = encoded, 0, d.objects[:0]
}

// More reports whether anything is left to read.
func (d *Decoder) More() bool { return d.at < len(d.bytes) }

// Position returns how many bytes have been read.
func (d *Decoder) Position() int { return d.at }

// Seek goes to a position.
func (d *Decoder) Seek(position int) { d.at = position }

// Byte reads a byte.
func (d *Decoder) Byte() byte {
	d.at++
	return d.bytes[d.at-1]
}

// Uint reads a number.
func (d *Decoder) Uint() int64 {
	var n int64
	for shift := 0; ; shift += 7 {
		b := d.Byte()
		if n |= int64(b&0x7f) << (shift & 63); b < 0x80 {
			return n
		}
	}
}

// Text reads a string, which shares the encoding's memory.
func (d *Decoder) Text() string {
	length := int(d.Uint())
	d.at += length
	return d.bytes[d.at-length : d.at]
}

// Registers reads a value for each of the positions.
func (d *Decoder) Registers(registers []Value, positions []int32) {
	for _, i := range positions {
		if tag := d.Byte(); tag >= firstSmall {
			registers[i] = Value{n: int64(tag - firstSmall)}
		} else {
			registers[i] = d.tagged(tag)
		}
	}
}

// Value reads a value.
func (d *Decoder) Value() Value { return d.tagged(d.Byte()) }

func (d *Decoder) tagged(tag byte) Value {
	switch tag {
	case tagShort:
		return Value{n: int64(d.Byte()) | int64(d.Byte())<<8}
	case tagInt:
		zigzag := uint64(d.Uint())
		return Value{n: int64(zigzag>>1) ^ -int64(zigzag&1)}
	case tagShared:
		return Value{o: d.table.object(d.Uint())}
	case tagNumbered:
		return Value{d.table.object(d.Uint()), d.Uint()}
	case tagAgain:
		return Value{d.objects[d.Uint()], d.Uint()}
	case tagSealed:
		o := d.blank()
		o.kind, o.loops, o.seal = Kind(d.Byte()), int32(d.Uint()), d.table.object(d.Uint())
		return Value{o: o}
	case tagInline:
		return d.inline()
	case tagNewCell:
		return Of(Cell, Missing)
	default:
		return Value{n: int64(tag - firstSmall)}
	}
}

// Skip passes over a value, and returns its encoding.
func (d *Decoder) Skip() string {
	start := d.at
	if tag := d.Byte(); tag < firstSmall {
		d.skipAfter(tag)
	}
	return d.bytes[start:d.at]
}

func (d *Decoder) skipAfter(tag byte) {
	switch tag {
	case tagShort:
		d.at += 2
	case tagInt, tagShared:
		d.Uint()
	case tagNumbered, tagAgain:
		_, _ = d.Uint(), d.Uint()
	case tagSealed:
		_, _, _ = d.Byte(), d.Uint(), d.Uint()
	case tagInline:
		_, _, _, _, _ = d.Byte(), d.Byte(), d.Uint(), d.Uint(), d.Text()
		for range d.Uint() {
			d.Skip()
		}
	}
}

// IsImmutable reports whether what Skip returned is a number or a value of the Table, and so means the same in any encoding.
func IsImmutable(encoded string) bool { return encoded[0] >= firstSmall || encoded[0] <= tagNumbered }

func (d *Decoder) blank() (o *object) {
	if last := len(d.spare) - 1; last >= 0 {
		o, d.spare = d.spare[last], d.spare[:last]
		*o = object{}
	} else {
		o = new(object)
	}
	d.objects = append(d.objects, o)
	return o
}

func (d *Decoder) inline() Value {
	o := d.blank()
	o.kind, o.frozen, o.loops = Kind(d.Byte()), d.Byte() != 0, int32(d.Uint())
	n := d.Uint()
	o.text = strings.Clone(d.Text())
	o.items = make([]Value, d.Uint())
	for i := range o.items {
		o.items[i] = d.Value()
	}
	return Value{o, n}
}
