//! Reads the files that users name, where `-` is standard input.

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use flotilla_api::documents;
use serde_json::Value;

/// The documents of all `paths`. Of a folder, its YAML and JSON files count, as with `kubectl apply -f`.
pub(super) fn read_all(paths: &[PathBuf]) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for path in paths {
        for file in files_at(path).with_context(|| format!("cannot read {}", path.display()))? {
            all.extend(read(&file)?);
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

pub(super) fn read(path: &Path) -> Result<Vec<Value>> {
    parse(path, &load(path)?)
}

pub(super) fn load(path: &Path) -> Result<Vec<u8>> {
    let bytes = if path == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).map(|_| bytes)
    } else {
        fs::read(path)
    };
    bytes.with_context(|| format!("cannot read {}", path.display()))
}

pub(super) fn parse(path: &Path, bytes: &[u8]) -> Result<Vec<Value>> {
    documents::read(bytes).with_context(|| path.display().to_string())
}
