//! Tests on real API servers, and the demo.
