//! Webster's method (Sainte-Laguë), which divides replicas and Job completions among clusters.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use crate::names::fnv1a;

/// Divides `total` in proportion to `weights` and returns every name with its share, sorted by name.
///
/// The result is that of handing out one unit at a time to the highest `weight / (2 * held + 1)`. A tie goes to the
/// name that holds fewer, then by name; `template_uid` picks the direction, so that the odd replicas of many
/// workloads do not all land on one cluster. The time taken does not depend on `total`.
///
/// The shares add up to `total`, unless it is negative or no weight is positive: then all are zero.
pub fn divide<'a>(
    total: i32,
    weights: impl IntoIterator<Item = (&'a str, i64)>,
    template_uid: &str,
) -> Vec<(&'a str, i32)> {
    let weights: BTreeMap<&str, i64> = weights.into_iter().map(|(name, weight)| (name, weight.max(0))).collect();
    let mut shares: Vec<i32> = certain_shares(total, &weights);
    let remainder = total - shares.iter().sum::<i32>();

    let last_name_first = !template_uid.is_empty() && fnv1a(template_uid) % 2 == 1;
    let mut claims = BinaryHeap::new();
    for (position, (&weight, &held)) in weights.values().zip(&shares).enumerate() {
        let name_rank = if last_name_first { position } else { weights.len() - position };
        if weight > 0 {
            claims.push((urgency(weight, held), name_rank, position, weight));
        }
    }
    for _ in 0..remainder {
        let Some((_, name_rank, position, weight)) = claims.pop() else { break };
        let Some(held) = shares.get_mut(position) else { break };
        *held += 1;
        claims.push((urgency(weight, *held), name_rank, position, weight));
    }
    weights.into_keys().zip(shares).collect()
}

/// What each name gets however ties fall, leaving at most two units per name to hand out.
///
/// Rounding adds at most half a unit per name, so the exact shares of a total that is smaller by one unit per name,
/// rounded down, are all among the first `total` units.
fn certain_shares(total: i32, weights: &BTreeMap<&str, i64>) -> Vec<i32> {
    let sum: i128 = weights.values().map(|&weight| i128::from(weight)).sum();
    let reduced = (i128::from(total) - weights.len() as i128).max(0);
    let share = |&weight: &i64| i32::try_from(reduced * i128::from(weight) / sum.max(1)).unwrap_or(0);
    weights.values().map(share).collect()
}

/// Orders claims to the next unit. The quotient is a float, as in Karmada; positive floats order like their bits.
fn urgency(weight: i64, held: i32) -> (u64, Reverse<i32>) {
    let quotient = weight as f64 / (2.0 * f64::from(held) + 1.0);
    (quotient.to_bits(), Reverse(held))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

    fn shares(total: i32, weights: &[i64], uid: &str) -> Vec<i32> {
        divide(total, NAMES.into_iter().zip(weights.iter().copied()), uid).into_iter().map(|(_, share)| share).collect()
    }

    fn one_at_a_time(total: i32, weights: &[i64]) -> Vec<i32> {
        let mut held = vec![0; weights.len()];
        for _ in 0..total {
            let quotient = |i: usize| weights[i] as f64 / f64::from(2 * held[i] + 1);
            let first = |&a: &usize, &b: &usize| quotient(b).total_cmp(&quotient(a)).then(held[a].cmp(&held[b]));
            let winner = (0..weights.len()).min_by(first).unwrap();
            held[winner] += 1;
        }
        held
    }

    #[test]
    fn ties_go_to_the_smaller_share_and_then_by_uid() {
        assert_eq!(shares(2, &[3, 1], ""), [1, 1]);
        assert_eq!(shares(3, &[1, 1], ""), [2, 1]);
        assert_eq!(shares(3, &[1, 1], "a"), [2, 1]);
        assert_eq!(shares(3, &[1, 1], "b"), [1, 2]);
    }

    #[test]
    fn nothing_is_handed_out_without_weight_or_total() {
        assert_eq!(shares(5, &[0, -3], ""), [0, 0]);
        assert_eq!(shares(i32::MIN, &[1, 2], ""), [0, 0]);
        assert!(shares(5, &[], "").is_empty());
    }

    #[test]
    fn the_largest_inputs_divide_exactly() {
        assert_eq!(shares(i32::MAX, &[i64::MAX, i64::MAX], ""), [1 << 30, (1 << 30) - 1]);
        assert_eq!(shares(i32::MAX, &[1, 0], ""), [i32::MAX, 0]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn equals_handing_out_one_at_a_time(total in 0..300, weights in prop::collection::vec(0..12_i64, 1..=6)) {
            prop_assume!(weights.iter().any(|&weight| weight > 0));
            prop_assert_eq!(shares(total, &weights, ""), one_at_a_time(total, &weights));
        }
    }
}
