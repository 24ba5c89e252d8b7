"""The calls that a server needs beside those of `Project`, `Projects` and `Jobs`."""
