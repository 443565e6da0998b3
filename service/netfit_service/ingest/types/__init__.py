"""What each column holds: numbers, dates, labels or text."""
