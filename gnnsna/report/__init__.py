"""Stored runs to statistics, tables, figures and pages."""
