"""The steps of a job, one in each module."""
