"""What a kept run learned, where it errs, and what to try: the page of `gnnsna analyze`."""
