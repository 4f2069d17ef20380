"""Objectives: weighted sums of terms."""
