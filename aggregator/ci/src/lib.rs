//! What runs and when: watching repositories, scheduling and retries.
