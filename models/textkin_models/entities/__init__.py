"""Entity linking from WordNet, mined phrases and names, a user's list or TAGME."""
