"""This package defines the shared records, options and errors. Only `fetch` does any I/O."""
