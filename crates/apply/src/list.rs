//! Lists of fields in messages.

use std::fmt::Display;

const MOST_ITEMS: usize = 40;
const MOST_CHARACTERS: usize = 200;

/// The first few `items` with commas between them, and how many more there are.
pub fn listed(items: &[impl Display]) -> String {
    let shown = items.iter().take(MOST_ITEMS).map(|item| item.to_string().chars().take(MOST_CHARACTERS).collect());
    let more = (items.len() > MOST_ITEMS).then(|| format!("and {} more", items.len() - MOST_ITEMS));
    shown.chain(more).collect::<Vec<String>>().join(", ")
}
