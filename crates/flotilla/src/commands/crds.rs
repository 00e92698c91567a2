//! `flotilla crds`.

use std::io::{self, Write};

pub(crate) fn run() -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    for manifest in flotilla_api::crds::manifests() {
        write!(stdout, "---\n{}", serde_saphyr::to_string(&manifest)?)?;
    }
    Ok(stdout.flush()?)
}
