//! One pass over a block that finds every place worth a closer look, without parsing it.
//!
//! Inside a JSON string a quote is escaped, so `"tool_use"` with bare quotes is always structure, never quoted text.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};

use crate::source::blocks::Block;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Sign {
    /// The end of `"tool_use"` as a type.
    Call,
    /// The end of `"tool_result"`.
    Result,
    /// A user row, or a prompt typed while the agent worked.
    User,
    /// The end of `"permissionMode"`.
    Mode,
    /// An SDK event or the end of an SDK turn.
    Stream,
    /// Something that only a failure or a block leaves.
    Trouble,
}

pub struct Skimmed {
    pub block: Block,
    pub signs: Vec<(usize, Sign)>,
    pub line_breaks: u64,
}

/// Four bytes of each sign, in eight groups. A place is a candidate if the low halves of its four bytes all occur, at
/// their positions, in one group. This is the Teddy algorithm, cut down and joined with the count of lines: it takes a
/// third of the time of `aho-corasick`'s, or of one `memmem` pass for each sign.
const PROBES: [&[&[u8; 4]]; 8] = [
    &[b"use\""],
    &[b"ult\""],
    &[b"ror\""],
    &[b"ser\""],
    &[b"ode\""],
    &[b"k:\\n"],
    &[b"x_vi", b"xVio"],
    &[b"n_de"],
];

/// For each position and low half, a bit for each group that has it.
const GROUPS: [[u8; 16]; 4] = {
    let mut tables = [[0; 16]; 4];
    let mut index = 0;
    while index < PROBES.len() * 8 {
        let (group, member, position) = (index / 8, index / 4 % 2, index % 4);
        if member < PROBES[group].len() {
            tables[position][PROBES[group][member][position] as usize % 16] |= 1 << group;
        }
        index += 1;
    }
    tables
};

const LANES: usize = 64;
/// Probed without a branch, and then confirmed while it is still in the nearest cache.
const PAGE: usize = LANES * 64;
const OVERLAP: usize = 3;

pub fn skim(block: Block) -> Skimmed {
    let mut signs = Vec::with_capacity(block.bytes().len().min(1 << 20) / 1024);
    let line_breaks = find_signs(block.bytes(), &mut signs);
    Skimmed { block, signs, line_breaks }
}

/// Returns the number of line breaks.
pub fn find_signs(bytes: &[u8], signs: &mut Vec<(usize, Sign)>) -> u64 {
    dispatch!(Level::new(), simd => find_with(simd, bytes, signs))
}

#[inline(always)]
fn find_with<S: Simd>(simd: S, bytes: &[u8], signs: &mut Vec<(usize, Sign)>) -> u64 {
    let table = |position: usize| u8x64::block_splat(u8x16::from_slice(simd, &GROUPS[position]));
    let tables = [table(0), table(1), table(2), table(3)];
    let mut line_breaks = 0;
    let mut candidates = [0; PAGE / LANES];
    let mut padded;
    for start in (0..bytes.len()).step_by(PAGE) {
        let page = match bytes[start..].first_chunk() {
            Some(page) => page,
            None => {
                padded = [0; PAGE + OVERLAP];
                padded[..bytes.len() - start].copy_from_slice(&bytes[start..]);
                &padded
            }
        };
        let mut rows = 0;
        for (row, found) in candidates.iter_mut().enumerate() {
            let at = |shift: usize| u8x64::from_slice(simd, &page[row * LANES + shift..][..LANES]);
            let groups = |shift: usize| tables[shift].swizzle_dyn_within_blocks(at(shift) & 15);
            *found = !(groups(0) & groups(1) & groups(2) & groups(3)).simd_eq(0).to_bitmask();
            rows |= u64::from(*found != 0) << row;
            line_breaks += u64::from(at(0).simd_eq(b'\n').to_bitmask().count_ones());
        }
        for row in set_bits(rows) {
            for end in set_bits(candidates[row]).map(|lane| start + row * LANES + lane + 4) {
                if let Some(sign) = bytes.split_at_checked(end).and_then(|(before, after)| sign(before, after)) {
                    signs.push((end, sign));
                }
            }
        }
    }
    line_breaks
}

