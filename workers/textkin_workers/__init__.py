"""The jobs, as plain functions. Here store and model meet."""
