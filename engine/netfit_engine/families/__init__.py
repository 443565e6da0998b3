"""The kinds of network. `base` says what one offers, and `registry` lists them."""
