//! Match templates to policies, claim and release them, keep the bindings.
