// Binary trees: one that lives to the end, and many that die young.
package main

type node struct{ left, right *node }

func tree(depth int) *node {
	if depth == 0 {
		return &node{}
	}
	return &node{tree(depth - 1), tree(depth - 1)}
}

var trees [2]*node

func main() {
	trees[0] = tree(18)
	for round := 0; round < 6000; round++ {
		trees[1] = tree(11)
	}
}
