"""Runs the parts of a job, in the caller's process or in a worker's, and keeps their leases."""
