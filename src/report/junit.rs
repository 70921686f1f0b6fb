//! JUnit XML, which CI services show as test results.

use std::fmt::{self, Write};

/// How one test ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// It found nothing wrong.
    Passed,
    /// It gave no verdict, for this reason.
    Skipped(String),
    /// It found a fault.
    Failed {
        /// One line.
        message: String,
        /// Any number of lines.
        details: String,
    },
}

/// One test.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TestCase {
    /// What CI services group it under: its `classname`.
    pub group: String,
    /// Its name.
    pub name: String,
    /// How it ended.
    pub status: Status,
}

/// A list of tests. `Display` writes the XML document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Suite {
    /// Its name.
    pub name: String,
    /// Its tests.
    pub cases: Vec<TestCase>,
}

impl fmt::Display for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |is: fn(&Status) -> bool| self.cases.iter().filter(|case| is(&case.status)).count();
        let failures = count(|status| matches!(status, Status::Failed { .. }));
        let skipped = count(|status| matches!(status, Status::Skipped(_)));
        let counts = format!(r#"tests="{}" failures="{failures}" errors="0""#, self.cases.len());
        writeln!(f, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        writeln!(f, "<testsuites {counts}>")?;
        writeln!(f, r#"  <testsuite name="{}" {counts} skipped="{skipped}">"#, Escaped(&self.name))?;
        for TestCase { group, name, status } in &self.cases {
            write!(f, r#"    <testcase classname="{}" name="{}">"#, Escaped(group), Escaped(name))?;
            match status {
                Status::Passed => {}
                Status::Skipped(why) => write!(f, r#"<skipped message="{}"/>"#, Escaped(why))?,
                Status::Failed { message, details } => {
                    write!(f, r#"<failure message="{}">{}</failure>"#, Escaped(message), Escaped(details))?;
                }
            }
            writeln!(f, "</testcase>")?;
        }
        writeln!(f, "  </testsuite>\n</testsuites>")
    }
}

/// Text that stays text in XML and HTML, also between double quotes.
pub(crate) struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            '\t' | '\n' => f.write_char(character),
            '\r' | '\u{7f}'..='\u{9f}' => write!(f, "&#{};", u32::from(character)),
            // XML 1.0 has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(character),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_each_status_and_keeps_text_as_text() {
        let case = |name: &str, status| TestCase { group: "g".into(), name: name.into(), status };
        let failed = Status::Failed { message: "\"x\" & y".into(), details: "]]>\u{1b}[0m".into() };
        let cases =
            vec![case("a", Status::Passed), case("x < y", failed), case("c", Status::Skipped("no".into()))];
        let expected = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="3" failures="1" errors="0">
  <testsuite name="s" tests="3" failures="1" errors="0" skipped="1">
    <testcase classname="g" name="a"></testcase>
    <testcase classname="g" name="x &lt; y"><failure message="&quot;x&quot; &amp; y">]]&gt;�[0m</failure></testcase>
    <testcase classname="g" name="c"><skipped message="no"/></testcase>
  </testsuite>
</testsuites>
"#;
        assert_eq!(Suite { name: "s".into(), cases }.to_string(), expected);
    }
}
