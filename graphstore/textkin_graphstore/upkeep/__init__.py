"""These modules back up and restore projects, and erase texts."""
