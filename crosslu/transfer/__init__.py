"""Taggers that carry another tagger into a new language."""
