"""What every layer shares: array types, errors, warnings, options and blocks of rows."""
