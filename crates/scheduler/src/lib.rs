//! Choose clusters and divide replicas.
