"""These modules give people read-only access: typed queries, pages of texts and subgraphs."""
