//! Health, API enablements and capacity of members.
