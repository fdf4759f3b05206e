//! The wire schema: facts, checks and the gRPC service.
