//! Let what a workload needs follow it.
