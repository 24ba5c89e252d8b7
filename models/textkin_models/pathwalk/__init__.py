"""PathWalk: the word digraph, the network, its training and its answers."""
