"""Read-only access for people: the console, its examples, and notebooks."""
