"""The caller's side of a job: it sends the input and writes the results."""
