"""Arrays in, scores out: the networks, their training and their metrics."""
