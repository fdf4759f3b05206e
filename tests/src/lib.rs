//! End-to-end tests of the built binaries, the labs and the benchmarks.
