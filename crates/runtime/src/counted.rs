//! A gauge's count of the keys for which something holds.

use prometheus::IntGauge;

/// One in a gauge, until it is unset or dropped. Kept in a [`crate::PerKey`], it stops counting when its key is gone.
#[derive(Default)]
pub struct Counted(Option<IntGauge>);

impl Counted {
    /// Says whether it `counts` in `gauge`, which must be the same each time.
    pub fn set(&mut self, gauge: &IntGauge, counts: bool) {
        gauge.add(i64::from(counts) - i64::from(self.0.is_some()));
        self.0 = counts.then(|| gauge.clone());
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.iter().for_each(IntGauge::dec);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_counts_once_until_it_is_unset_or_dropped() {
        let (gauge, mut counted) = (IntGauge::new("things", "Things.").unwrap(), Counted::default());
        for counts in [false, true, true, false, false, true] {
            counted.set(&gauge, counts);
            assert_eq!(gauge.get(), i64::from(counts));
        }
        drop(counted);
        assert_eq!(gauge.get(), 0);
    }
}
