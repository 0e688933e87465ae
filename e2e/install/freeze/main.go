// Command freeze stops the reconciler in its tracks, as a deadlock would.
// It runs in a Pod that sees its Node's processes, so it works on any cluster.
package main

import (
	"log"
	"slices"
	"syscall"

	"github.com/prometheus/procfs"
)

func main() {
	processes, err := procfs.AllProcs()
	if err != nil {
		log.Fatal(err)
	}
	for _, process := range processes {
		// A process that has ended meanwhile has no arguments.
		args, _ := process.CmdLine()
		if !slices.Contains(args, "--cloud-provider=gce") {
			continue
		}
		if err := syscall.Kill(process.PID, syscall.SIGSTOP); err != nil {
			log.Fatal(err)
		}
		return
	}
	log.Fatal("no reconciler runs on this Node")
}
