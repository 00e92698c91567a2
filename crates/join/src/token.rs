//! Chooses the token with which the hub reaches a Push member.

use std::time::Duration;

use anyhow::{Result, ensure};
use flotilla_api::{ObjectKey, Time, keys};
use serde_json::{Value, json};

use crate::{Claims, MemberAdmin, Validity, objects::ACCOUNT, token_in};

const DAY: i64 = 24 * 3600;
const USUAL_LIFETIME: i64 = 90 * DAY;
/// With a shorter life, a long outage or a restore would lock the hub out, so only the user may choose one.
const SHORTEST_UNASKED: i64 = 30 * DAY;
/// A token with less of its life left has not been renewed in time.
const OVERDUE: f64 = 0.8;
/// kube-apiserver grants no token outside these bounds.
const LIFETIMES: std::ops::RangeInclusive<i64> = 600..=u32::MAX as i64;

/// The token of a join.
pub(crate) struct Token {
    pub(crate) text: String,
    /// For [`keys::TOKEN_LIFETIME`], if that is to be set.
    pub(crate) lifetime: Option<i64>,
    /// What the user should know of it.
    pub(crate) remark: Option<String>,
}

/// `asked` in seconds, unless this hub cannot have such a token.
pub(crate) fn lifetime_in_seconds(asked: Option<Duration>, standalone: bool) -> Result<Option<i64>> {
    let Some(asked) = asked.filter(|asked| !asked.is_zero()) else { return Ok(asked.map(|_| 0)) };
    ensure!(standalone, "tokens cannot expire on a Karmada hub, because Karmada's manager would not renew them");
    let seconds = i64::try_from(asked.as_secs()).ok().filter(|seconds| LIFETIMES.contains(seconds));
    ensure!(seconds.is_some(), "a token must last at least 10m, or 0 for one that does not expire");
    Ok(seconds)
}

/// Gives the hub its account on `member`, and returns the token in the hub's Secret `stored`, or else a new one.
///
/// `asked` is the user's choice of a lifetime. An earlier choice stands until there is another.
pub(crate) async fn choose(
    member: &MemberAdmin,
    stored: Option<&Value>,
    asked: Option<i64>,
    standalone: bool,
) -> Result<Token> {
    let account = member.account();
    let had_account = member.client.get(&ACCOUNT, &account).await?.is_some();
    member.ensure_account(&account, Some(account.name()), &json!({})).await?;
    let earlier = stored.and_then(|it| it["metadata"]["annotations"][keys::TOKEN_LIFETIME].as_str()?.parse().ok());
    if let Some(text) = stored.and_then(token_in)
        && is_as_asked(Claims::of(&text), asked, earlier)
        && !Claims::of(&text).is_some_and(|it| it.account == account && is_spent(&it, had_account, Time::now()))
        && member.accepts(&text).await
    {
        return Ok(Token { text, lifetime: None, remark: None });
    }

    let lifetime = standalone.then(|| asked.or(earlier).unwrap_or(USUAL_LIFETIME));
    let mut remark = None;
    if let Some(seconds) = lifetime.filter(|seconds| *seconds > 0) {
        let (text, expiry) = member.expiring_token(&account, seconds).await?;
        let granted = Claims::of(&text).and_then(|claims| claims.validity).map_or(seconds, Validity::seconds);
        if is_long_enough(granted, seconds) {
            let former = stored.and_then(token_in).and_then(|text| Claims::of(&text)?.validity);
            let remark = remark_on_renewal(expiry, former.filter(|_| had_account), &account);
            return Ok(Token { text, lifetime, remark: Some(remark) });
        }
        let accept = format!("to take the short one, join with --token-lifetime={granted}s");
        ensure!(
            asked.is_none() && seconds == USUAL_LIFETIME,
            "the member would let a token last only until {expiry}, and a longer outage would lock the hub out; \
             {accept}, or with --token-lifetime=0 for one that does not expire"
        );
        remark = Some(format!(
            "the member would let a token last only until {expiry}, so it gets one that does not expire; {accept}"
        ));
    }
    let (text, expiry) = member.lasting_token(&account).await?;
    let remark = match expiry {
        Some(expiry) if lifetime > Some(0) => Some(remark_on_renewal(expiry, None, &account)),
        Some(expiry) => Some(format!("the member's token expires at {expiry}; join again to renew it")),
        None => remark,
    };
    Ok(Token { text, lifetime, remark })
}

