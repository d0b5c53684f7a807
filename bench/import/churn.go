// Writes an execution trace with many events to standard output.
package main

import (
	"context"
	"os"
	"runtime/trace"
)

var kept [4096][]byte

func main() {
	trace.Start(os.Stdout)
	defer trace.Stop()
	sizes := make(chan int)
	go func() {
		for i := 0; i < 50_000; i++ {
			sizes <- 1 + i%9000
		}
		close(sizes)
	}()
	for size := range sizes {
		trace.WithRegion(context.Background(), "request", func() {
			kept[size%len(kept)] = make([]byte, size)
		})
	}
}
