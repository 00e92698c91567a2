//! `flotilla completion`.

use std::io::{self, Write};

use clap_complete::Shell;

use crate::cli;

pub(crate) fn run(shell: Shell) -> anyhow::Result<()> {
    // The generator panics when its output fails, so it does not get standard output itself.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli::command(), "flotilla", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
