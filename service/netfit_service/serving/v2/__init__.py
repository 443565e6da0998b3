"""The Open Inference Protocol, with the binary tensor extension."""
