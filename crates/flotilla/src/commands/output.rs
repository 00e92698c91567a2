//! Prints tables, trees and documents. Users' text is escaped, and colour appears only on a terminal.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use flotilla_inspect::{NotSeen, Problem, status::CauseGroup};
use flotilla_runtime::{printable, printable_json};
use serde::Serialize;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Json,
    Yaml,
}

impl Format {
    /// `value` with a final line break, and with no character that could drive a terminal.
    pub(super) fn document(self, value: &impl Serialize) -> Result<String> {
        if let Self::Yaml = self {
            let yaml = serde_saphyr::to_string(value)?;
            if printable(&yaml) == yaml {
                return Ok(yaml);
            }
        }
        // JSON is YAML too, and can escape any character.
        Ok(printable_json(&serde_json::to_string_pretty(value)?) + "\n")
    }
}

#[derive(clap::Args)]
pub(crate) struct OutputFlags {
    /// Print a document instead of text
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Format>,
}

impl From<Option<Format>> for OutputFlags {
    fn from(output: Option<Format>) -> Self {
        Self { output }
    }
}

impl OutputFlags {
    pub(super) fn is_text(&self) -> bool {
        self.output.is_none()
    }

    pub(super) fn render<T: Serialize>(&self, report: &T, text: impl FnOnce(&T, Style) -> String) -> Result<String> {
        let colour = io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|set| set.is_empty());
        Ok(match self.output {
            Some(Format::Json) => Format::Json.document(report)?,
            Some(Format::Yaml) => format!("---\n{}", Format::Yaml.document(report)?),
            None => text(report, Style { colour }),
        })
    }

    pub(super) fn print<T: Serialize>(&self, report: &T, text: impl FnOnce(&T, Style) -> String) -> Result<()> {
        Ok(io::stdout().write_all(self.render(report, text)?.as_bytes())?)
    }
}

/// Prints one line of progress.
pub(super) fn say(line: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", one_line(line.as_ref()))?)
}

/// Prints one line on standard error, which keeps it out of a document.
pub(super) fn warn(line: &str) {
    eprintln!("warning: {}", one_line(line));
}

/// Asks `question` on a terminal. Anywhere else the answer is no.
pub(super) fn is_confirmed(question: &str) -> Result<bool> {
    if !io::stdin().is_terminal() {
        return Ok(false);
    }
    eprint!("{question} [y/N] ");
    let mut answer = String::new();
    anyhow::ensure!(io::stdin().read_line(&mut answer)? > 0, "there was no answer");
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Ends the program as the argument parser does, with code 2, for a mistake that the parser cannot see.
pub(super) fn exit_for_usage(mistake: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, one_line(mistake) + "\n").exit()
}

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Plain,
    Good,
    Bad,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    colour: bool,
}

impl Style {
    pub(super) fn line(self, tone: Tone, text: &str) -> String {
        match tone {
            Tone::Good if self.colour => format!("\x1b[32m{}\x1b[0m\n", one_line(text)),
            Tone::Bad if self.colour => format!("\x1b[31m{}\x1b[0m\n", one_line(text)),
            _ => one_line(text) + "\n",
        }
    }

    pub(super) fn problem(self, Problem { what, remedy }: &Problem) -> String {
        self.line(Tone::Bad, &format!("Wrong: {what}")) + &self.line(Tone::Plain, &format!("  To do: {remedy}"))
    }

    pub(super) fn cause(self, CauseGroup { cause, workloads, .. }: &CauseGroup) -> String {
        self.line(Tone::Bad, &format!("{workloads} workload{}: {cause}", if *workloads == 1 { "" } else { "s" }))
    }

    /// The closing lines of a report whose user may not read everything.
    pub(super) fn not_seen(self, not_seen: &NotSeen) -> String {
        let lines = not_seen.0.iter().map(|it| self.line(Tone::Plain, &format!("  {}: {}", it.objects, it.hides)));
        let heading = if not_seen.is_empty() { "" } else { "\nNot seen with your rights:\n" };
        heading.to_owned() + &lines.collect::<String>()
    }

    /// Columns as kubectl sets them.
    pub(super) fn table<const N: usize>(self, head: [&str; N], rows: Vec<(Tone, [String; N])>) -> String {
        self.columns(
            head.map(str::to_owned).into(),
            rows.into_iter().map(|(tone, cells)| (tone, cells.into())).collect(),
        )
    }

    /// Like [`Style::table`]. The last cell of a short row runs on through the remaining columns.
    pub(super) fn columns(self, head: Vec<String>, rows: Vec<(Tone, Vec<String>)>) -> String {
        let mut widths = vec![0; head.len()];
        let rows = [(Tone::Plain, head)].into_iter().chain(rows);
        let rows =
            Vec::from_iter(rows.map(|(tone, cells)| (tone, Vec::from_iter(cells.iter().map(|it| one_line(it))))));
        for (_, cells) in &rows {
            for (width, cell) in widths.iter_mut().zip(cells).take(cells.len().saturating_sub(1)) {
                *width = cell.chars().count().max(*width);
            }
        }
        let padded = |cells: &[String]| {
            let pad = |(cell, width): (&String, &usize)| {
                cell.clone() + &" ".repeat(width.saturating_sub(cell.chars().count()) + 3)
            };
            cells.iter().zip(&widths).map(pad).collect::<String>()
        };
        rows.iter().map(|(tone, cells)| self.line(*tone, padded(cells).trim_end())).collect()
    }

    pub(super) fn tree(self, root: &Node) -> String {
        self.line(root.tone, &root.text) + &self.branches(root, "")
    }

    fn branches(self, node: &Node, indent: &str) -> String {
        let mut text = String::new();
        for (index, child) in node.children.iter().enumerate() {
            let (fork, below) =
                if index + 1 == node.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            text += &format!("{indent}{fork}{}", self.line(child.tone, &child.text));
            text += &self.branches(child, &format!("{indent}{below}"));
        }
        text
    }
}

pub(super) struct Node {
    text: String,
    tone: Tone,
    children: Vec<Node>,
}

impl Node {
    pub(super) fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), tone: Tone::Plain, children: Vec::new() }
    }

    pub(super) fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    pub(super) fn with(mut self, children: impl IntoIterator<Item = Self>) -> Self {
        self.children.extend(children);
        self
    }
}

fn one_line(text: &str) -> String {
    printable(&text.replace('\n', " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn documents_keep_their_values_and_hold_no_control_character() {
        let value = serde_json::json!({"a\u{202e}": "b\u{202e}", "c": "\u{9b}\x1b\n\t"});
        for format in [Format::Json, Format::Yaml] {
            let text = format.document(&value).unwrap();
            assert!(text.bytes().all(|byte| byte == b'\n' || (b' '..=b'~').contains(&byte)), "{text:?}");
            assert_eq!(flotilla_api::documents::read(text.as_bytes()).unwrap()[0], value);
        }
    }

    #[test]
    fn tables_and_trees_keep_users_text_on_its_line() {
        let row = ["é".to_owned(), "a\nb\x1b[2J".to_owned()];
        assert_eq!(
            Style::default().table(["NAME", "WHY"], vec![(Tone::Bad, row)]),
            "NAME   WHY\né      a b\\u{1b}[2J\n"
        );
        let tree = Node::new("a").with([Node::new("b").with([Node::new("c")]), Node::new("d\n")]);
        assert_eq!(Style::default().tree(&tree), "a\n├─ b\n│  └─ c\n└─ d \n");
    }
}
