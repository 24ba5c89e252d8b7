"""HGAT: the network, its training and its answers."""
