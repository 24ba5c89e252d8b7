"""These modules read and write a project's texts, with their labels, vectors and annotations."""
