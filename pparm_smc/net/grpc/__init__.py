"""The transport between processes: gRPC streams, over mutual TLS with pinned certificates."""
