//! One attempt at one run: workflow file, checkout and executors.
