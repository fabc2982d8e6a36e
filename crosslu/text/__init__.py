"""Normalising text, and splitting it into tokens."""
