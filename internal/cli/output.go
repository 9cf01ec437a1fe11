package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/runtender/runtender/run"
)

// format is the value of -o.
type format string

const (
	formatText format = "text"
	formatJSON format = "json"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "FORMAT" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatText && *f != formatJSON {
		return errors.New("want text or json")
	}
	return nil
}

// outputFlag gives a command the flag -o.
func outputFlag(cmd *cobra.Command) *format {
	f := formatText
	cmd.Flags().VarP(&f, "output", "o", "text or json")
	completeFlag(cmd, "output", string(formatText), string(formatJSON))
	return &f
}

// completeFlag offers a flag's values to the shell.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// printIfJSON prints a status for a script. For a person, the lines of progress have said it all.
func (a *app) printIfJSON(status run.Status, f format) error {
	if f != formatJSON {
		return nil
	}
	return a.print.JSON(status)
}
