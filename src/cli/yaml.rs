//! The YAML files that people write, with errors in words that name the cause.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Result, anyhow};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, MessageFormatter, UserMessageFormatter};

pub(super) fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let file = File::open(path)?;
    DecodeReaderBytesBuilder::new().strip_bom(true).build(file).read_to_end(&mut bytes)?;
    String::from_utf8(bytes).map_err(|error| {
        let before = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = 1 + memchr::memchr_iter(b'\n', before).count();
        anyhow!("line {line}: it is not UTF-8; save the file as that")
    })
}

/// An empty text is an empty list.
pub(super) fn parse_list<T: DeserializeOwned>(text: &str) -> Result<Vec<T>> {
    let options = serde_saphyr::options! { with_snippet: false };
    let items: Option<Vec<T>> = serde_saphyr::from_str_with_options(text, options)
        .map_err(|error| anyhow!(error.render_with_formatter(&PlainWords)))?;
    Ok(items.unwrap_or_default())
}

/// The library names the parser's event that it expected.
struct PlainWords;

impl MessageFormatter for PlainWords {
    fn format_message<'a>(&self, error: &'a Error) -> Cow<'a, str> {
        match error {
            Error::Unexpected { expected: "sequence start", .. } => {
                "expected a list, in brackets or with `- ` before each item,".into()
            }
            Error::Unexpected { expected: "mapping start", .. } => {
                "expected `key: value`, with a plain space after the colon,".into()
            }
            Error::Unexpected { expected: "string scalar", .. } => {
                "expected one text, in quotes if it has `: ` or starts with a bracket,".into()
            }
            _ => UserMessageFormatter.format_message(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn an_error_says_what_belongs_there_and_where() {
        for (text, wanted, place) in [
            ("- deny: rm a", "a list", "line 1, column 9"),
            ("- deny:\u{a0}[a]", "a plain space", "line 1, column 3"),
            ("- deny:\n  - git commit -m fix: a", "in quotes", "line 2, column 5"),
        ] {
            let error = parse_list::<BTreeMap<String, Vec<String>>>(text).unwrap_err().to_string();
            assert!(error.contains(wanted) && error.contains(place), "{error}");
        }
    }

    #[test]
    fn a_file_in_a_code_page_is_refused_with_its_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"- a\n- caf\xe9\n").unwrap();
        assert!(read_text(file.path()).unwrap_err().to_string().starts_with("line 2: "));
    }
}
