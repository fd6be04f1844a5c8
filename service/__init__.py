"""The service around the detector: HTTP and WebSocket, storage and the command line."""
