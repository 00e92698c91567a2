//! The client-side rate limit.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

/// Requests per second to one resource of one server, so that a busy kind holds up no other.
#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    /// The sustained rate; 0 or less means no limit.
    pub qps: f64,
    /// How many requests may go at once after a quiet time.
    pub burst: u32,
}

impl RateLimit {
    /// No limit.
    pub const NONE: Self = Self { qps: 0.0, burst: 0 };
}

/// For each resource, a token bucket that counts all requests and one that counts those that passed others.
pub(crate) struct Limiter {
    limit: RateLimit,
    buckets: Mutex<HashMap<String, [Bucket; 2]>>,
}

#[derive(Clone, Copy)]
struct Bucket {
    /// Below zero while requests are waiting.
    tokens: f64,
    filled: Instant,
}

impl Limiter {
    pub(crate) fn new(limit: RateLimit) -> Self {
        Self { limit, buckets: Mutex::default() }
    }

    /// Takes a token, and says how long to wait before using it.
    ///
    /// Urgent requests pass those that wait, and later ones make up for their tokens. They may do so at half the rate
    /// only, so that the others' wait has a bound.
    pub(crate) fn reserve(&self, resource: &str, urgent: bool, now: Instant) -> Duration {
        let (qps, burst) = (self.limit.qps, f64::from(self.limit.burst.max(1)));
        if qps <= 0.0 {
            return Duration::ZERO;
        }
        let take = |bucket: &mut Bucket, rate: f64| {
            let earned = now.saturating_duration_since(bucket.filled).as_secs_f64() * rate;
            *bucket = Bucket { tokens: (bucket.tokens + earned).min(burst) - 1.0, filled: now.max(bucket.filled) };
            Duration::try_from_secs_f64(-bucket.tokens / rate).unwrap_or_default()
        };
        let mut buckets = self.buckets.lock();
        let [of_all, of_passers] =
            buckets.entry(resource.to_owned()).or_insert([Bucket { tokens: burst, filled: now }; 2]);
        let (in_line, mut after_passing) = (take(of_all, qps), *of_passers);
        let passing = take(&mut after_passing, qps / 2.0);
        if !urgent || in_line <= passing {
            return in_line;
        }
        *of_passers = after_passing;
        passing
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_passes_and_the_rest_is_spaced_per_resource() {
        let (limiter, start) = (Limiter::new(RateLimit { qps: 4.0, burst: 2 }), Instant::now());
        let waits = |resource, at| [(); 4].map(|()| limiter.reserve(resource, false, at).as_millis());
        assert_eq!(waits("works", start), [0, 0, 250, 500]);
        assert_eq!(waits("leases", start), [0, 0, 250, 500]);
        assert_eq!(waits("works", start + Duration::from_secs(60)), [0, 0, 250, 500]);
    }

    #[test]
    fn urgent_requests_go_first_at_the_cost_of_later_ones() {
        let (limiter, now) = (Limiter::new(RateLimit { qps: 1.0, burst: 1 }), Instant::now());
        let waits = [false, false, false, true, true, true, true, true, false]
            .map(|urgent| limiter.reserve("works", urgent, now).as_secs());
        assert_eq!(waits, [0, 1, 2, 0, 2, 4, 6, 6, 8]);
    }
}
