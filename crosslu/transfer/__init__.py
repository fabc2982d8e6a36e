"""Augmenters and meta-estimators."""
