package main

import (
	"encoding/json"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/whelk-sh/whelk"
)

func checkCommand() *cobra.Command {
	var f sandboxFlags
	var script string
	c := &cobra.Command{
		Use:   "check [FLAGS] -c SCRIPT",
		Short: "Print what a script would call, as JSON, without running it",
		Args:  cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			if !c.Flags().Changed("command") {
				text, err := io.ReadAll(io.LimitReader(os.Stdin, f.limits.Or(whelk.DefaultLimits()).Script+1))
				if script = string(text); err != nil {
					return err
				}
			}
			box, err := f.open(c.Context())
			if err != nil {
				return err
			}
			defer box.close()
			shell, err := whelk.New(box.config)
			if err != nil {
				return err
			}
			plan, err := shell.Check(c.Context(), script)
			if err != nil {
				return err
			}
			return json.NewEncoder(os.Stdout).Encode(plan)
		},
	}
	f.declare(c.Flags())
	c.Flags().StringVarP(&script, "command", "c", "", "check `SCRIPT` instead of stdin")
	return c
}
