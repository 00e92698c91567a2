//! The crate's behaviour, through its public interface.
#![cfg(test)]

mod across_kinds;
mod admission;
mod conditions;
mod documents;
mod matching;
mod names;
mod pod;
mod quantity;
mod revision;
mod wire;
mod work;

use proptest::test_runner::{Config, RngSeed};
use serde::de::DeserializeOwned;
use serde_json::Value;

fn typed<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
