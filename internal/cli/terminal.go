package cli

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// color is a parameter of the terminal's "select graphic rendition".
type color string

const (
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

// stepf, donef, warnf and failf write progress to standard error, each under its mark.
// They escape the text, and indent every line but the first.
func (a *app) stepf(format string, args ...any) { a.mark(a.err, cyan, "►", format, args...) }
func (a *app) donef(format string, args ...any) { a.mark(a.err, green, "✓", format, args...) }
func (a *app) warnf(format string, args ...any) { a.mark(a.err, yellow, "!", format, args...) }
func (a *app) failf(format string, args ...any) { a.mark(a.err, red, "✗", format, args...) }

func (a *app) mark(w io.Writer, c color, mark, format string, args ...any) {
	if isTerminal(w) && a.env.get("NO_COLOR") == "" && a.env.get("TERM") != "dumb" {
		mark = "\x1b[" + string(c) + "m" + mark + "\x1b[0m"
	}
	a.printing.Lock()
	defer a.printing.Unlock()
	fmt.Fprintf(w, "%s %s\n", mark, hang(escape(fmt.Sprintf(format, args...))))
}

// hang indents every line but the first.
func hang(text string) string {
	return strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  ")
}

// isTerminal reports whether a stream is a terminal.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// escape spells out the characters with which text could take over a terminal or disguise
// itself. It keeps newlines and tabs.
func escape(text string) string { return escapeBut(text, "\n\t") }

// escapeLine is escape for text that must stay on one line or in one column.
func escapeLine(text string) string { return escapeBut(text, "") }

func escapeBut(text, keep string) string {
	var b strings.Builder
	for _, r := range text {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(keep, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
