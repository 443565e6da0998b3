"""The kinds of network. `family` defines their interface, and `registry` lists them."""
