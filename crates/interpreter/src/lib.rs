//! What a kind means: replicas, dependencies, retention, status and health.
