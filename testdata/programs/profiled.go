// Writes a profile of its own processor time, with labels and an inlined call, and one of its heap.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var kept [][]byte

func mix(n uint64) uint64 {
	return n*n%1000003 + n/7
}

//go:noinline
func crunch(n uint64) uint64 {
	for i := 0; i < 100000; i++ {
		n = mix(n)
	}
	kept = append(kept, make([]byte, 1<<16))
	return n
}

func main() {
	cpu, _ := os.Create("cpu.pb.gz")
	pprof.StartCPUProfile(cpu)
	pprof.Do(context.Background(), pprof.Labels("job", "crunching"), func(context.Context) {
		for n, end := uint64(1), time.Now().Add(700*time.Millisecond); time.Now().Before(end); {
			n = crunch(n)
		}
	})
	pprof.StopCPUProfile()
	runtime.GC()
	heap, _ := os.Create("heap.pb.gz")
	pprof.WriteHeapProfile(heap)
}
