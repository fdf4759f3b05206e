//! Repositories and their runs, on the shell executor.
