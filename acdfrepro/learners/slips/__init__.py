"""Merging when moves can slip."""
