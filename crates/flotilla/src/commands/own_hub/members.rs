//! The number of etcd members. New members on empty volumes would form an empty hub of their own, so the number changes
//! only when every member has been restored from a snapshot.

use anyhow::{Result, ensure};

use super::keys::{ENCRYPTION_KEY, Files};

/// The hub's pods mount the file that ends in their number of members, so they cannot start with another number.
const RECORD: &str = "etcd-members-";

/// The number that the volumes were made for: as recorded, or else that of the `claims`. None if there is no claim.
pub(super) fn present(files: &Files, claims: usize) -> Option<usize> {
    let recorded = files.keys().find_map(|file| file.strip_prefix(RECORD)?.parse().ok());
    // Such keys are from a chart that ran one member. Without hooks, the claims of further ones may exist already.
    let is_from_one = files.contains_key("ca.key") && !files.contains_key(ENCRYPTION_KEY);
    (claims > 0).then(|| recorded.unwrap_or(if is_from_one { 1 } else { claims }))
}

pub(super) fn record(files: &mut Files, members: usize) {
    files.retain(|file, _| !file.starts_with(RECORD));
    files.insert(format!("{RECORD}{members}"), members.to_string());
}

/// Whether `wanted` members may start, after `restored` Jobs of a restore have succeeded.
pub(super) fn check(present: Option<usize>, wanted: usize, restored: usize) -> Result<()> {
    ensure!(
        restored == 0 || restored == wanted,
        "the restore has succeeded for {restored} etcd members, and hub.replicas is {wanted}; keep hub.restore set until \
         each member is restored"
    );
    let present = present.unwrap_or(wanted);
    ensure!(
        restored == wanted || present == wanted,
        "hub.replicas cannot change from {present} to {wanted} without a restore: take a snapshot, and name it in \
         hub.restore"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_number_changes_only_with_a_whole_restore() {
        for (recorded, claims, wanted, restored, may_start) in [
            (None, 0, 3, 0, true),
            (Some(1), 0, 3, 0, true),
            (None, 1, 1, 0, true),
            (None, 1, 3, 0, false),
            (None, 3, 1, 0, false),
            (Some(1), 3, 1, 0, true),
            (Some(1), 3, 3, 0, false),
            (Some(1), 3, 3, 3, true),
            (Some(3), 3, 3, 2, false),
            (Some(3), 3, 1, 1, true),
        ] {
            let mut files = Files::new();
            recorded.into_iter().for_each(|members| record(&mut files, members));
            let answer = check(present(&files, claims), wanted, restored);
            assert_eq!(answer.is_ok(), may_start, "{recorded:?} {claims} {wanted} {restored}");
        }
    }

    #[test]
    fn keys_that_a_manifest_held_stand_for_one_member_whatever_claims_there_are() {
        let files = |names: &[&str]| Files::from_iter(names.iter().map(|name| ((*name).to_owned(), String::new())));
        assert_eq!(present(&files(&["ca.key"]), 3), Some(1));
        assert_eq!(present(&files(&["ca.key", ENCRYPTION_KEY]), 3), Some(3));
    }
}
