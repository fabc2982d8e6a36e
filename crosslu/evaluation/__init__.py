"""Comparing models, and the report."""
