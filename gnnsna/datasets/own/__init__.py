"""Readers of users' own graphs."""
