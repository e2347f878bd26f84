package tracestats

// An index keeps rows in the order in which their keys first came.
type index[Key comparable, Row any] struct {
	rows []Row
	at   map[Key]int
}

// expect makes room in an empty index. Rows are large, and growing would copy each five times.
func (x *index[Key, Row]) expect(rows int) {
	if x.at == nil && rows > 0 {
		x.rows, x.at = make([]Row, 0, rows), make(map[Key]int, rows)
	}
}

// row returns the row of a key, which is valid until the next call.
func (x *index[Key, Row]) row(key Key) (row *Row, isNew bool) {
	at, known := x.at[key]
	if !known {
		if x.at == nil {
			x.at = map[Key]int{}
		}
		var blank Row
		at, x.at[key], x.rows = len(x.rows), len(x.rows), append(x.rows, blank)
	}
	return &x.rows[at], !known
}
