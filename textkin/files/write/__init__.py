"""Prepares rows for the writer of any format, and takes its bytes."""
