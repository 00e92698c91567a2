//! Turn bindings and overrides into Works.
