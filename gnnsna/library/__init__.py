"""What users call from their own code."""
