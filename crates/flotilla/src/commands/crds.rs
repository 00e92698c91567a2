//! `flotilla crds`.

use std::io::{self, Write};

use crate::controllers::CONTROLLERS;

pub(crate) fn run() -> anyhow::Result<()> {
    let mut stdout = io::stdout().lock();
    let own = CONTROLLERS.iter().flat_map(|controller| controller.kinds).map(|kind| (kind.definition)());
    for manifest in own.chain(flotilla_api::crds::manifests()) {
        write!(stdout, "---\n{}", serde_saphyr::to_string(&manifest)?)?;
    }
    Ok(stdout.flush()?)
}
