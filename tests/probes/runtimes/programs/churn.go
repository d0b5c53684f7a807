// Makes garbage while it writes to standard error, and prints what the runtime says of its collector.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
)

var kept [20000][]byte

func main() {
	done := make(chan bool)
	go func() {
		for line := 0; line < 20000; line++ {
			fmt.Fprintf(os.Stderr, "line %d gc 1 @0.1s ", line)
			fmt.Fprint(os.Stderr, "ends\n")
		}
		done <- true
	}()
	for i := 0; i < 1000000; i++ {
		kept[i%len(kept)] = make([]byte, 500)
	}
	<-done
	debug.SetGCPercent(-1)
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	fmt.Fprint(os.Stderr, "gc ")
	fmt.Printf("[%d, %d, %d]\n", stats.NumGC, stats.PauseTotalNs, os.Getpid())
}
