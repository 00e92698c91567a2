//! Work queue, workers, leader election, Events and common metrics.
