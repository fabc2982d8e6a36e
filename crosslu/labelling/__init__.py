"""Spending an hour of labelling well: which rows to label, and which labels to check."""
