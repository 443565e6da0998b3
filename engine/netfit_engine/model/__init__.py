"""The trained model, with its document, its uncertainty and its exports."""
