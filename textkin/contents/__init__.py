"""What a project holds, as docs/projects.md shows it: its labels, texts and models."""
