"""The maths behind suggestions, audits and the map."""
