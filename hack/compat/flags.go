package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// probe joins a program's main package for one build. Before main can start, it prints the flags
// of every command and exits. --help would not do, as it leaves out hidden flags and zero defaults.
const probe = `package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	%s
)

func init() {
	found := map[string]string{}
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		add := func(f *pflag.Flag) {
			found[command.CommandPath()+" --"+f.Name] = fmt.Sprintf(
				"the type %%s, the default %%q and the bare value %%q", f.Value.Type(), f.DefValue, f.NoOptDefVal)
			if f.Shorthand != "" {
				found[command.CommandPath()+" -"+f.Shorthand] = "the long form --" + f.Name
			}
		}
		command.InitDefaultVersionFlag()
		command.LocalFlags().VisitAll(add)
		command.InheritedFlags().VisitAll(add)
		for _, sub := range command.Commands() {
			visit(sub)
		}
	}
	visit(%s)
	json.NewEncoder(os.Stdout).Encode(found)
	os.Exit(0)
}
`

// programs says, for each directory of cmd, what the probe imports and how it gets the root command.
var programs = map[string]struct{ imports, root string }{
	"reconciler":   {`"github.com/gce-reconciler/gce-reconciler/internal/app"`, "app.NewCommand()"},
	"gce-emulator": {"", "newCommand()"},
}

func readFlags(dir string) (promises, error) {
	entries, err := os.ReadDir(filepath.Join(dir, "cmd"))
	if err != nil {
		return nil, err
	}
	found := promises{}
	for _, entry := range entries {
		printed, err := runProbe(dir, entry.Name())
		if err != nil {
			return nil, err
		}
		if err := json.Unmarshal([]byte(printed), &found); err != nil {
			return nil, fmt.Errorf("reading the flags of %s: %w", entry.Name(), err)
		}
	}
	return found, nil
}

// runProbe adds the probe through an overlay, so the source tree is not written to.
func runProbe(dir, name string) (string, error) {
	program, known := programs[name]
	if !known {
		return "", fmt.Errorf("add cmd/%s to the programs in hack/compat/flags.go", name)
	}
	scratch, err := os.MkdirTemp("", "compat-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	source, overlay := filepath.Join(scratch, "probe.go"), filepath.Join(scratch, "overlay.json")
	err = errors.Join(
		os.WriteFile(source, fmt.Appendf(nil, probe, program.imports, program.root), 0o600),
		os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {"cmd/%s/compat_probe.go": %q}}`, name, source), 0o600),
	)
	if err != nil {
		return "", err
	}
	return run(dir, "go", "run", "-overlay="+overlay, "./cmd/"+name)
}
