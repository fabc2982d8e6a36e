"""Intent classifiers, and the tagger that joins one to a slot filler."""
