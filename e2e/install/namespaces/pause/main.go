// Command pause is the sandbox program, which holds a Pod's namespaces open until it is killed.
package main

import (
	"math"
	"time"
)

func main() {
	time.Sleep(math.MaxInt64)
}
