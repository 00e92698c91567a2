//! Sum Works into the binding and the template.
