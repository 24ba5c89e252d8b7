"""`project.labels`, `project.texts` and `project.models`, as docs/projects.md shows them."""
