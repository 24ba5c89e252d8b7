"""The commands, by subject. Each parses its flags, makes one call and shows the result."""
