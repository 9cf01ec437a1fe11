package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxExitCode = 255

// ExitCodes are codes from 1 to 255. JSON input may also have ranges, as [42, "128-143"] or as "42,128-143".
type ExitCodes []int

// UnmarshalText reads codes and ranges that are separated by commas.
func (c *ExitCodes) UnmarshalText(text []byte) error {
	var codes ExitCodes
	for item := range strings.SplitSeq(string(text), ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(strings.TrimSpace(from))
		last, lastErr := strconv.Atoi(strings.TrimSpace(to))
		if cmp.Or(firstErr, lastErr) != nil || first < 1 || last < first || last > maxExitCode {
			return fmt.Errorf("%.40q is not an exit code from 1 to 255, or a range of them such as 128-143", item)
		}
		for code := first; code <= last; code++ {
			if !slices.Contains(codes, code) {
				codes = append(codes, code)
			}
		}
	}
	slices.Sort(codes)
	*c = codes
	return nil
}

// UnmarshalJSON accepts one code or text, or an array of them.
func (c *ExitCodes) UnmarshalJSON(data []byte) error {
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		items = []json.RawMessage{data}
	}
	if len(items) == 0 {
		*c = nil
		return nil
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = strings.Trim(string(item), `"`)
	}
	if c.UnmarshalText([]byte(strings.Join(texts, ","))) != nil {
		return mistyped[ExitCodes](data)
	}
	return nil
}
