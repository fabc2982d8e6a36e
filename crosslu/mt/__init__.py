"""Translators and their cache."""
