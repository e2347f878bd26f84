package program

// A Graph is a list of nodes.
type Graph struct{}

// A Function is a graph with arguments and results.
type Function struct{}
