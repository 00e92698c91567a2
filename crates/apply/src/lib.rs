//! Put one manifest on a member, or take it off.
