"""Planning and fitting radial-basis-function networks."""
