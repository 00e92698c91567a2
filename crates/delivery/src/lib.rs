//! Apply Works on members, repair drift and report their status.
