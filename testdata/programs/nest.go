// One goroutine spins three calls deep, while the runtime's threads wait.
package main

import "fmt"

var progress uint64

//go:noinline
func inner() {
	for progress++; progress != 0; progress++ {
	}
}

//go:noinline
func middle() {
	inner()
}

//go:noinline
func outer() {
	middle()
}

func main() {
	fmt.Println("ready")
	outer()
}
