package text

// Rows aligns rows of equal length, of which the first holds the titles.
func Rows(rows [][]string, style Style) []byte {
	p := page{Style: style}
	p.grid("", gridOf(rows, len(rows[0])))
	return p.b
}

// gridOf aligns so many columns of names to the left, and the rest to the right.
func gridOf(rows [][]string, names int) grid {
	columns := make(grid, len(rows[0]))
	for c, title := range rows[0] {
		columns[c] = headed(title, &column{right: c >= names})
		for _, row := range rows[1:] {
			columns[c].add(plain, row[c])
		}
	}
	return columns
}
