"""Entity linking from WordNet, mined phrases, a user's list or TAGME."""
