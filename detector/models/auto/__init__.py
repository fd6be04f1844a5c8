"""The default model. docs/detection.md explains it in a page."""
