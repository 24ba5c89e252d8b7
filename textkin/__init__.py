"""Label short texts from a few examples."""