#[inline(always)]
fn set_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// `before` ends with a probe's four bytes.
#[inline(always)]
fn sign(before: &[u8], after: &[u8]) -> Option<Sign> {
    let typed = |value: &[u8]| before.strip_suffix(value).is_some_and(|key| ends_with(key, &[b"\"type\"", b":"]).is_some());
    let failed = || before.ends_with(b"\"is_error\"") && starts_with(after, &[b":", b"true"]).is_some();
    Some(match before.last_chunk::<4>()? {
        b"use\"" if typed(b"\"tool_use\"") => Sign::Call,
        b"ult\"" if before.ends_with(b"\"tool_result\"") => Sign::Result,
        b"ser\"" if typed(b"\"user\"") => Sign::User,
        b"ode\"" if before.ends_with(b"\"permissionMode\"") => Sign::Mode,
        b"ode\"" if before.ends_with(b"\"commandMode\"") => Sign::User,
        b"ult\"" if typed(b"\"result\"") => Sign::Stream,
        b"n_de" if before.ends_with(b"\"permission_de") => Sign::Stream,
        b"ror\"" if failed() || before.ends_with(b"\"hook_blocking_error\"") => Sign::Trouble,
        b"k:\\n" if before.ends_with(b" feedback:\\n") || before.ends_with(b" by hook:\\n") => Sign::Trouble,
        b"x_vi" if before.ends_with(b"/sandbox_vi") => Sign::Trouble,
        b"xVio" if before.ends_with(b"\"sandboxVio") && !after.starts_with(b"lations\":[]") => Sign::Trouble,
        _ => return None,
    })
}

/// What follows `tokens`, if `bytes` starts with them. Blanks may stand before and between them.
#[inline(always)]
pub fn starts_with<'a>(bytes: &'a [u8], tokens: &[&[u8]]) -> Option<&'a [u8]> {
    tokens.iter().try_fold(bytes, |rest, token| rest.trim_ascii_start().strip_prefix(*token))
}

/// What precedes `tokens`, if `bytes` ends with them.
#[inline(always)]
pub fn ends_with<'a>(bytes: &'a [u8], tokens: &[&[u8]]) -> Option<&'a [u8]> {
    tokens.iter().try_rfold(bytes, |rest, token| rest.trim_ascii_end().strip_suffix(*token))
}

/// The value of `key` and what follows it, if `bytes` starts with `, key: "value"` and the value has no escapes.
#[inline(always)]
pub fn next_member<'a>(bytes: &'a [u8], key: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    string_value(starts_with(bytes, &[b",", key])?)
}

/// The same, for bytes that start after the key.
#[inline(always)]
pub fn string_value(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let value = starts_with(bytes, &[b":", b"\""])?;
    let end = memchr::memchr3(b'"', b'\\', b'\n', value).filter(|&end| value[end] == b'"')?;
    Some((&value[..end], &value[end + 1..]))
}

/// The call's id, if `bytes` ends with the way that the client opens the result of a call that ran.
#[inline(always)]
pub fn answered_id(bytes: &[u8]) -> Option<&[u8]> {
    let before = ends_with(bytes, &[b"\"", b",", b"\"type\"", b":", b"\"tool_result\""])?;
    let start = memchr::memrchr(b'"', before)?;
    ends_with(&before[..start], &[b"\"tool_use_id\"", b":"]).map(|_| &before[start + 1..])
}

/// Whether `at` is in a row that only logs what was sent to the model, and so repeats calls and results.
#[inline(always)]
pub fn in_request_log(bytes: &[u8], at: usize) -> bool {
    let line = &bytes[memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |found| found + 1)..];
    // A whole row can follow a cut one on the same line.
    line.starts_with(b"{\"type\":\"api-request") && {
        let line = &line[..memchr::memchr(b'\n', line).unwrap_or(line.len())];
        memchr::memmem::find(line, b"\"uuid\"").is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn signs(text: &str) -> Vec<Sign> {
        let mut signs = Vec::new();
        find_signs(text.as_bytes(), &mut signs);
        signs.into_iter().map(|(_, sign)| sign).collect()
    }

    #[test]
    fn each_sign_is_found_at_any_alignment() {
        let examples = [
            (r#""type":"tool_use""#, Sign::Call),
            (r#""tool_result""#, Sign::Result),
            (r#""type" : "user""#, Sign::User),
            (r#""permissionMode""#, Sign::Mode),
            (r#""type":"result""#, Sign::Stream),
            (r#""permission_denied""#, Sign::Stream),
            (r#""is_error": true"#, Sign::Trouble),
            (r#""hook_blocking_error""#, Sign::Trouble),
            (r"Stop hook feedback:\n", Sign::Trouble),
            (r"blocked by hook:\n", Sign::Trouble),
            ("</sandbox_violations>", Sign::Trouble),
            (r#""sandboxViolations":["x"]"#, Sign::Trouble),
        ];
        for (text, sign) in examples {
            for padding in (0..70).chain(PAGE - 30..PAGE + 5) {
                assert_eq!(signs(&format!("{}{text}", " ".repeat(padding))), [sign], "{text} after {padding}");
            }
        }
    }

    #[test]
    fn a_quoted_transcript_has_no_signs() {
        assert_eq!(signs(r#"{\"type\":\"tool_result\",\"is_error\":true} "is_error":false"#), []);
    }
}