/// For a token that the manager renews. A `former` token of `account` is named if it outlasts the new one.
fn remark_on_renewal(expiry: Time, former: Option<Validity>, account: &ObjectKey) -> String {
    let renewed = format!("the member's token expires at {expiry}; the manager renews it long before");
    let Some(former) = former.filter(|former| former.expires > expiry.unix()) else { return renewed };
    format!(
        "{renewed}. The former token works until {}; to revoke it, delete the ServiceAccount {account} on the member \
         and join again",
        Time::from_unix(former.expires)
    )
}

/// The member reads its clock twice for one token, so what it grants can be a second short.
fn is_long_enough(granted: i64, asked: i64) -> bool {
    granted >= asked.min(SHORTEST_UNASKED) - 1
}

fn is_as_asked(stored: Option<Claims>, asked: Option<i64>, earlier: Option<i64>) -> bool {
    let expires = stored.is_some_and(|claims| claims.validity.is_some());
    match asked {
        None => true,
        Some(0) => !expires || earlier == Some(0),
        Some(_) => expires && earlier == asked,
    }
}

/// Whether a token of the hub's account must be replaced, even if the member still takes it. The member goes on taking
/// that of a deleted account for some seconds.
fn is_spent(stored: &Claims, had_account: bool, now: Time) -> bool {
    !had_account || stored.validity.is_some_and(|validity| validity.left(now) < OVERDUE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(expires: Option<i64>) -> Claims {
        Claims { account: ObjectKey::new("n", "a"), validity: expires.map(|expires| Validity { issued: 0, expires }) }
    }

    #[test]
    fn a_token_is_kept_only_if_it_is_what_the_user_asks_for() {
        for (expires, asked, earlier, wanted) in [
            (None, None, Some(600), true),
            (Some(600), Some(600), Some(600), true),
            (Some(600), Some(900), Some(600), false),
            (Some(600), Some(0), None, false),
            (None, Some(0), None, true),
            // Keeping this one would lock the hub out, since the join goes on to revoke it.
            (None, Some(600), Some(600), false),
        ] {
            assert_eq!(is_as_asked(Some(claims(expires)), asked, earlier), wanted, "{expires:?} {asked:?} {earlier:?}");
        }
    }

    #[test]
    fn a_token_is_spent_if_it_is_overdue_or_its_account_was_deleted() {
        let spent = |expires, had_account, now| is_spent(&claims(expires), had_account, Time::from_unix(now));
        assert_eq!([150, 250].map(|now| spent(Some(1000), true, now)), [false, true]);
        assert_eq!([true, false].map(|had_account| spent(None, had_account, 0)), [false, true]);
    }

    #[test]
    fn a_former_token_is_named_only_if_it_outlasts_the_new_one() {
        let remark = |former: Claims| remark_on_renewal(Time::from_unix(600), former.validity, &former.account);
        let named = [None, Some(600), Some(900)].map(|it| remark(claims(it)).contains("until 1970-01-01T00:15:00Z"));
        assert_eq!(named, [false, false, true]);
        assert!(!remark(claims(Some(600))).contains("former"));
    }

    #[test]
    fn a_lifetime_needs_a_standalone_hub_and_ten_minutes() {
        let seconds = |asked: Option<u64>, standalone| lifetime_in_seconds(asked.map(Duration::from_secs), standalone);
        assert_eq!([None, Some(0), Some(600)].map(|asked| seconds(asked, true).unwrap()), [None, Some(0), Some(600)]);
        assert_eq!([None, Some(0)].map(|asked| seconds(asked, false).unwrap()), [None, Some(0)]);
        assert!(seconds(Some(599), true).unwrap_err().to_string().contains("at least 10m"));
        assert!(seconds(Some(600), false).unwrap_err().to_string().contains("Karmada hub"));
    }
}
