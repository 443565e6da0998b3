"""Tables in memory: columns of numbers, dates and labels."""
