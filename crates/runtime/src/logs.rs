//! Logs on standard error, as text or JSON.

use std::io::{self, Write};

use tracing_subscriber::EnvFilter;

use crate::printable::{escaped, json_escape};

/// How log lines are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    /// For people
    Text,
    /// One JSON object per line
    Json,
}

/// Starts logging. As with klog, `verbosity` 4 adds debug lines; `RUST_LOG` replaces it.
pub fn init_logs(format: LogFormat, verbosity: u8) {
    let level = if verbosity >= 4 { "debug" } else { "info" };
    let chosen = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(format!("warn,flotilla={level}")));
    // kube logs the whole body of an answer that it cannot decode, which may be a list of Secrets.
    let filter =
        ["kube_client=off", "kube_runtime=off"].into_iter().flat_map(str::parse).fold(chosen, EnvFilter::add_directive);
    let logs =
        tracing_subscriber::fmt().with_env_filter(filter).with_target(false).with_writer(|| OneLine(io::stderr()));
    // The only failure is that logging has been started already.
    let _ = match format {
        LogFormat::Text => logs.try_init(),
        LogFormat::Json => logs.json().flatten_event(true).try_init(),
    };
}

/// Gets one record per write, and escapes control characters so that users' text cannot fake a line or drive a
/// terminal.
struct OneLine<W>(W);

impl<W: Write> Write for OneLine<W> {
    fn write(&mut self, record: &[u8]) -> io::Result<usize> {
        let line = escaped(String::from_utf8_lossy(record).trim_end_matches('\n'), json_escape) + "\n";
        self.0.write_all(line.as_bytes()).map(|()| record.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_record_stays_one_plain_line() {
        let mut out = OneLine(Vec::new());
        out.write_all("é\nINFO fake \u{1b}[2J\u{202e}\n".as_bytes()).unwrap();
        assert_eq!(String::from_utf8(out.0).unwrap(), "é\\u000aINFO fake \\u001b[2J\\u202e\n");
    }
}
