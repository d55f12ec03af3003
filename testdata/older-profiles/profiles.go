// Writes each of Go's profiles twice, as text and as protobuf. Run: go run -trimpath profiles.go
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"sync"
	"time"
)

var kept [][]byte
var lock sync.Mutex

func inlined(size int) []byte { return make([]byte, size) }

//go:noinline
func allocate(count, size int) {
	for i := 0; i < count; i++ {
		if bytes := inlined(size); i%3 == 0 {
			kept = append(kept, bytes)
		}
	}
}

func park(never chan int) { <-never }

func contend(group *sync.WaitGroup) {
	for i := 0; i < 20; i++ {
		lock.Lock()
		time.Sleep(time.Millisecond)
		lock.Unlock()
	}
	group.Done()
}

func main() {
	runtime.SetMutexProfileFraction(2)
	allocate(200000, 100)
	allocate(20, 1<<20)
	never := make(chan int)
	var group sync.WaitGroup
	for i := 0; i < 3; i++ {
		group.Add(1)
		go contend(&group)
		go park(never)
	}
	pprof.Do(context.Background(), pprof.Labels("job", `a "b"`), func(context.Context) {
		go park(never)
	})
	group.Wait()
	runtime.GC()
	runtime.GC()
	for _, name := range []string{"heap", "goroutine", "mutex"} {
		for debug, extension := range []string{".pb.gz", ".txt"} {
			file, err := os.Create(name + extension)
			if err != nil {
				panic(err)
			}
			pprof.Lookup(name).WriteTo(file, debug)
			file.Close()
		}
	}
}
