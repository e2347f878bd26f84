package text

// Rows aligns rows of equal length, of which the first holds the titles.
func Rows(rows [][]string, style Style) []byte {
	columns := make(grid, len(rows[0]))
	for c, title := range rows[0] {
		columns[c] = &column{}
		columns[c].add(bold, title)
		for _, row := range rows[1:] {
			columns[c].add(plain, row[c])
		}
	}
	p := page{Style: style}
	p.grid("", columns)
	return p.b
}
