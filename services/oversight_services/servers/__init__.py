"""The gRPC servers of the reference players and the archive."""
