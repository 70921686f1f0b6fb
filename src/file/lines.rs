//! Text files of lines with comments, such as rules and baselines.

/// The lines that are not blank, with their numbers. A comment, from `#` to the end of its line, is removed.
pub fn statements(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
    let bare = lines.map(|line| line.split('#').next().unwrap_or(line).trim_end());
    (1..).zip(bare).filter(|(_, line)| !line.is_empty())
}
