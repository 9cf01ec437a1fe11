package params

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/runtender/runtender/run"
)

var (
	// separatorLine is how Excel lets a file name its separator.
	separatorLine = regexp.MustCompile(`^"?sep=([,;\t|])"?[,;\t|]*\n`)
	// commaNumber is a number that a spreadsheet wrote for people, as 0,01 or 1,000.5, and that no program reads.
	commaNumber = regexp.MustCompile(`^-?\d+(,\d+(E[-+]?\d+)?|(,\d{3})+\.\d+|(\.\d{3})+,\d+)$`)
)

type row struct {
	line  int
	cells []string
}

func readCSV(text string) ([]run.Params, error) {
	rows, err := readRows(text)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	header := rows[0]
	if err := checkHeader(header); err != nil {
		return nil, fmt.Errorf("line %d: %w", header.line, err)
	}
	items := make([]run.Params, len(rows)-1)
	for i, r := range rows[1:] {
		if items[i], err = r.under(header.cells); err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	return items, nil
}

// readRows leaves out rows that are empty, and the spaces around a cell that has no quotes.
func readRows(text string) (rows []row, _ error) {
	separator := ','
	if named := separatorLine.FindStringSubmatch(text); named != nil {
		separator, text = rune(named[1][0]), text[len(named[0])-1:]
	} else if first := strings.IndexAny(text, ",;\t|"); first >= 0 { // no name has one of these in it
		separator = rune(text[first])
	}
	lines := strings.Split(text, "\n")
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%w; put such a value in quotes, and write each quote in it twice", err)
		}
		for i, cell := range cells {
			if line, column := reader.FieldPos(i); !strings.HasPrefix(lines[line-1][column-1:], `"`) {
				cells[i] = strings.TrimSpace(cell)
			}
		}
		if line, _ := reader.FieldPos(0); slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			rows = append(rows, row{line, cells})
		}
	}
}

func checkHeader(header row) error {
	for i, cell := range header.cells {
		switch {
		case cell == "":
		case !name.MatchString(cell):
			return fmt.Errorf("%.40q is no name for a variable; the first row must be a header whose names have only letters, digits and _", cell)
		case slices.Contains(header.cells[:i], cell):
			return fmt.Errorf("the header has %s twice; rename or remove one", cell)
		}
	}
	return nil
}

func (r row) under(header []string) (run.Params, error) {
	if slices.Equal(r.cells, header) {
		return nil, errors.New("repeats the header; remove it")
	}
	item := run.Params{}
	for i := range max(len(header), len(r.cells)) {
		named := i < len(header) && header[i] != ""
		switch {
		case named && i >= len(r.cells):
			return nil, fmt.Errorf("has no cell for %s; give every row as many cells as the header", header[i])
		case named && commaNumber.MatchString(r.cells[i]):
			return nil, fmt.Errorf("%s is %q, which may be a number with a comma; write it with a decimal point and no other mark or, if it is a list, use JSON or YAML", header[i], r.cells[i])
		case named:
			item[header[i]] = r.cells[i]
		case i < len(r.cells) && r.cells[i] != "":
			return nil, fmt.Errorf("%.40q is in column %d, which has no name; the first row must be a header that names every column, and a value with a separator in it needs quotes", r.cells[i], i+1)
		}
	}
	return item, nil
}
