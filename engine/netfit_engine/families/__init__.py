"""The kinds of network. `family` says what one offers, and `registry` lists them."""
