//! The difference between two encodings of a message.
//!
//! A patch works on bytes, so it serves every fact and check without knowing any, and fields that
//! only a newer agent knows pass through an older aggregator unharmed.

use std::ops::Range;

use prost::encoding::{WireType, decode_key, decode_varint};

use crate::Patch;

/// A step costs about three bytes, so a shorter run of equal bytes is cheaper to send again.
const MIN_RUN: usize = 4;
/// Text can happen to parse as nested messages, to any depth.
const MAX_DEPTH: u32 = 8;

impl Patch {
    pub fn between(old: &[u8], new: &[u8]) -> Self {
        let mut differ = Differ { old, new, runs: Vec::new() };
        differ.compare(0..old.len(), 0..new.len(), 0);

        let mut patch = Self::default();
        let (mut old_at, mut new_at, mut keep) = (0, 0, 0);
        let end = Run { old: old.len(), new: new.len(), len: 0 };
        for run in differ.runs.iter().filter(|run| run.len >= MIN_RUN).chain([&end]) {
            let (skip, inserted) = (run.old - old_at, &new[new_at..run.new]);
            if skip > 0 || !inserted.is_empty() {
                patch.steps.extend([keep, skip, inserted.len()].map(|count| count as u32));
                patch.inserted.extend_from_slice(inserted);
                keep = 0;
            }
            keep += run.len;
            (old_at, new_at) = (run.old + run.len, run.new + run.len);
        }
        patch
    }

    /// `None` if the patch was not made for these bytes.
    pub fn apply(&self, mut old: &[u8]) -> Option<Vec<u8>> {
        let (steps, []) = self.steps.as_chunks() else { return None };
        let mut inserted = self.inserted.as_slice();
        let mut new = Vec::with_capacity(old.len() + inserted.len());
        for &[keep, skip, insert] in steps {
            new.extend_from_slice(old.split_off(..keep as usize)?);
            old.split_off(..skip as usize)?;
            new.extend_from_slice(inserted.split_off(..insert as usize)?);
        }
        new.extend_from_slice(old);
        inserted.is_empty().then_some(new)
    }
}

/// Bytes that both encodings hold.
struct Run {
    old: usize,
    new: usize,
    len: usize,
}

struct Differ<'a> {
    old: &'a [u8],
    new: &'a [u8],
    runs: Vec<Run>,
}

impl Differ<'_> {
    /// Walks two messages field by field, for as long as they parse, and the rest as plain bytes.
    fn compare(&mut self, mut old: Range<usize>, mut new: Range<usize>, depth: u32) {
        if self.old[old.clone()] == self.new[new.clone()] {
            return self.keep(old.start, new.start, old.len());
        }
        while depth < MAX_DEPTH
            && let Some(was) = Field::first(self.old, &old)
            && let Some(is) = Field::first(self.new, &new)
        {
            // Fields come in order of their numbers, so the lower one has no counterpart.
            if was.number == is.number {
                self.compare_bytes(old.start..was.body.start, new.start..is.body.start);
                self.compare(was.body.clone(), is.body.clone(), depth + 1);
            }
            if was.number <= is.number {
                old.start = was.body.end;
            }
            if is.number <= was.number {
                new.start = is.body.end;
            }
        }
        self.compare_bytes(old, new);
    }

    fn compare_bytes(&mut self, old: Range<usize>, new: Range<usize>) {
        let (was, is) = (&self.old[old.clone()], &self.new[new.clone()]);
        let head = was.iter().zip(is).take_while(|(a, b)| a == b).count();
        let from_the_end = was[head..].iter().rev().zip(is[head..].iter().rev());
        let tail = from_the_end.take_while(|(a, b)| a == b).count();
        self.keep(old.start, new.start, head);
        self.keep(old.end - tail, new.end - tail, tail);
    }

    fn keep(&mut self, old: usize, new: usize, len: usize) {
        match self.runs.last_mut() {
            Some(last) if last.old + last.len == old && last.new + last.len == new => {
                last.len += len;
            }
            _ if len > 0 => self.runs.push(Run { old, new, len }),
            _ => {}
        }
    }
}

pub(super) struct Field {
    pub number: u32,
    /// What may be a nested message. For a number it is empty, and lies just after the value.
    pub body: Range<usize>,
}

impl Field {
    pub fn first(bytes: &[u8], within: &Range<usize>) -> Option<Self> {
        let mut rest = Some(&bytes[within.clone()]).filter(|rest| !rest.is_empty())?;
        let (number, wire_type) = decode_key(&mut rest).ok()?;
        let length = match wire_type {
            WireType::LengthDelimited => usize::try_from(decode_varint(&mut rest).ok()?).ok()?,
            WireType::Varint => decode_varint(&mut rest).ok().map(|_| 0)?,
            WireType::SixtyFourBit => rest.split_off(..8).map(|_| 0)?,
            WireType::ThirtyTwoBit => rest.split_off(..4).map(|_| 0)?,
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        let start = within.end - rest.len();
        (length <= rest.len()).then(|| Self { number, body: start..start + length })
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use prost::Message;

    use super::*;
    use crate::{Check, Snapshot};

    fn snapshot(summaries: &[String]) -> Vec<u8> {
        let check = |summary: &String| Check {
            id: "thermal.sensor".into(),
            summary: summary.clone(),
            advice: "Check the fans and the air filter.".into(),
            ..Check::default()
        };
        Snapshot { checks: summaries.iter().map(check).collect(), ..Snapshot::default() }
            .encode_to_vec()
    }

    #[test]
    fn no_change_costs_nothing() {
        let bytes = snapshot(&["41 °C".into()]);
        assert_eq!(Patch::between(&bytes, &bytes).encoded_len(), 0);
    }

    #[test]
    fn a_value_that_grows_longer_does_not_resend_what_follows() {
        let mut summaries = vec!["the package is at 99 °C".to_owned(); 60];
        let old = snapshot(&summaries);
        summaries[3] = "the package is at 100 °C".into();
        summaries[50] = "the package is at 98 °C".into();
        let patch = Patch::between(&old, &snapshot(&summaries));
        assert!(patch.encoded_len() < 30, "{patch:?}");
    }

    #[test]
    fn a_patch_for_other_bytes_is_refused() {
        for steps in [vec![9, 0, 1], vec![0, 9, 1], vec![0, 0, 2], vec![0, 0, 0], vec![1, 1]] {
            assert_eq!(Patch { steps, inserted: vec![1] }.apply(b"abc"), None);
        }
    }

    proptest! {
        #[test]
        fn restores_any_snapshot(old in vec("[ab\n]{0,9}", 0..9), new in vec("[ab\n]{0,9}", 0..9)) {
            let (old, new) = (snapshot(&old), snapshot(&new));
            prop_assert_eq!(Patch::between(&old, &new).apply(&old), Some(new));
        }

        #[test]
        fn restores_any_bytes(old in vec(0..20u8, 0..80), new in vec(0..20u8, 0..80)) {
            prop_assert_eq!(Patch::between(&old, &new).apply(&old), Some(new));
        }
    }
}
