"""Corpus formats and model files."""
