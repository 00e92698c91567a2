//! What a ServiceAccount's token says of itself. Nothing here checks its signature.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use flotilla_api::{ObjectKey, Time};
use serde_json::Value;

/// The claims of a ServiceAccount's token.
pub struct Claims {
    /// The ServiceAccount.
    pub account: ObjectKey,
    /// `None` if the token does not expire.
    pub validity: Option<Validity>,
}

/// The time for which a token or certificate holds, in seconds since the Unix epoch.
#[derive(Clone, Copy)]
pub struct Validity {
    /// Its start.
    pub issued: i64,
    /// Its end.
    pub expires: i64,
}

impl Claims {
    /// `None` if `token` is of another sort.
    pub fn of(token: &str) -> Option<Self> {
        let claims: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
        let (namespace, name) = claims["sub"].as_str()?.strip_prefix("system:serviceaccount:")?.split_once(':')?;
        let times = claims["iat"].as_i64().zip(claims["exp"].as_i64());
        let validity = times.map(|(issued, expires)| Validity { issued, expires });
        Some(Self { account: ObjectKey::new(namespace, name), validity })
    }
}

impl Validity {
    /// Its length.
    pub fn seconds(self) -> i64 {
        self.expires.saturating_sub(self.issued)
    }

    /// The share of it that is left, from 0 to 1.
    pub fn left(self, now: Time) -> f64 {
        (self.expires.saturating_sub(now.unix()) as f64 / self.seconds().max(1) as f64).clamp(0.0, 1.0)
    }
}
