//! Reads the files that users name, where `-` is standard input.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use flotilla_api::documents::{self, MAX_BYTES, MAX_NODES, ReadError};
use serde_json::Value;

/// Reads several files within the limits of one.
#[derive(Default)]
pub(super) struct Reader {
    bytes: usize,
    nodes: usize,
}

impl Reader {
    pub(super) fn read(&mut self, path: &Path) -> Result<Vec<Value>> {
        let in_all = |fault: ReadError| format!("{} and the files before it: {fault}", path.display());
        let bytes = load(path)?;
        self.bytes += bytes.len();
        ensure!(self.bytes <= MAX_BYTES, in_all(ReadError::TooLarge));
        let objects = parse(path, &bytes)?;
        self.nodes += objects.iter().map(documents::nodes).sum::<usize>();
        ensure!(self.nodes <= MAX_NODES, in_all(ReadError::TooManyNodes));
        Ok(objects)
    }
}

/// The documents of all `paths`. Of a folder, its YAML and JSON files count, as with `kubectl apply -f`.
pub(super) fn read_all(paths: &[PathBuf]) -> Result<Vec<Value>> {
    let (mut reader, mut all) = (Reader::default(), Vec::new());
    for path in paths {
        for file in files_at(path).with_context(|| format!("cannot read {}", path.display()))? {
            all.extend(reader.read(&file)?);
        }
    }
    ensure!(!all.is_empty(), "the files hold no object");
    Ok(all)
}

fn files_at(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension().is_some_and(|ending| ["yaml", "yml", "json"].iter().any(|known| ending == *known))
    });
    files.sort();
    Ok(files)
}

pub(super) fn load(path: &Path) -> Result<Vec<u8>> {
    let bytes =
        if path == Path::new("-") { documents::load(io::stdin()) } else { File::open(path).and_then(documents::load) };
    bytes.with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Value>> {
    documents::read(bytes).with_context(|| path.display().to_string())
}
