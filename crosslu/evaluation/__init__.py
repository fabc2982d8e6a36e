"""Metrics and model comparison."""
