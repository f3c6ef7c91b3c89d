//! JSON whose values stay raw until asked for. Where a value lies in the text gives its line, and
//! one of the wrong type is skipped alone.

use std::collections::BTreeMap;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::file_system::MAX_BYTES;
use crate::json::without_lone_surrogates;

#[derive(Default, Deserialize)]
pub(crate) struct Object<'a>(#[serde(borrow)] pub BTreeMap<String, &'a RawValue>);

pub(crate) fn read<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

impl<'a> Object<'a> {
    pub(crate) fn get<T: Deserialize<'a>>(&self, key: &str) -> Option<T> {
        read(self.0.get(key)?)
    }

    pub(crate) fn object(&self, key: &str) -> Object<'a> {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn items(&self, key: &str) -> Vec<&'a RawValue> {
        self.get(key).unwrap_or_default()
    }

    pub(crate) fn texts(&self, key: &str) -> Vec<String> {
        self.items(key).into_iter().filter_map(read).collect()
    }
}

/// The text of a file, and where its lines end.
pub(crate) struct Document {
    pub text: String,
    line_ends: Vec<usize>,
}

impl Document {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Document, String> {
        if bytes.len() > MAX_BYTES {
            return Err(format!("larger than {} MiB", MAX_BYTES >> 20));
        }
        let mut decoded = Vec::with_capacity(bytes.len());
        let mut decoder = DecodeReaderBytesBuilder::new().strip_bom(true).build(bytes);
        decoder.read_to_end(&mut decoded).map_err(|error| error.to_string())?;
        let text = without_lone_surrogates(&String::from_utf8_lossy(&decoded)).into_owned();
        Ok(Document { line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(), text })
    }

    /// An empty file is an empty object, as it is to the client.
    pub(crate) fn top(&self) -> Result<Object<'_>, String> {
        if self.text.trim().is_empty() {
            return Ok(Object::default());
        }
        serde_json::from_str(&self.text).map_err(|error| {
            if error.is_data() {
                "not a JSON object".to_owned()
            } else {
                format!("not valid JSON: {error}")
            }
        })
    }

    /// Returns the line of a value that was read from this document.
    pub(crate) fn line(&self, value: &RawValue) -> Option<u32> {
        let offset = value.get().as_ptr().addr().checked_sub(self.text.as_ptr().addr())?;
        u32::try_from(1 + self.line_ends.partition_point(|&end| end < offset)).ok()
    }
}
