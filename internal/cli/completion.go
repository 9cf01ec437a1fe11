package cli

import "github.com/spf13/cobra"

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print a shell's completion script",
		Long:  "Print a script with which a shell completes commands, flags and the names of runs.",
		Example: `  source <(runtender completion bash)
  runtender completion zsh > "${fpath[1]}/_runtender"
  runtender completion fish > ~/.config/fish/completions/runtender.fish`,
		ValidArgs: []cobra.Completion{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root := cmd.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.print.Out, true)
			case "zsh":
				return root.GenZshCompletion(a.print.Out)
			case "fish":
				return root.GenFishCompletion(a.print.Out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(a.print.Out)
			}
		},
	}
}
