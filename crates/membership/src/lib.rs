//! Joining and unjoining, taints, eviction, and namespaces on members.
