"""Who may call what: keys, and the rules that keep a service without keys safe."""
