"""This package holds the Cypher for jobs, their parts, and the holds that keep them apart."""
