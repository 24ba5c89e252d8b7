"""The array operations that the networks' equations are written in, on torch or on numpy."""
