"""The heterogeneous information network (HIN) of texts, words, topics and entities."""
